/* A table whose columns are as wide as their contents. */
#ifndef GP_OUTPUT_TABLE_H
#define GP_OUTPUT_TABLE_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct gp_table {
    size_t columns, count;
    char **cells;
    uint32_t to_the_right; /* a bit for each column of numbers */
} gp_table_t;

/* Row by row, the heading first. An empty cell is unknown. */
void gp_table_add(gp_table_t *table, const char *format, ...) GP_PRINTF(2);
/* Prints and frees it. With `trim`, a column that is all unknown is left out. */
void gp_table_print(gp_table_t *table, bool trim);

#endif
