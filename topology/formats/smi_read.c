/* The matrix of `nvidia-smi topo -m`. The rows give the names and the size, since only they can be
 * split for certain; the header must then agree. */
#include "topology/formats/smi.h"
#include "topology/formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = GP_MAX_GPUS + GP_FILE_NICS };

typedef struct row {
    char name[GP_NAME_BYTES];
    const char *start;
    gp_span_t tail; /* from the last cell, while its count is unread; then the affinity columns */
} row_t;

typedef struct matrix {
    gp_reader_t *reader;
    int size;
    row_t *rows;
    gp_link_t *cells;
    const char *end;
} matrix_t;

#define REFUSE(matrix, at, ...) \
    gp_refuse((matrix)->reader, gp_reader_line((matrix)->reader, at), __VA_ARGS__)
#define WORD_AT(at) (int)gp_min(strcspn(at, " \t\n"), 40), at

/* After the cell here, or NULL. */
static const char *read_cell(const char *at, gp_link_t *cell)
{
    gp_link_class_t class_;
    unsigned links = 0;
    at = gp_smi_cell(gp_smi_gap(at), &class_);
    if (!at)
        return NULL;
    for (const char *next;
         class_ == GP_LINK_NVLINK && isdigit((unsigned char)*(next = at + strspn(at, "\n")));
         at = next + 1)
        links = (unsigned)gp_min(10 * links + (unsigned)(*next - '0'), UINT8_MAX + 1);
    *cell = (gp_link_t){(uint8_t)class_, (uint8_t)links}; /* 0 if it is out of range */
    return at;
}

static int count_cells(const char *at)
{
    int count = 0;
    gp_link_t cell;
    /* Only the first is an X; another begins the legend, after a matrix of one GPU. */
    while (count <= MOST_DEVICES && (at = read_cell(at, &cell)) &&
           (!count || cell.class_ != GP_LINK_SAME_GPU))
        count++;
    return count;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_-.:+@", c));
}

/* After the name of the row that begins here; NULL if no name and cell do. */
static const char *read_name(const char *at, char *name)
{
    gp_link_class_t class_;
    size_t length = 0;
    if (!isalpha((unsigned char)*at))
        return NULL;
    for (; !length || !gp_smi_cell(gp_smi_gap(at), &class_); at++) {
        at += strspn(at, "\n");
        if (!is_name_character(*at) || length == GP_NAME_BYTES - 1)
            return NULL;
        name[length++] = *at;
    }
    name[length] = '\0';
    return at;
}

/* What lies between rows is affinities: numbers, lists and "N/A". */
static const char *skip_affinities(const char *at)
{
    for (const char *next;; at = next) {
        at += strspn(at, "0123456789,- \t\n");
        if (!(next = gp_smi_word(at, "N/A")))
            return at;
    }
}

/* NULL if there is none. */
static const char *find_header(const matrix_t *matrix)
{
    for (const char *at = matrix->rows[0].start; at > matrix->reader->text;)
        if (gp_smi_word(--at, "GPU0"))
            return at;
    return NULL;
}

/* A header that is on one line fitted the terminal. */
static size_t least_width(const matrix_t *matrix)
{
    const char *header = find_header(matrix);
    if (!header || gp_smi_gap(header + strcspn(header, "\n")) < matrix->rows[0].start)
        return 0;
    return gp_line_width(gp_line_start(matrix->reader->text, header));
}

