/* The words of a pasted matrix, and finding it among other text. */
#include "topology/formats/smi.h"
#include "topology/formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *gp_smi_word(const char *at, const char *word)
{
    for (const char *first = word; *word; word++, at++) {
        at += word > first && *at == '\n';
        at += word > first && *at == '\n'; /* some pastes are double-spaced */
        if (*at != *word)
            return NULL;
    }
    return at;
}

const char *gp_smi_gap(const char *at)
{
    return at + strspn(at, " \t\n");
}

const char *gp_smi_cell(const char *at, gp_link_class_t *class_)
{
    static const struct {
        const char *word;
        gp_link_class_t class_;
    } cells[] = {{"X", GP_LINK_SAME_GPU}, {"NV", GP_LINK_NVLINK}, {"PIX", GP_LINK_PIX},
                 {"PXB", GP_LINK_PXB},    {"PHB", GP_LINK_PHB},   {"NODE", GP_LINK_NODE},
                 {"SYS", GP_LINK_SYS},    {"SOC", GP_LINK_SYS}};
    for (size_t i = 0; i < GP_COUNT(cells); i++) {
        const char *end = gp_smi_word(at, cells[i].word);
        if (end &&
            (cells[i].class_ != GP_LINK_NVLINK || isdigit((unsigned char)end[strspn(end, "\n")]))) {
            *class_ = cells[i].class_;
            return end;
        }
    }
    return NULL;
}

const char *gp_smi_status(const char *at, gp_answer_t *answer)
{
    static const struct {
        const char *word;
        gp_answer_t answer;
    } cells[] = {{"OK", GP_YES}, {"CNS", GP_NO}, {"GNS", GP_NO},   {"TNS", GP_NO},
                 {"NS", GP_NO},  {"DR", GP_NO},  {"U", GP_UNKNOWN}};
    for (size_t i = 0; i < GP_COUNT(cells); i++) {
        size_t length = strlen(cells[i].word);
        if (gp_text_begins(at, cells[i].word) && !isalnum((unsigned char)at[length])) {
            *answer = cells[i].answer;
            return at + length;
        }
    }
    return NULL;
}

const char *gp_smi_first_row(const char *at)
{
    gp_answer_t unused;
    for (; (at = strchr(at, 'G')); at++) {
        const char *name_end = gp_smi_word(at, "GPU0");
        const char *self = name_end ? gp_smi_gap(name_end) : "";
        if (*self == 'X' && !islower((unsigned char)self[1]) && !isdigit((unsigned char)self[1]) &&
            !gp_smi_status(gp_smi_gap(self + 1), &unused))
            return at;
    }
    return NULL;
}

static void blank_line_if_rule(char *line, size_t length)
{
    if (strspn(line, "|-:+= \t") >= length)
        memset(line, ' ', length);
}

char *gp_smi_scrub(const char *text)
{
    /* Markdown's tables and emphasis, HTML's spaces, a log's "\t", an underline without its escape.
     */
    static const char *const noise[] = {"|",      "**",   "`",   "\\t", "\\n", "\\r",
                                        "&nbsp;", "<br>", "[4m", "[0m", "?"};
    char *scrubbed = gp_text_copy(text);
    for (char *line = scrubbed; *line; line += gp_line_next(line) - line)
        if (line[strspn(line, " \t")] == '|' || line[strspn(line, " \t")] == '+' ||
            gp_text_begins(line, "---"))
            blank_line_if_rule(line, strcspn(line, "\n"));
    for (char *at = scrubbed; *(at += strcspn(at, "|*`\\&<[?")); at++)
        for (size_t i = 0; i < GP_COUNT(noise); i++)
            if (gp_text_begins(at, noise[i]))
                memset(at, ' ', strlen(noise[i]));

    char *out = scrubbed;
    for (const char *at = scrubbed; *at; at++)
        if (!gp_text_begins(at, "\\_")) /* Markdown's way to write an underscore */
            *out++ = *at;
    *out = '\0';

    /* A margin is on the line before too. Without newlines, what precedes the row is the header. */
    const char *row = gp_smi_first_row(scrubbed);
    const char *line = row ? gp_line_start(scrubbed, row) : NULL;
    if (line && line > scrubbed && !memmem(line, (size_t)(row - line), "GPU0", 4) &&
        gp_line_start(scrubbed, line - 1)[0] == *line)
        gp_text_blank_margin(scrubbed, row);
    return scrubbed;
}

int gp_smi_find(const char *text)
{
    gp_reader_t scrubbed = {0};
    char *copy = gp_smi_scrub(text);
    const char *row = gp_smi_first_row(copy);
    scrubbed.text = copy;
    int line = row ? gp_reader_line(&scrubbed, row) : 0;
    free(copy);
    return line;
}
