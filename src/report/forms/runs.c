/* report --runs: what each run in a folder was. */
#include "report/forms/forms.h"
#include "report/rows.h"
#include "report/words.h"

static const gp_column_t columns[] = {{"run", "Run", GP_SHOW_TEXT},
                                      {"started", "Started", GP_SHOW_TEXT},
                                      {"job", "Job", GP_SHOW_TEXT},
                                      {"step", "Step", GP_SHOW_TEXT},
                                      {"ranks", "Ranks", GP_SHOW_COUNT},
                                      {"seconds", "Time", GP_SHOW_SECONDS},
                                      {"finished", "Finished", GP_SHOW_TEXT},
                                      {"program", "Program", GP_SHOW_TEXT},
                                      {.key = "mpi"},
                                      {.key = "gpupath"},
                                      {0}};

static void add_run(gp_report_t *report, void *rows)
{
    json_t *row = gp_report_describe(report);
    json_object_update(row, json_object_get(row, "identity"));
    json_object_del(row, "identity");
    json_array_append_new(rows, row);
}

gpupath_status_t gp_report_runs(const gp_run_choice_t *runs, gp_format_t format)
{
    json_t *rows = json_array();
    const gpupath_status_t status = gp_reports_each(runs, &(bool){false}, add_run, rows);
    if (!status && format == GP_AS_JSON)
        gp_json_print(json_pack("{si sO}", "schema", GP_SCHEMA, "runs", rows), false);
    else if (!status && format == GP_AS_TEXT)
        gp_rows_print_text(columns, rows, SIZE_MAX);
    for (size_t i = 0; !status && format == GP_AS_CSV && i <= json_array_size(rows); i++) {
        const json_t *row = i ? json_array_get(rows, i - 1) : NULL;
        gp_row_print_csv(columns, row, json_is_true(json_object_get(row, "simulated")));
    }
    json_decref(rows);
    return status;
}