static bool read_row(matrix_t *matrix, int index, const char **at)
{
    row_t *row = &matrix->rows[index];
    gp_link_t *cells = matrix->cells + index * matrix->size;
    gp_link_t extra;
    row->start = *at;
    if (!(*at = read_name(row->start, row->name))) {
        if (index && read_cell(row->start, &extra))
            return REFUSE(matrix, row->start,
                          "the row of %s has more cells than the %d of the first", row[-1].name,
                          matrix->size);
        if (!*row->start)
            return REFUSE(matrix, row->start, "the matrix is cut short: it has %d of its %d rows",
                          index, matrix->size);
        return REFUSE(
            matrix, row->start,
            "the matrix is cut or damaged: \"%.*s\" stands where row %d of %d should begin",
            WORD_AT(row->start), index + 1, matrix->size);
    }
    for (int column = 0; column < matrix->size; column++) {
        row->tail.start = gp_smi_gap(*at);
        if (!(*at = read_cell(*at, &cells[column])))
            return REFUSE(
                matrix, row->start,
                "the row of %s is cut or damaged: it has %d of its %d cells, and then \"%.*s\"",
                row->name, column, matrix->size, WORD_AT(row->tail.start));
    }
    bool last = index == matrix->size - 1;
    if (last && read_cell(*at, &extra) && !memchr(*at, '\n', (size_t)(gp_smi_gap(*at) - *at)))
        return REFUSE(matrix, *at, "the row of %s has more cells than the %d of the first",
                      row->name, matrix->size);
    row->tail.end = *at = last ? gp_smi_tail_end(matrix->reader->text, *at, least_width(matrix))
                               : skip_affinities(*at);
    return true;
}

/* A count in the last column may run into the CPU list. The last row has it too, in the clear. */
static bool check_symmetry(matrix_t *matrix, int a)
{
    row_t *row = &matrix->rows[a];
    int last = matrix->size - 1;
    gp_link_t mirror = matrix->cells[last * matrix->size + a];
    const char *after =
        mirror.number ? gp_smi_word(row->tail.start, gp_link_name(mirror).text) : NULL;
    gp_link_t own;
    const char *own_end = read_cell(row->tail.start, &own);
    bool plain =
        !isdigit((unsigned char)(after ? *after : 0)) || strchr(",-\n", *own_end) || !own.number;
    if (after && plain)
        matrix->cells[a * matrix->size + last] = mirror;
    row->tail.start = after && plain ? after : own_end;

    for (int b = 0; b < matrix->size; b++) {
        gp_link_t cell = matrix->cells[a * matrix->size + b];
        gp_link_t other = matrix->cells[b * matrix->size + a];
        if ((cell.class_ == GP_LINK_SAME_GPU) != (a == b))
            return REFUSE(matrix, row->start,
                          "the row of %s does not have its X, and only that, in column %d",
                          row->name, a + 1);
        if (cell.class_ == GP_LINK_NVLINK && !cell.number)
            return REFUSE(matrix, row->start,
                          "the row of %s has a count of NVLinks that is not from 1 to 255",
                          row->name);
        if (b < a && (cell.class_ != other.class_ || cell.number != other.number))
            return REFUSE(matrix, row->start, "%s to %s is %s here, but %s at line %d", row->name,
                          matrix->rows[b].name, gp_link_name(cell).text, gp_link_name(other).text,
                          gp_reader_line(matrix->reader, matrix->rows[b].start));
    }
    return true;
}

/* After `text`, whatever gaps there are in it. */
static const char *match_loosely(const char *at, const char *text)
{
    for (; *text && at; text++) {
        at = gp_smi_gap(at);
        at = *at == *text ? at + 1 : NULL;
    }
    return at;
}

static bool check_header(matrix_t *matrix, int *columns, bool *glued)
{
    static const char *const titles[] = {"CPUAffinity", "NUMAAffinity", "GPUNUMAID"};
    const char *rows = matrix->rows[0].start;
    const char *at = find_header(matrix);
    if (!at)
        return REFUSE(matrix, rows,
                      "the matrix is cut: the header that belongs above this row is missing");
    const char *header = at;
    for (int i = 0; i < matrix->size; i++) {
        const char *next = match_loosely(at, matrix->rows[i].name);
        if (!next || next > rows)
            return REFUSE(matrix, header, "column %d of the header is \"%.*s\", but row %d is %s's",
                          i + 1, WORD_AT(gp_smi_gap(at)), i + 1, matrix->rows[i].name);
        at = next;
    }
    for (const char *next;
         *columns < 3 && (next = match_loosely(at, titles[*columns])) && next <= rows; at = next)
        *glued |= ++*columns > 1 && !isspace((unsigned char)*at);
    at = gp_smi_gap(at);
    return at == rows || REFUSE(matrix, header,
                                "the header has \"%.*s\" after the %d columns that the rows have; "
                                "the lines may be cut",
                                WORD_AT(at), matrix->size);
}

