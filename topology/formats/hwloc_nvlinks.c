/* hwloc's NVLinkBandwidth matrix: MB/s between GPUs, NVSwitches and CPU sockets. */
#include "topology/cards.h"
#include "topology/formats/hwloc_read.h"
#include "topology/formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { TO_SWITCH = -1, TO_CPU = -2, TO_OTHER = -3, MOST_OBJECTS = 1024 };

typedef struct matrix {
    const gp_xml_t *element;
    int size;
    int ends[MOST_OBJECTS]; /* a GPU, or TO_* */
    uint64_t *values;
} matrix_t;

static bool has_index(const gp_xml_t *object, uint64_t index)
{
    const char *text = gp_xml_get(object, "gp_index");
    return text && strtoull(text, NULL, 10) == index;
}

static int end_named(const gp_hwloc_t *file, const char *type, uint64_t index)
{
    if (gp_text_begins(type, "Package"))
        return TO_CPU;
    for (int gpu = 0; gpu < file->reader->topo->gpu_count; gpu++) {
        const gp_xml_t *object = file->devices[gpu].object;
        if (has_index(object, index))
            return gpu;
        GP_XML_EACH (child, object)
            if (has_index(child, index))
                return gpu;
    }
    return gp_text_begins(type, "PCI") ? TO_SWITCH : TO_OTHER;
}

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t\n");
}

/* Both lists are spread over many elements. Where the objects' types differ, an index is "TYPE:N".
 */
static bool read_list(const gp_hwloc_t *file, matrix_t *matrix, bool indexes)
{
    const char *name = indexes ? "indexes" : "u64values";
    const char *common_type = gp_xml_get(matrix->element, "type");
    int wanted = indexes ? matrix->size : matrix->size * matrix->size;
    int count = 0;
    GP_XML_EACH (part, matrix->element) {
        if (!gp_xml_is(part, name) || !part->text)
            continue;
        for (const char *at = skip_spaces(part->text); *at; at = skip_spaces(at), count++) {
            const char *type = common_type ? common_type : at;
            size_t prefix = strcspn(at, ": \t\n");
            at += indexes && at[prefix] == ':' ? prefix + 1 : 0;
            char *end;
            uint64_t value = strtoull(at, &end, 10);
            if (!isdigit((unsigned char)*at) || !strchr(" \t\n", *end) ||
                (!indexes && value > UINT32_MAX))
                return gp_refuse(file->reader, part->line,
                                 "\"%.*s\" is not a number that belongs in <%s>",
                                 (int)gp_min(strcspn(at, " \t\n"), 40), at, name);
            if (count == wanted)
                return gp_refuse(file->reader, part->line,
                                 "NVLinkBandwidth has more than its %d %s", wanted, name);
            if (indexes)
                matrix->ends[count] = end_named(file, type, value);
            else
                matrix->values[count] = value;
            at = end;
        }
    }
    return count == wanted ||
           gp_refuse(file->reader, matrix->element->line,
                     "NVLinkBandwidth has only %d of its %d %s", count, wanted, name);
}

/* The matrix has sums, so one link's rate must be found. Releases of hwloc differ on it, and have
 * credited some generations with twice the truth: the least that gives a possible count is right.
 * 1 is for a matrix that was turned into counts. */
static uint64_t unit_of(const matrix_t *matrix, int row, gp_nvlink_kind_t kind)
{
    static const uint64_t units[] = {1, 25000, 20000, 50000};
    const uint64_t *values = matrix->values + row * matrix->size;
    uint64_t most = (uint64_t)(kind.most ? kind.most : GP_MOST_NVLINKS);
    for (size_t i = 0; i <= GP_COUNT(units); i++) {
        uint64_t unit = i ? units[i - 1] : (uint64_t)(kind.gb_per_s * 1000);
        uint64_t links = 0;
        for (int to = 0; to < matrix->size && unit; to++)
            if (matrix->ends[to] != matrix->ends[row])
                links += values[to] % unit ? most + 1 : values[to] / unit;
        if (unit && links <= most)
            return unit;
    }
    return 0;
}

static bool read_row(const gp_hwloc_t *file, const matrix_t *matrix, int row, int stated_unit)
{
    gp_gpu_t *gpu = &file->reader->topo->gpus[matrix->ends[row]];
    gp_nvlink_kind_t kind = gp_card_nvlink(gp_card_capability(gpu->device_id));
    uint64_t unit = stated_unit ? (uint64_t)stated_unit : unit_of(matrix, row, kind);
    uint64_t total = 0;
    gpu->nvlink_known = unit != 0;
    gpu->cpu_links = gpu->switch_links = 0;
    for (int column = 0; column < matrix->size && unit; column++) {
        int to = matrix->ends[column];
        uint64_t links = matrix->values[row * matrix->size + column] / unit;
        if (to == matrix->ends[row] || to == TO_OTHER) /* the diagonal is a large dummy */
            continue;
        total += links;
        if (links > UINT8_MAX ||
            (to < 0 &&
             links + (uint64_t)(to == TO_CPU ? gpu->cpu_links : gpu->switch_links) > UINT8_MAX))
            return gp_refuse(file->reader, matrix->element->line,
                             "one GPU has more than %d NVLinks", UINT8_MAX);
        if (to >= 0)
            gpu->links_to[to] = (uint8_t)links;
        else
            *(to == TO_CPU ? &gpu->cpu_links : &gpu->switch_links) += (int)links;
    }
    if (total)
        gpu->nvlink_gb_per_s =
            stated_unit || (!kind.most && unit > 1) ? (double)unit / 1000 : kind.gb_per_s;
    return true;
}

bool gp_hwloc_read_nvlinks(const gp_hwloc_t *file)
{
    matrix_t matrix = {0};
    int stated_unit = 0;
    GP_XML_EACH (child, file->root)
        if (gp_text_begins(child->strings, "distances2") &&
            gp_xml_has(child, "name", "NVLinkBandwidth"))
            matrix.element = child;
    if (!matrix.element)
        return true; /* hwloc may have been too old, or built without NVML */
    if (!gp_xml_int(file->reader, matrix.element, "nbobjs", 0, MOST_OBJECTS, &matrix.size) ||
        !gp_xml_int(file->reader, gp_hwloc_info(file->machine, "NVLinkMBps"), "value", 1,
                    1000 * GP_FILE_MOST_GB_PER_S, &stated_unit))
        return false;
    matrix.values = gp_alloc((size_t)matrix.size * (size_t)matrix.size * sizeof *matrix.values);
    bool read = read_list(file, &matrix, true) && read_list(file, &matrix, false);
    for (int row = 0; row < matrix.size && read; row++)
        read = matrix.ends[row] < 0 || read_row(file, &matrix, row, stated_unit);
    free(matrix.values);
    return read;
}
