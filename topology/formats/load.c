/* Finds the machine in a file, and hands it to the reader of its format. */
#include "topology/formats/text.h"
#include "topology/formats/xml.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMATS "`nvidia-smi topo -m`, hwloc XML, NCCL topology XML or `gpupath topo --json`"

/* A bare tag followed by words is prose. */
static bool is_tag(const char *at, const char *name)
{
    if (!gp_text_begins(at + 1, name))
        return false;
    at += 1 + strlen(name);
    return *at == '>' ? strchr("<>", at[1 + strspn(at + 1, " \t\n")]) : strchr(" \t\n/", *at);
}

/* Tools reorder keys, so any may come first. Other JSON in a log is none of our business. */
static bool opens_topology(const char *brace)
{
    static const char *const keys[] = {"schema",    "simulated",  "origin", "nvml_problem",
                                       "cpu_maker", "cpu_model",  "gpus",   "nics",
                                       "links",     "numa_nodes", "pcie"};
    const char *quote = brace + 1 + strspn(brace + 1, " \t\n>");
    for (size_t i = 0; i < GP_COUNT(keys) && *quote == '"'; i++)
        if (gp_text_begins(quote + 1, keys[i]) && quote[1 + strlen(keys[i])] == '"')
            return true;
    return false;
}

/* Where an XML root or a JSON object of ours begins, or NULL. */
static const char *find_document(const char *text)
{
    const char *comment_end = text;
    for (const char *at = text; *(at += strcspn(at, "<{")); at++) {
        if (*at == '{') {
            if (opens_topology(at))
                return at;
        } else if (is_tag(at, "topology") || is_tag(at, "system")) {
            return at;
        } else if (comment_end && gp_text_begins(at, "<!--")) {
            comment_end = strstr(at, "-->");
            at = comment_end ? comment_end : at;
        }
    }
    return NULL;
}

static bool refuse_foreign(gp_reader_t *reader)
{
    static const char *const others[][2] = {
        {"<nvidia_smi_log", "`nvidia-smi -q -x`, which does not show links"},
        {"<graphs", "NCCL's graph file; NCCL_TOPO_DUMP_FILE writes the topology"},
        {"<topologydiff", "a difference between two hwloc topologies"},
        {"NVIDIA-SMI ", "plain `nvidia-smi`, which does not show links"},
        {"L#0", "lstopo's text; save it with `lstopo --whole-io machine.xml`"},
        {"\"schema\"", "JSON, but not a topology"}};
    const char *first = reader->text + strspn(reader->text, " \t\n");
    if (!*first)
        return gp_refuse(reader, 1, "it is empty");
    const char *header = strstr(reader->text, "GPU0");
    if (header && (strstr(header, "GPU1") || strstr(header, "Affinity")))
        return gp_refuse(reader, gp_reader_line(reader, header), "%s",
                         strstr(header, "OK") || strstr(header, "NS")
                             ? "this is like `nvidia-smi topo -p2p`; the matrix of `nvidia-smi "
                               "topo -m` is needed"
                             : "this is like the header of `nvidia-smi topo -m`, but no row that "
                               "begins \"GPU0 X\" follows");
    for (size_t i = 0; i < GP_COUNT(others); i++) {
        const char *sign = strstr(reader->text, others[i][0]);
        if (sign)
            return gp_refuse(reader, gp_reader_line(reader, sign),
                             "this is %s. gpupath reads " FORMATS, others[i][1]);
    }
    return gp_refuse(reader, gp_reader_line(reader, first),
                     "this is not " FORMATS ", or it is cut short");
}

/* Around a document there may be prompts and prose, but no other machine. */
static bool check_surroundings(gp_reader_t *reader, const char *start, const char *end)
{
    char *rest = gp_text_copy(reader->text);
    for (const char *at = start; at < end; at++)
        rest[at - reader->text] = *at == '\n' ? '\n' : ' ';
    const char *other = find_document(rest);
    /* NCCL's hint files sometimes quote the matrix in a comment. */
    for (char *at = rest, *close; (at = strstr(at, "<!--")) && (close = strstr(at, "-->"));)
        for (; at < close; at++)
            *at = *at == '\n' ? '\n' : ' ';
    int line = other ? gp_reader_line(reader, reader->text + (other - rest)) : gp_smi_find(rest);
    free(rest);
    return !line || gp_refuse(reader, line,
                              "the file describes a machine here, and another at line %d; keep one",
                              gp_reader_line(reader, start));
}

static bool read_xml_root(gp_reader_t *reader, const gp_xml_t *root)
{
    return (gp_xml_is(root, "system") ? gp_read_nccl : gp_read_hwloc)(reader, root);
}

static bool read_document(gp_reader_t *reader, const char *start)
{
    const char *end;
    reader->topo = gp_topo_create(GP_ORIGIN_LIVE);
    if ((*start == '{' ? gp_read_json(reader, start, &end)
                       : gp_xml_read(reader, start, &end, read_xml_root)) &&
        check_surroundings(reader, start, end))
        return true;
    gp_topo_destroy(reader->topo);
    reader->topo = NULL;
    return false;
}

static bool read_text(gp_reader_t *reader, char *text)
{
    const char *start = find_document(text);
    reader->text = text;
    if (!start) {
        reader->topo = gp_topo_create(GP_ORIGIN_SMI);
        return gp_smi_find(text) ? gp_read_smi(reader) : refuse_foreign(reader);
    }
    /* The prologue is never parsed, so no entity can be defined, let alone fetched. */
    const char *entity = strstr(text, "<!ENTITY");
    if (entity && entity < start)
        return gp_refuse(reader, gp_reader_line(reader, entity),
                         "it defines an XML entity, which no topology needs");
    const char *line = gp_line_start(text, start);
    if (line + strspn(line, " \t>") == start) /* quoted, as in Markdown */
        gp_text_blank_margin(text, start);
    return read_document(reader, start);
}

gpupath_status_t gp_topo_parse(const char *name, const void *bytes, size_t count, gp_topo_t **topo)
{
    gp_reader_t reader = {0};
    char *text = NULL;
    if (count > (size_t)GP_FILE_MIB << 20)
        gp_reader_fault(&reader, 1, "it is larger than %d MiB, which is the limit", GP_FILE_MIB);
    else
        text = gp_text_clean(&reader, bytes, count);
    bool read = text && read_text(&reader, text);
    free(text);
    if (!read) {
        gp_topo_destroy(reader.topo);
        return gp_fail(GPUPATH_ERR_INVALID, "%.300s:%d: %s", name, reader.line, reader.cause);
    }
    gp_topo_finish(reader.topo);
    *topo = reader.topo;
    return GPUPATH_OK;
}

gpupath_status_t gp_topo_load(const char *path, gp_topo_t **topo)
{
    bool piped = strcmp(path, "-") == 0;
    const char *name = piped ? "standard input" : path;
    FILE *file = piped ? stdin : fopen(path, "re");
    if (!file)
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot open %s: %s", name, strerror(errno));
    size_t room = ((size_t)GP_FILE_MIB << 20) + 1; /* untouched pages cost nothing */
    char *bytes = gp_alloc(room);
    size_t count = fread(bytes, 1, room, file);
    gpupath_status_t status =
        ferror(file) ? gp_fail(GPUPATH_ERR_SYSTEM, "cannot read %s: %s", name, strerror(errno))
                     : gp_topo_parse(name, bytes, count, topo);
    free(bytes);
    if (!piped)
        fclose(file);
    return status;
}
