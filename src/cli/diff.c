/* gpupath diff: the paths and bandwidths that differ between two runs. */
#include "cli/report.h"
#include "cli/table.h"

#include <string.h>

/* Runs of one program differ by less than this. */
#define NOTABLE_RATIO 1.25

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key)
{
    const char *found = json_string_value(json_object_get(object, key));
    return found ? found : "";
}

/* Keeps, for each pair or collective and size, the row that carried the most bytes. */
static void add_rows(json_t *flows, const json_t *rows, const char *side)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        char what[64], key[96];
        if (*text(row, "call"))
            snprintf(what, sizeof what, "%s", text(row, "call"));
        else
            snprintf(what, sizeof what, "%.0f to %.0f%s",
                     json_is_null(json_object_get(row, "from")) ? -1 : number(row, "from"),
                     json_is_null(json_object_get(row, "to")) ? -1 : number(row, "to"),
                     json_is_true(json_object_get(row, "in_collective")) ? ", in collectives" : "");
        snprintf(key, sizeof key, "%s %.0f", what, number(row, "size_from"));
        if (!json_object_get(flows, key))
            json_object_set_new(flows, key,
                                json_pack("{ss sO sn sn}", "what", what, "size_from",
                                          json_object_get(row, "size_from"), "a", "b"));
        json_t *flow = json_object_get(flows, key);
        const json_t *known = json_object_get(flow, side);
        if (json_is_null(known) || number(row, "bytes") > number(known, "bytes"))
            json_object_set(flow, side, row);
    }
}

/* NULL if nothing has. A time that includes waiting says nothing of the path. */
static const char *what_changed(const json_t *a, const json_t *b)
{
    if (json_is_null(a) || json_is_null(b))
        return json_is_null(a) ? "new" : "gone";
    if (strcmp(text(a, "path"), text(b, "path")) != 0 ||
        strcmp(text(a, "link"), text(b, "link")) != 0)
        return "path";
    if (strcmp(text(a, "timing"), "whole") != 0 || strcmp(text(b, "timing"), "whole") != 0)
        return NULL;
    return number(a, "gb_per_s") > NOTABLE_RATIO * number(b, "gb_per_s")   ? "slower"
           : number(b, "gb_per_s") > NOTABLE_RATIO * number(a, "gb_per_s") ? "faster"
                                                                           : NULL;
}

static void add_side(gp_table_t *table, const json_t *row)
{
    if (json_is_null(row))
        gp_table_add(table, "%s", "");
    else
        gp_table_add(table, "%s %s, %.2f GB/s%s, %s", text(row, "path"), text(row, "link"),
                     number(row, "gb_per_s"), strcmp(text(row, "timing"), "whole") != 0 ? "*" : "",
                     text(row, "reason_code"));
}

static void print_text(const gp_run_t runs[2], const json_t *changes)
{
    static const char *const heads[] = {"What", "Size from", "Change", "A", "B"};
    gp_table_t table = {.columns = GP_COUNT(heads)};
    for (int i = 0; i < 2; i++) {
        printf("%c: ", 'A' + i);
        gp_report_print_heading(&runs[i]);
    }
    if (!json_array_size(changes)) {
        puts("No path has changed, and no bandwidth by a quarter or more.");
        return;
    }
    for (size_t i = 0; i < GP_COUNT(heads); i++)
        gp_table_add(&table, "%s", heads[i]);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *flow = json_array_get(changes, i);
        gp_table_add(&table, "%s", text(flow, "what"));
        gp_table_add(&table, "%s", gp_size_name((uint64_t)number(flow, "size_from")).text);
        gp_table_add(&table, "%s", text(flow, "change"));
        add_side(&table, json_object_get(flow, "a"));
        add_side(&table, json_object_get(flow, "b"));
    }
    gp_table_print(&table, false);
    puts(
        "\nEach side gives the path that carried the most. * Not the time of the whole way alone.");
}

static void print_changes(const gp_run_t runs[2], json_t *flows, bool json)
{
    json_t *changes = json_array();
    for (void *at = json_object_iter(flows); at; at = json_object_iter_next(flows, at)) {
        json_t *flow = json_object_iter_value(at);
        const char *change = what_changed(json_object_get(flow, "a"), json_object_get(flow, "b"));
        if (!change)
            continue;
        json_object_set_new(flow, "change", json_string(change));
        json_array_append(changes, flow);
    }
    if (json)
        gp_json_print(json_pack("{si sb s{so so} sO}", "schema", GP_SCHEMA, "simulated",
                                gp_report_simulated(&runs[0]) || gp_report_simulated(&runs[1]),
                                "warnings", "a", gp_report_warnings(&runs[0]), "b",
                                gp_report_warnings(&runs[1]), "changes", changes),
                      false);
    else
        print_text(runs, changes);
    json_decref(changes);
}

int gp_cli_diff(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    while (gp_cli_option(argc, argv, options, false) != -1)
        json = true;
    if (argc - optind != 2)
        return gp_cli_misuse("diff needs two folders of receipts");
    gp_run_t runs[2];
    json_t *flows = json_object();
    gpupath_status_t status = GPUPATH_OK;
    int opened = 0;
    while (opened < 2 && status == GPUPATH_OK &&
           (status = gp_run_open(argv[optind + opened], NULL, &runs[opened])) == GPUPATH_OK) {
        const char *side = opened ? "b" : "a";
        json_t *totals = NULL;
        status = gp_report_totals(&runs[opened++], true, &totals);
        add_rows(flows, json_object_get(totals, "pairs"), side);
        add_rows(flows, json_object_get(totals, "collectives"), side);
        json_decref(totals);
    }
    if (status == GPUPATH_OK)
        print_changes(runs, flows, json);
    else
        gp_log("%s", gp_cause());
    while (opened--)
        gp_run_close(&runs[opened]);
    json_decref(flows);
    return status == GPUPATH_OK ? GP_EXIT_OK : GP_EXIT_USAGE;
}
