#include "cli/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gp_table_add(gp_table_t *table, const char *format, ...)
{
    table->cells = gp_grow(table->cells, table->count, sizeof *table->cells);
    va_list args;
    va_start(args, format);
    if (vasprintf(&table->cells[table->count++], format, args) < 0)
        gp_die("out of memory while making a table");
    va_end(args);
}

void gp_table_print(gp_table_t *table, bool trim)
{
    size_t *widths = gp_alloc(table->columns * sizeof *widths);
    for (size_t i = table->columns; i < table->count; i++)
        widths[i % table->columns] =
            gp_max(widths[i % table->columns], gp_max(strlen(table->cells[i]), !trim));
    for (size_t i = 0; i < table->columns && i < table->count; i++)
        widths[i] = widths[i] ? gp_max(widths[i], strlen(table->cells[i])) : 0;

    size_t owed = 0; /* spaces, printed only if something follows */
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % table->columns;
        const char *text = *table->cells[i] ? table->cells[i] : "?";
        if (widths[column]) {
            printf("%*s%s", (int)owed, "", text);
            owed = widths[column] + 2 - strlen(text);
        }
        if (column == table->columns - 1) {
            putchar('\n');
            owed = 0;
        }
        free(table->cells[i]);
    }
    free(table->cells);
    free(widths);
}
