#include "output/table.h"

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

/* In characters, not bytes. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void gp_table_print(gp_table_t *table, bool trim)
{
    size_t *widths = gp_alloc(table->columns * sizeof *widths);
    for (size_t i = table->columns; i < table->count; i++)
        widths[i % table->columns] =
            gp_max(widths[i % table->columns], gp_max(width_of(table->cells[i]), !trim));
    for (size_t i = 0; i < table->columns && i < table->count; i++)
        widths[i] = widths[i] ? gp_max(widths[i], width_of(table->cells[i])) : 0;

    size_t owed = 0; /* spaces, printed only if something follows */
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % table->columns;
        const char *text = *table->cells[i] ? table->cells[i] : "?";
        if (widths[column]) {
            size_t spare = widths[column] - width_of(text);
            size_t before = column < 32 && table->to_the_right >> column & 1 ? spare : 0;
            printf("%*s%s", (int)(owed + before), "", text);
            owed = spare - before + 2;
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