/* Newer drivers number the NICs, and name them below the matrix. */
static void read_nic_legend(gp_topo_t *topo, const char *at)
{
    while ((at = strstr(at, "NIC"))) {
        char *end;
        at += 3;
        unsigned long nic = strtoul(at, &end, 10);
        if (!isdigit((unsigned char)*at) || nic >= (unsigned long)topo->nic_count || *end != ':' ||
            *topo->nics[nic].device)
            continue;
        at = end + 1 + strspn(end + 1, " \t");
        size_t length = 0;
        while (is_name_character(at[length]))
            length++;
        if (at[length] ||
            nic + 1 == (unsigned long)topo->nic_count) /* else the file is cut there */
            snprintf(topo->nics[nic].device, GP_NAME_BYTES, "%.*s",
                     (int)gp_min(length, GP_NAME_BYTES), at);
    }
}

static bool add_devices(matrix_t *matrix)
{
    gp_topo_t *topo = matrix->reader->topo;
    const gp_place_t nowhere = {GP_BUS_ID_NONE, GP_NONE, GP_NONE};
    for (const row_t *row = matrix->rows; row < matrix->rows + matrix->size; row++) {
        bool gpu = gp_text_begins(row->name, "GPU");
        bool numbered = gpu || gp_text_begins(row->name, "NIC");
        gp_nic_t *nic = gpu ? NULL : gp_reader_add_nic(matrix->reader, 0, nowhere);
        if (gpu ? !gp_reader_add_gpu(matrix->reader, 0, nowhere) : !nic) {
            matrix->reader->line = gp_reader_line(matrix->reader, row->start);
            return false;
        }
        if (numbered &&
            ((gpu && topo->nic_count) ||
             strcmp(row->name, gp_device_name(topo, gp_device_count(topo) - 1).text) != 0))
            return REFUSE(matrix, row->start,
                          "%s is out of order, or rows before it were taken out", row->name);
        if (!numbered)
            gp_name_set(nic->device, row->name);
    }
    read_nic_legend(topo, matrix->end);
    return true;
}

/* `nvidia-smi topo -mp` prints the same matrix with the NVLinks left out. */
static bool shows_nvlinks(const matrix_t *matrix)
{
    const char *text = matrix->reader->text;
    for (int i = 0; i < matrix->size * matrix->size; i++)
        if (matrix->cells[i].number)
            return true;
    const char *legend = strstr(matrix->end, "at most a single PCIe bridge");
    if (strstr(matrix->end, "NV#"))
        return true;
    return !legend && !strstr(text, "topo -mp") && !strstr(text, "--matrix_pci");
}

static bool add_links(matrix_t *matrix)
{
    gp_topo_t *topo = matrix->reader->topo;
    bool known = shows_nvlinks(matrix);
    for (int a = 0; a < matrix->size; a++) {
        if (a < topo->gpu_count)
            topo->gpus[a].nvlink_known = known;
        for (int b = 0; b < a; b++) {
            gp_link_t cell = matrix->cells[a * matrix->size + b];
            if (cell.number && a >= topo->gpu_count)
                return REFUSE(matrix, matrix->rows[a].start,
                              "%s is a NIC, which cannot have NVLinks", matrix->rows[a].name);
            if (cell.number)
                topo->gpus[a].links_to[b] = topo->gpus[b].links_to[a] = cell.number;
            gp_topo_state_class(topo, a, b, cell.number ? GP_LINK_UNKNOWN : cell.class_);
        }
    }
    return true;
}

/* Whether a whole matrix of `nvidia-smi topo -p2p` for these GPUs has its first row here. With
 * `keep`, its answers are stored, and a refusal in an earlier matrix stands. */
