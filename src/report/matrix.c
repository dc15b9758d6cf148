#include "report/matrix.h"

#include "output/table.h"

#include <stdlib.h>

enum { MOST_KEPT = 128, MOST_PRINTED = 32, MOST_IN_FULL = 8 };

const gp_column_t gp_matrix_columns[] = {{.key = "from"},  {.key = "to"},   {.key = "ranks"},
                                         {.key = "bytes"}, {.key = "path"}, {0}};

int gp_block_of_ranks(int ranks, int most)
{
    int block = 1;
    while ((ranks - 1) / block >= most)
        block *= 2;
    return block;
}

static gp_matrix_t create(int ranks, int most)
{
    gp_matrix_t matrix = {.ranks = ranks, .block = gp_block_of_ranks(ranks, most)};
    matrix.side = (ranks - 1) / matrix.block + 1;
    matrix.cells = gp_alloc((size_t)matrix.side * (size_t)matrix.side * sizeof *matrix.cells);
    return matrix;
}

gp_matrix_t gp_matrix_create(int ranks)
{
    return create(ranks, MOST_KEPT);
}

static uint64_t *cell_at(const gp_matrix_t *matrix, int from, int to)
{
    return matrix->cells[from / matrix->block * matrix->side + to / matrix->block];
}

void gp_matrix_add(gp_matrix_t *matrix, int rank, const gp_receipt_t *t)
{
    if (t->peer >= 0 && t->peer < matrix->ranks && t->path < GP_PATH_COUNT)
        (t->op == GP_OP_SEND ? cell_at(matrix, rank, t->peer)
                             : cell_at(matrix, t->peer, rank))[t->path] += t->bytes;
}

/* Also finds the path that carried the most. */
static uint64_t bytes_in(const uint64_t *cell, const char **path)
{
    uint64_t bytes = 0;
    unsigned most = GP_PATH_HOST;
    for (unsigned other = GP_PATH_NONE; other < GP_PATH_COUNT; other++) {
        bytes += cell[other];
        most = cell[other] > cell[most] ? other : most;
    }
    *path = gp_path_name(most);
    return bytes;
}

json_t *gp_matrix_describe(const gp_matrix_t *m)
{
    json_t *rows = json_array();
    for (int i = 0; i < m->side * m->side; i++) {
        const char *path;
        uint64_t bytes = bytes_in(m->cells[i], &path);
        if (bytes)
            json_array_append_new(rows,
                                  json_pack("{si si si sI ss?}", "from", i / m->side * m->block,
                                            "to", i % m->side * m->block, "ranks", m->block,
                                            "bytes", (json_int_t)bytes, "path", path));
    }
    return rows;
}

static void print_in_full(const gp_matrix_t *m)
{
    gp_table_t table = {.columns = (size_t)m->side + 1, .to_the_right = UINT32_MAX};
    gp_table_add(&table, "From\\To");
    for (int to = 0; to < m->side; to++)
        gp_table_add(&table, "%d", to);
    for (int i = 0; i < m->side * m->side; i++) {
        const char *path;
        uint64_t bytes = bytes_in(m->cells[i], &path);
        if (i % m->side == 0)
            gp_table_add(&table, "%d", i / m->side);
        if (bytes)
            gp_table_add(&table, "%s %c", gp_size_name(bytes).text, path ? *path : '?');
        else
            gp_table_add(&table, ".");
    }
    gp_table_print(&table, false);
}

static void print_graded(const gp_matrix_t *m)
{
    enum { CELL = 3, LABEL_EVERY = 4 };
    const char *path;
    uint64_t most = 0;
    for (int i = 0; i < m->side * m->side; i++)
        most = gp_max(most, bytes_in(m->cells[i], &path));
    printf("From\\To");
    for (int to = 0, spare = 1; to < m->side; to += LABEL_EVERY)
        spare += CELL * LABEL_EVERY - printf("%*s%d", spare, "", to * m->block);
    for (int i = 0; i < m->side * m->side; i++) {
        uint64_t bytes = bytes_in(m->cells[i], &path);
        int grade = 9;
        while (grade > 0 && bytes <= most >> (10 - grade))
            grade--;
        if (i % m->side == 0)
            printf("\n%7d", i / m->side * m->block);
        if (bytes)
            printf(" %c%d", path ? *path : '?', grade);
        else
            printf("  .");
    }
    printf("\n9 is over half of %s, and each step down is half as much.", gp_size_name(most).text);
    if (m->block > 1)
        printf(" A row or column is %d ranks.", m->block);
    putchar('\n');
}

void gp_matrix_print(const gp_matrix_t *matrix)
{
    gp_matrix_t coarse = create(matrix->ranks, MOST_PRINTED);
    for (int i = 0; i < matrix->side * matrix->side; i++)
        for (int path = 0; path < GP_PATH_COUNT; path++)
            cell_at(&coarse, i / matrix->side * matrix->block,
                    i % matrix->side * matrix->block)[path] += matrix->cells[i][path];
    if (coarse.side <= MOST_IN_FULL)
        print_in_full(&coarse);
    else
        print_graded(&coarse);
    puts("The letter is the path that carried the most: peer, gdr, staged or host; ? if it was not "
         "seen.");
    free(coarse.cells);
}
