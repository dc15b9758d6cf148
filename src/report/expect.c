/* report --expect: rules held against every transfer. */
#include "report/forms.h"
#include "report/rule.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SHOWN = 10 };

typedef struct trial {
    gp_rule_t rule;
    uint64_t selected, broken;
    char shown[MOST_SHOWN][1024];
} trial_t;

typedef struct trials {
    trial_t *all;
    size_t count;
} trials_t;

static void add_value(char *line, size_t room, const gp_entry_t *transfer, gp_field_t field)
{
    json_t *value = gp_value_to_json(gp_entry_value(transfer, field));
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    gp_text_append(line, room, " %s=%s", gp_field_key(field), text ? text : "?");
    free(text);
    json_decref(value);
}

static void describe(char *line, size_t room, const gp_rule_t *rule, const gp_entry_t *transfer)
{
    static const gp_field_t fields[] = {GP_FIELD_rank, GP_FIELD_call, GP_FIELD_peer,
                                        GP_FIELD_tag,  GP_FIELD_site, GP_FIELD_start_us,
                                        GP_FIELD_bytes};
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        add_value(line, room, transfer, fields[i]);
    gp_text_append(line, room, ":");
    for (size_t i = 0; i < rule->claims; i++)
        add_value(line, room, transfer, rule->tests[i].field);
    gp_value_t reason = gp_entry_value(transfer, GP_FIELD_reason);
    gp_text_append(line, room, " (%s)", reason.type == GP_TEXT ? reason.text : "it did not run");
}

static void try_transfer(const gp_entry_t *transfer, void *argument)
{
    const trials_t *trials = argument;
    for (trial_t *trial = trials->all; trial < trials->all + trials->count; trial++) {
        if (!gp_rule_selects(&trial->rule, transfer))
            continue;
        trial->selected++;
        if (!gp_rule_holds(&trial->rule, transfer) && trial->broken++ < MOST_SHOWN)
            describe(trial->shown[trial->broken - 1], sizeof *trial->shown, &trial->rule, transfer);
    }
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
    for (size_t i = 0; i < gp_min(trial->broken, MOST_SHOWN); i++)
        printf(" %s\n", trial->shown[i]);
    if (trial->broken > MOST_SHOWN)
        printf("  and %" PRIu64 " more\n", trial->broken - MOST_SHOWN);
    return passed;
}

static int refuse_rule(const char *rule)
{
    char *why = gp_text_copy(gp_cause());
    gp_set_cause("in the rule \"%s\": %s", rule, why);
    free(why);
    return GP_EXIT_USAGE;
}

int gp_report_expect(gp_report_t *report, char *const *rules, size_t count)
{
    trials_t trials = {gp_alloc(count * sizeof *trials.all), count};
    int status = GP_EXIT_OK;
    bool counting = false;
    for (size_t i = 0; i < count && status == GP_EXIT_OK; i++) {
        const gp_rule_t *rule = &trials.all[i].rule;
        if (gp_rule_parse(rules[i], &trials.all[i].rule) != GPUPATH_OK)
            status = refuse_rule(rules[i]);
        for (size_t test = 0; test < rule->count; test++)
            counting |= rule->tests[test].field == GP_FIELD_seq;
    }
    if (status == GP_EXIT_OK)
        gp_report_entries(report, "trying the rules", counting, try_transfer, &trials);
    if (status == GP_EXIT_OK && !report->status) {
        gp_report_print_heading(report);
        for (size_t i = 0; i < count; i++)
            if (!print_verdict(&report->run, rules[i], &trials.all[i]))
                status = GP_EXIT_FAILED;
    }
    free(trials.all);
    return status;
}
