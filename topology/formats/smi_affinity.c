/* The columns after a GPU's cells: CPU Affinity, NUMA Affinity and GPU NUMA ID, as far as the
 * driver prints them. */
#include "topology/formats/smi.h"
#include "topology/formats/text.h"

#include <ctype.h>
#include <string.h>

#define FIELD_CHARACTERS "0123456789,-N/A \t"

typedef struct fields {
    int count;
    char text[3][sizeof(gp_cpus_text_t)];
} fields_t;

const char *gp_smi_tail_end(const char *text, const char *at, size_t width)
{
    const char *end = at;
    for (const char *line = at;; line = gp_line_next(line)) {
        size_t length = strspn(line, FIELD_CHARACTERS);
        bool whole = !line[length] || line[length] == '\n';
        if (line != at && (!whole || strspn(line, " \t") == length))
            return end;
        end = line + length;
        /* On the row's own line, a word that merely begins like a field is no part of it. */
        while (!whole && end > at && strchr("NA", end[-1]) &&
               !(end - at >= 3 && gp_text_begins(end - 3, "N/A")))
            end--;
        if (!whole || !*end || gp_line_width(gp_line_start(text, end)) < width)
            return end;
    }
}

/* Whether a field ends between two characters that have `gap` between them. */
static bool is_boundary(char before, gp_span_t gap, char after, bool break_digits)
{
    if (!before || before == 'A' || after == 'N')
        return true;
    if (gap.start == gap.end || !isdigit((unsigned char)before) || !isdigit((unsigned char)after))
        return false;
    return break_digits || strspn(gap.start, "\n") < (size_t)(gap.end - gap.start);
}

/* A newline between two digits is either inside a number, or stands for a gap. */
static bool split(gp_span_t tail, bool break_digits, fields_t *fields)
{
    char before = '\0';
    size_t length = 0;
    fields->count = 0;
    for (const char *at = tail.start, *next; (next = gp_smi_gap(at)) < tail.end; at = next + 1) {
        if (is_boundary(before, (gp_span_t){at, next}, *next, break_digits)) {
            fields->count++;
            length = 0;
        }
        if (fields->count > 3 || length + 1 == sizeof fields->text[0])
            return false;
        before = fields->text[fields->count - 1][length++] = *next;
        fields->text[fields->count - 1][length] = '\0';
    }
    return true;
}

static bool read_list(gp_reader_t *reader, const char *at, const char *text, gp_cpus_t *list)
{
    return strcmp(text, "N/A") == 0 || gp_cpus_parse_list(text, list) ||
           gp_refuse(reader, gp_reader_line(reader, at),
                     "\"%.60s\" is not a list of CPUs or NUMA nodes, such as 0-7,16-23", text);
}

static bool read_row(gp_reader_t *reader, gp_span_t tail, int columns, bool glued, gp_gpu_t *gpu,
                     int *count)
{
    fields_t fields;
    bool fits = split(tail, false, &fields);
    int joined = fields.count;
    if (fits && joined < columns)
        fits = split(tail, true, &fields) && (fields.count == joined || fields.count == columns);
    if (!fits || fields.count > columns)
        return gp_refuse(reader, gp_reader_line(reader, tail.start),
                         "\"%.*s\" does not fit the header's %d affinity columns",
                         (int)gp_min((size_t)(tail.end - gp_smi_gap(tail.start)), 40),
                         gp_smi_gap(tail.start), columns);
    *count = fields.count;
    /* A column is blank, or two are fused. Only the gap before the first shows which it is. */
    const char *first = gp_smi_gap(tail.start);
    size_t gap = gp_min((size_t)(first - tail.start), strcspn(tail.start, "\n"));
    const char *tab = memchr(tail.start, '\t', gap);
    bool short_of_one = fields.count < columns;
    bool no_cpus = short_of_one && (gap > 8 || (tab && tab[1] == '\t'));
    if (!fields.count ||
        (short_of_one && (glued || fields.count < columns - 1 || (gap < 2 && !tab))))
        return true;
    gp_cpus_t nodes = {0};
    const char *numa = no_cpus                       ? fields.text[0]
                       : short_of_one || columns < 2 ? "N/A"
                                                     : fields.text[1];
    if ((!no_cpus && !read_list(reader, tail.start, fields.text[0], &gpu->cpus)) ||
        !read_list(reader, tail.start, numa, &nodes))
        return false;
    /* Nodes without CPUs come after the one that has them. A plain range, such as 0-1, is firmware
     * that does not say which. */
    if (strchr(numa, ',') || !strchr(numa, '-'))
        gpu->at.numa = gp_cpus_next(&nodes, 0);
    gpu->own_numa = columns == 3 && (!short_of_one || no_cpus) &&
                    isdigit((unsigned char)fields.text[fields.count - 1][0]);
    return true;
}

/* A file that stops in its last field looks whole, unless the other rows show otherwise. */
static bool last_is_cut(const gp_topo_t *topo, gp_span_t tail, int columns, int count)
{
    const gp_gpu_t *last = &topo->gpus[topo->gpu_count - 1];
    if (*tail.end || tail.end[-1] == '\n')
        return false;
    if (count < columns || strchr(",-N/", tail.end[-1]))
        return true;
    for (const gp_gpu_t *gpu = topo->gpus; gpu < last; gpu++)
        if (gp_cpus_count(&gpu->cpus) == gp_cpus_count(&last->cpus))
            return false;
    return columns == 1 && topo->gpu_count > 1;
}

bool gp_smi_read_affinities(gp_reader_t *reader, const gp_span_t *tails, int columns, bool glued)
{
    gp_topo_t *topo = reader->topo;
    int first_count = 0;
    for (int i = 0, count = 0; i < topo->gpu_count; i++) {
        if (!read_row(reader, tails[i], columns, glued, &topo->gpus[i], &count))
            return false;
        first_count = i ? first_count : count;
        bool last = i == topo->gpu_count - 1;
        if ((last && count < first_count && !*gp_smi_gap(tails[i].end)) ||
            (last && last_is_cut(topo, tails[i], columns, count)))
            return gp_refuse(reader, gp_reader_line(reader, tails[i].start),
                             "the row of GPU%d is cut short in its affinity columns", i);
    }
    return true;
}