static bool read_statuses(gp_topo_t *topo, const char *at, bool keep)
{
    for (int a = 0; a < topo->gpu_count && at; a++) {
        at = gp_smi_word(gp_smi_gap(at), gp_device_name(topo, a).text);
        for (int b = 0; b < topo->gpu_count && at; b++) {
            gp_answer_t answer = GP_UNKNOWN;
            uint8_t *access = &topo->gpus[a].peer_access[b];
            at = a == b ? gp_smi_word(gp_smi_gap(at), "X") : gp_smi_status(gp_smi_gap(at), &answer);
            if (keep && *access != GP_NO)
                *access = (uint8_t)answer;
        }
    }
    return at;
}

/* The matrices for reads, writes, NVLink and atomics look alike, and only the first two are about
 * peer access. So one counts only if it alone follows a command that asks for r or w. */
static void read_peer_access(gp_topo_t *topo, const char *text)
{
    static const char option[] = "-p2p ";
    for (const char *at = strstr(text, option), *next; at; at = next) {
        const char *asked = gp_smi_gap(at + strlen(option));
        const char *rows = NULL;
        int matrices = 0;
        next = strstr(asked, option);
        for (at = asked; *at && at != next; at++) {
            if (*at == 'G' && read_statuses(topo, at, false)) {
                rows = at;
                matrices++;
            }
        }
        if (matrices == 1 && strchr("rw", *asked) && !isalnum((unsigned char)asked[1]))
            read_statuses(topo, rows, true);
    }
}

static bool check_rest(matrix_t *matrix)
{
    char name[GP_NAME_BYTES];
    const char *next = gp_smi_gap(matrix->end);
    const char *cells = read_name(next, name);
    const char *second = gp_smi_first_row(matrix->end);
    if (second)
        return REFUSE(matrix, second,
                      "the file has a matrix here, and another at line %d; keep one",
                      gp_reader_line(matrix->reader, matrix->rows[0].start));
    if (cells && *gp_smi_gap(cells) != 'X' && count_cells(cells) >= matrix->size &&
        !strchr(name, ':'))
        return REFUSE(matrix, next, "%s has a row but no column; the lines may be cut", name);
    return true;
}

static bool read_matrix(matrix_t *matrix, const char *at)
{
    int columns = 0;
    bool glued = false;
    for (int i = 0; i < matrix->size; i++)
        if (!read_row(matrix, i, &at))
            return false;
    matrix->end = at;
    if (!check_rest(matrix) || !check_header(matrix, &columns, &glued))
        return false;
    for (int i = 0; i < matrix->size; i++)
        if (!check_symmetry(matrix, i))
            return false;
    if (!add_devices(matrix) || !add_links(matrix))
        return false;
    read_peer_access(matrix->reader->topo, matrix->reader->text);
    gp_span_t tails[GP_MAX_GPUS];
    for (int i = 0; i < matrix->reader->topo->gpu_count; i++)
        tails[i] = matrix->rows[i].tail;
    return gp_smi_read_affinities(matrix->reader, tails, columns, glued);
}

bool gp_read_smi(gp_reader_t *reader)
{
    const char *original = reader->text;
    char *text = gp_smi_scrub(original);
    const char *first = gp_smi_first_row(text);
    matrix_t matrix = {.reader = reader, .size = count_cells(gp_smi_word(first, "GPU0"))};
    reader->text = text;
    matrix.rows = gp_alloc((size_t)matrix.size * sizeof *matrix.rows);
    matrix.cells = gp_alloc((size_t)matrix.size * (size_t)matrix.size * sizeof *matrix.cells);
    bool read =
        matrix.size <= MOST_DEVICES
            ? read_matrix(&matrix, first)
            : REFUSE(&matrix, first, "there are more than %d GPUs or %d NICs, which is the limit",
                     GP_MAX_GPUS, GP_FILE_NICS);
    reader->text = original;
    free(matrix.cells);
    free(matrix.rows);
    free(text);
    return read;
}
