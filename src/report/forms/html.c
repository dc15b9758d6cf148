/* report --html: the page's files, with the report as JSON inside. The script makes text nodes of
 * every name, and never markup. */
#include "report/forms/forms.h"
#include "report/forms/sample.h"
#include "report/forms/survey.h"
#include "report/page.h"

#include <stdlib.h>
#include <string.h>

static int by_traffic(const void *left, const void *right)
{
    const gp_node_use_t *a = *(gp_node_use_t *const *)left, *b = *(gp_node_use_t *const *)right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : strcmp(a->host, b->host);
}

static json_t *draw_machines(gp_nodes_t *nodes)
{
    enum { MOST_DRAWN = 16 };
    json_t *machines = json_array();
    if (nodes->count > MOST_DRAWN)
        qsort(nodes->all, nodes->count, sizeof(gp_node_use_t *), by_traffic);
    for (size_t i = 0; i < gp_min(nodes->count, MOST_DRAWN); i++) {
        char *svg;
        size_t bytes;
        FILE *to = open_memstream(&svg, &bytes);
        if (!to)
            gp_die("out of memory while drawing");
        gp_topo_write_traffic(nodes->all[i]->topo, &nodes->all[i]->traffic, to);
        fclose(to);
        json_array_append_new(machines,
                              json_pack("{so so}", "host", gp_json_text(nodes->all[i]->host), "svg",
                                        json_string(svg)));
        free(svg);
    }
    return machines;
}

/* In JSON a "<" can only be inside a string, where its escape cannot end the element. */
static int print_escaped(const char *text, size_t bytes, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < bytes; i++)
        if (text[i] == '<')
            fputs_unlocked("\\u003c", stdout);
        else
            putchar_unlocked(text[i]);
    return 0;
}

static void print_page(const json_t *data)
{
    const char *at = gp_page_html;
    for (const char *mark; (mark = strstr(at, "@@")); at = strstr(mark + 2, "@@") + 2) {
        fwrite(at, 1, (size_t)(mark - at), stdout);
        if (strncmp(mark, "@@data", strlen("@@data")) == 0)
            json_dump_callback(data, print_escaped, NULL, JSON_COMPACT | JSON_REAL_PRECISION(13));
        else
            fputs(strncmp(mark, "@@style", strlen("@@style")) == 0 ? gp_page_style : gp_page_script,
                  stdout);
    }
    fputs(at, stdout);
}

void gp_report_html(gp_report_t *report)
{
    gp_survey_t survey = gp_survey_read(report);
    gp_sample_add_to(report, survey.json);
    json_object_set_new(survey.json, "machine_count", json_integer((json_int_t)survey.nodes.count));
    json_object_set_new(survey.json, "machines", draw_machines(&survey.nodes));
    if (!report->status)
        print_page(survey.json);
    gp_survey_close(&survey);
}
