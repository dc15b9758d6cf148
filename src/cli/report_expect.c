/* report --expect: a rule held against every transfer. */
#include "cli/report.h"
#include "cli/rule.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SHOWN = 10 };

typedef struct trial {
    gp_rule_t rule;
    uint64_t selected, broken;
    json_t *shown;
} trial_t;

static void try_transfer(json_t *transfer, void *argument)
{
    trial_t *trial = argument;
    if (!gp_rule_selects(&trial->rule, transfer))
        return;
    trial->selected++;
    if (!gp_rule_holds(&trial->rule, transfer) && trial->broken++ < MOST_SHOWN)
        json_array_append(trial->shown, transfer);
}

static void print_value(const json_t *transfer, const char *key)
{
    char *text =
        json_dumps(json_object_get(transfer, key), JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    printf(" %s=%s", key, text ? text : "?");
    free(text);
}

static void print_broken(const trial_t *trial, const json_t *transfer)
{
    static const char *const keys[] = {"rank", "call", "peer", "tag", "seq", "bytes"};
    putchar(' ');
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        print_value(transfer, keys[i]);
    putchar(':');
    for (size_t i = 0; i < trial->rule.claims; i++)
        print_value(transfer, trial->rule.tests[i].key);
    const char *reason = json_string_value(json_object_get(transfer, "reason"));
    printf(" (%s)\n", reason ? reason : "it did not run");
}

static bool is_whole(const gp_run_t *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->files[i].cut || run->files[i].header.dropped)
            return false;
    return run->count == (size_t)run->files[0].header.ranks;
}

static bool print_verdict(const gp_run_t *run, const char *text, const trial_t *trial)
{
    bool passed = trial->selected && !trial->broken && is_whole(run);
    printf("%s: %s: ", passed ? "PASS" : "FAIL", text);
    if (!trial->selected)
        puts("it selects no transfer");
    else if (trial->broken)
        printf("%" PRIu64 " of %" PRIu64 " transfers break it\n", trial->broken, trial->selected);
    else
        printf("it holds for %" PRIu64 " transfers%s\n", trial->selected,
               passed ? "" : ", but others are missing");
    for (size_t i = 0; i < json_array_size(trial->shown); i++)
        print_broken(trial, json_array_get(trial->shown, i));
    if (trial->broken > MOST_SHOWN)
        printf("  and %" PRIu64 " more\n", trial->broken - MOST_SHOWN);
    return passed;
}

int gp_report_expect(const gp_run_t *run, char *const *rules, size_t count)
{
    trial_t *trials = gp_alloc(count * sizeof *trials);
    json_t *sample = gp_report_sample_transfer();
    int status = GP_EXIT_OK;
    for (size_t i = 0; i < count && status == GP_EXIT_OK; i++)
        if (gp_rule_parse(rules[i], sample, &trials[i].rule) != GPUPATH_OK)
            status = gp_cli_misuse("in the rule \"%s\": %s", rules[i], gp_cause());
    if (status == GP_EXIT_OK)
        gp_report_print_heading(run);
    for (size_t i = 0; i < count && status != GP_EXIT_USAGE; i++) {
        trials[i].shown = json_array();
        if (gp_report_each_transfer(run, try_transfer, &trials[i]) != GPUPATH_OK) {
            gp_log("%s", gp_cause());
            status = GP_EXIT_USAGE;
        } else if (!print_verdict(run, rules[i], &trials[i])) {
            status = GP_EXIT_FAILED;
        }
        json_decref(trials[i].shown);
    }
    json_decref(sample);
    free(trials);
    return status;
}
