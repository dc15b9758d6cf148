/* The totals or the transfers as CSV, with the JSON keys for columns. */
#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

/* A spreadsheet would run text that begins as a formula does, quoted or not. */
static void print_text(const char *text)
{
    putchar('"');
    if (*text && strchr("=+-@\t\r", text[strspn(text, " ")]))
        putchar('\'');
    for (; *text; text++)
        printf(*text == '"' ? "\"%c" : "%c", *text);
    putchar('"');
}

/* With no `row`, the heading. */
static void print_line(json_t *columns, const json_t *row)
{
    const char *separator = "";
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const json_t *value = json_object_get(row, json_object_iter_key(at));
        printf("%s%s", separator, row ? "" : json_object_iter_key(at));
        separator = ",";
        if (json_is_string(value))
            print_text(json_string_value(value));
        else if (json_is_integer(value))
            printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            printf("%.15g", json_real_value(value));
        else if (json_is_boolean(value))
            fputs(json_is_true(value) ? "true" : "false", stdout);
    }
    putchar('\n');
}

static void print_transfer(json_t *transfer, void *columns)
{
    print_line(columns, transfer);
}

static gpupath_status_t print_totals(const gp_run_t *run, bool by_size)
{
    static const char *const keys[] = {
        "from",   "to",          "messages", "in_collective", "call",    "calls",    "size_from",
        "bytes",  "path",        "link",     "nic",           "move_us", "wait_us",  "gb_per_s",
        "timing", "reason_code", "reason",   "fallback",      "fix",     "simulated"};
    json_t *totals;
    gpupath_status_t status = gp_report_totals(run, by_size, &totals);
    if (status != GPUPATH_OK)
        return status;
    json_t *columns = json_object();
    json_t *rows = json_object_get(totals, "pairs");
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        json_object_set_new(columns, keys[i], json_null());
    print_line(columns, NULL);
    json_array_extend(rows, json_object_get(totals, "collectives"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_set(json_array_get(rows, i), "simulated", json_object_get(totals, "simulated"));
        print_line(columns, json_array_get(rows, i));
    }
    json_decref(columns);
    json_decref(totals);
    return GPUPATH_OK;
}

gpupath_status_t gp_report_csv(const gp_run_t *run, bool transfers, bool by_size)
{
    if (!transfers)
        return print_totals(run, by_size);
    json_t *columns = gp_report_sample_transfer();
    print_line(columns, NULL);
    gpupath_status_t status = gp_report_each_transfer(run, print_transfer, columns);
    json_decref(columns);
    return status;
}
