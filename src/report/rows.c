#include "report/rows.h"

#include "output/table.h"
#include "record/format.h"

#include <stdlib.h>
#include <string.h>

double gp_value_number(gp_value_t value)
{
    return value.type == GP_REAL ? value.real
                                 : (double)value.integer / (value.type == GP_THOUSANDTHS ? 1e3 : 1);
}

json_t *gp_value_to_json(gp_value_t value)
{
    return value.type == GP_NULL      ? json_null()
           : value.type == GP_TEXT    ? gp_json_text(value.text)
           : value.type == GP_BOOLEAN ? json_boolean(value.integer)
           : value.type == GP_INTEGER ? json_integer((json_int_t)value.integer)
                                      : json_real(gp_value_number(value));
}

/* Several times as fast as printf. */
static void print_digits(uint64_t number, int decimals)
{
    char text[24];
    char *at = text + sizeof text;
    for (int digits = 0; number || digits <= decimals; number /= 10) {
        *--at = (char)('0' + number % 10);
        if (++digits == decimals)
            *--at = '.';
    }
    fwrite_unlocked(at, 1, (size_t)(text + sizeof text - at), stdout);
}

static void print_plain(gp_value_t value)
{
    if (value.type == GP_BOOLEAN)
        fputs_unlocked(value.integer ? "true" : "false", stdout);
    else if (value.type == GP_REAL)
        printf("%.15g", value.real);
    else
        print_digits(value.integer, value.type == GP_THOUSANDTHS ? 3 : 0);
}

static void print_json_text(const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end < 0x7f && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        json_t *string = gp_json_text(text);
        json_dumpf(string, stdout, JSON_ENCODE_ANY);
        json_decref(string);
        return;
    }
    putchar_unlocked('"');
    fwrite_unlocked(text, 1, (size_t)(end - text), stdout);
    putchar_unlocked('"');
}

void gp_value_print_json(gp_value_t value)
{
    if (value.type == GP_NULL)
        fputs_unlocked("null", stdout);
    else if (value.type == GP_TEXT)
        print_json_text(value.text);
    else
        print_plain(value);
}

/* A spreadsheet would run text that begins as a formula does, quoted or not. */
static void print_csv_text(const char *text)
{
    putchar_unlocked('"');
    if (*text && strchr("=+-@\t\r", text[strspn(text, " ")]))
        putchar_unlocked('\'');
    for (; *text; text++) {
        if (*text == '"')
            putchar_unlocked('"');
        putchar_unlocked(*text);
    }
    putchar_unlocked('"');
}

void gp_value_print_csv(gp_value_t value)
{
    if (value.type == GP_TEXT)
        print_csv_text(value.text);
    else if (value.type != GP_NULL)
        print_plain(value);
}

gp_value_t gp_value_of_json(const json_t *json)
{
    if (json_is_string(json))
        return (gp_value_t){GP_TEXT, .text = json_string_value(json)};
    if (json_is_real(json))
        return (gp_value_t){GP_REAL, .real = json_real_value(json)};
    if (json_is_integer(json))
        return (gp_value_t){GP_INTEGER, .integer = (uint64_t)json_integer_value(json)};
    return (gp_value_t){json_is_boolean(json) ? GP_BOOLEAN : GP_NULL,
                        .integer = json_is_true(json)};
}

void gp_row_print_csv(const gp_column_t *columns, const json_t *row, bool simulated)
{
    for (const gp_column_t *column = columns; column->key; column++) {
        if (row)
            gp_value_print_csv(gp_value_of_json(json_object_get(row, column->key)));
        else
            fputs(column->key, stdout);
        putchar(',');
    }
    puts(!row ? "simulated" : simulated ? "true" : "false");
}

const char *gp_row_text(const json_t *row, const char *key)
{
    const char *found = json_string_value(json_object_get(row, key));
    return found ? found : "";
}

double gp_row_number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static uint64_t whole(double number)
{
    return number > 0 && number < 1e19 ? (uint64_t)number : 0;
}

static int decimals_for(double rate)
{
    return rate < 10 ? 2 : rate < 100;
}

static void add_cell(gp_table_t *table, const gp_column_t *column, const json_t *row)
{
    const json_t *value = json_object_get(row, column->key);
    const char *timing = gp_row_text(row, "timing");
    double number = json_number_value(value);
    double high = gp_row_number(row, "expected_high");
    if (!value || json_is_null(value))
        gp_table_add(table, "%s", column->show == GP_SHOW_RATE ? "- " : "-");
    else if (json_is_boolean(value))
        gp_table_add(table, "%s", json_is_true(value) ? "yes" : "no");
    else if (column->show == GP_SHOW_TEXT)
        gp_table_add(table, "%s", gp_row_text(row, column->key));
    else if (column->show == GP_SHOW_COUNT)
        gp_table_add(table, "%.0f", number);
    else if (column->show == GP_SHOW_SIZE)
        gp_table_add(table, "%s", gp_size_name(whole(number)).text);
    else if (column->show == GP_SHOW_TIME)
        gp_table_add(table, "%s", gp_time_name(whole(number * 1e3)).text);
    else if (column->show == GP_SHOW_SECONDS)
        gp_table_add(table, "%s", gp_time_name(whole(number * 1e9)).text);
    else if (column->show == GP_SHOW_RATE)
        gp_table_add(table, "%.*f%c", decimals_for(number), number, gp_timing_mark(timing));
    else if (high > 1.1 * number)
        gp_table_add(table, "%.*f-%.*f", decimals_for(number), number, decimals_for(high), high);
    else
        gp_table_add(table, "%.*f", decimals_for(number), number);
}

static bool is_shown(const gp_column_t *column, const json_t *rows, size_t count)
{
    for (size_t i = 0; i < count && column->heading; i++)
        if (!json_is_null(json_object_get(json_array_get(rows, i), column->key)))
            return true;
    return false;
}

void gp_rows_print_text(const gp_column_t *columns, const json_t *rows, size_t most)
{
    enum { MOST_COLUMNS = 32 };
    const gp_column_t *shown[MOST_COLUMNS];
    size_t count = gp_min(json_array_size(rows), most);
    gp_table_t table = {0};
    for (const gp_column_t *column = columns; column->key && table.columns < MOST_COLUMNS;
         column++) {
        if (!is_shown(column, rows, count))
            continue;
        table.to_the_right |= (uint32_t)(column->show != GP_SHOW_TEXT) << table.columns;
        shown[table.columns++] = column;
        gp_table_add(&table, "%s", column->heading);
    }
    for (size_t i = 0; i < count * table.columns; i++)
        add_cell(&table, shown[i % table.columns], json_array_get(rows, i / table.columns));
    if (table.columns)
        gp_table_print(&table, false);
}
