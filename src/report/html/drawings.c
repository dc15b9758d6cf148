/* Each node's drawing with its own traffic. Like nodes differ in few lines, so lines are shared. */
#include "base/hash.h"
#include "report/html/parts.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NODES = 1024 };

static json_t *draw(gp_glossary_t *lines, const gp_node_use_t *node)
{
    char *svg;
    size_t bytes;
    FILE *to = open_memstream(&svg, &bytes);
    if (!to)
        gp_die("out of memory while drawing");
    gp_topo_write_traffic(node->topo, &node->traffic, to);
    fclose(to);
    json_t *numbers = json_array();
    for (char *rest = svg, *line; (line = strsep(&rest, "\n"));) {
        const gp_key_t key = gp_key(gp_hash_text(0, line), gp_hash_text(1, line));
        const int number = gp_glossary_find(lines, key);
        json_array_append_new(
            numbers,
            json_integer(number >= 0 ? number : gp_glossary_add(lines, key, json_string(line))));
    }
    free(svg);
    return json_pack("{so so}", "host", gp_json_text(node->host), "lines", numbers);
}

typedef struct candidate {
    const gp_node_use_t *node;
    bool named;
    uint64_t caused_ns;
    size_t place;
} candidate_t;

static int worst_first(const void *left, const void *right)
{
    const candidate_t *a = left, *b = right;
    return a->named != b->named           ? b->named - a->named
           : a->caused_ns != b->caused_ns ? (a->caused_ns < b->caused_ns ? 1 : -1)
                                          : (a->place > b->place) - (a->place < b->place);
}

void gp_page_add_drawings(gp_page_t *page)
{
    const gp_nodes_t *nodes = &page->survey.nodes;
    const gp_run_t *run = &page->report->run;
    candidate_t *all = gp_alloc(nodes->count * sizeof *all);
    gp_map_t by_node = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        all[i] = (candidate_t){.node = nodes->all[i], .place = i};
        gp_map_put(&by_node, gp_key((uintptr_t)nodes->all[i], 0), &all[i]);
    }
    for (size_t file = 0; file < run->count; file++) {
        const gp_file_header_t *header = &run->files[file].header;
        const void *node = gp_map_get(&nodes->by_machine, gp_key(header->machine, 0));
        candidate_t *candidate = gp_map_get(&by_node, gp_key((uintptr_t)node, 0));
        if (!candidate)
            continue;
        candidate->named |= gp_page_names(page, header->rank);
        candidate->caused_ns += page->survey.waits.ranks[file].caused_ns;
    }
    qsort(all, nodes->count, sizeof *all, worst_first);
    gp_glossary_t lines = {0};
    json_t *drawings = json_array();
    for (size_t i = 0; i < gp_min(nodes->count, MOST_NODES); i++)
        json_array_append_new(drawings, draw(&lines, all[i].node));
    json_object_set_new(page->data, "drawings", drawings);
    json_object_set_new(page->data, "drawing_lines", gp_glossary_close(&lines));
    json_object_set_new(page->data, "drawing_count", json_integer((json_int_t)nodes->count));
    gp_map_clear(&by_node, NULL);
    free(all);
}
