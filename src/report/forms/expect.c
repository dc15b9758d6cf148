/* report --expect: rules held against every transfer or finding of the runs in a folder. */
#include "base/clock.h"
#include "report/forms/forms.h"
#include "report/forms/survey.h"
#include "report/identity.h"
#include "report/rule.h"
#include "report/waiting/waits.h"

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
    bool counting, of_findings, names_runs;
    bool unfinished, incomplete, untraced; /* some run is */
    /* Of the run at hand. */
    const char *name;
    json_t *run;
} trials_t;

static void add_value(char *line, size_t room, const char *key, gp_value_t given)
{
    json_t *value = gp_value_to_json(given);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    gp_text_append(line, room, " %s=%s", key, text ? text : "?");
    free(text);
    json_decref(value);
}

static void describe(char *line, size_t room, const gp_rule_t *rule, const gp_case_t *of)
{
    static const gp_field_t fields[] = {GP_FIELD_rank, GP_FIELD_call, GP_FIELD_peer,
                                        GP_FIELD_tag,  GP_FIELD_site, GP_FIELD_start_us,
                                        GP_FIELD_bytes};
    for (size_t i = 0; i < GP_COUNT(fields) && of->transfer; i++)
        add_value(line, room, gp_field_key(fields[i]), gp_entry_value(of->transfer, fields[i]));
    gp_text_append(line, room, "%s", of->transfer ? ":" : "");
    for (size_t i = 0; i < rule->claims; i++)
        add_value(line, room, rule->tests[i].key, gp_rule_value(&rule->tests[i], of));
    if (of->transfer) {
        gp_value_t reason = gp_entry_value(of->transfer, GP_FIELD_reason);
        gp_text_append(line, room, " (%s)",
                       reason.type == GP_TEXT ? reason.text : "it did not run");
    } else if (of->finding) {
        gp_text_append(line, room, " (%s)", gp_row_text(of->finding, "title"));
    }
}

static void try_case(const trials_t *trials, gp_rule_subject_t subject, const gp_case_t *of)
{
    for (trial_t *trial = trials->all; trial < trials->all + trials->count; trial++) {
        if (trial->rule.subject != subject || !gp_rule_selects(&trial->rule, of))
            continue;
        trial->selected++;
        if (gp_rule_holds(&trial->rule, of) || trial->broken++ >= MOST_SHOWN)
            continue;
        char *line = trial->shown[trial->broken - 1];
        if (trials->names_runs)
            gp_text_append(line, sizeof *trial->shown, " run=%s", trials->name);
        describe(line, sizeof *trial->shown, &trial->rule, of);
    }
}

static void try_transfer(const gp_entry_t *transfer, void *argument)
{
    const trials_t *trials = argument;
    try_case(trials, GP_OF_TRANSFER, &(gp_case_t){.run = trials->run, .transfer = transfer});
}

static void try_findings(const trials_t *trials, gp_report_t *report)
{
    gp_survey_t survey = gp_survey_read(report);
    const json_t *findings = json_object_get(survey.json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        try_case(trials, GP_OF_FINDING,
                 &(gp_case_t){.run = trials->run, .finding = json_array_get(findings, i)});
    gp_survey_close(&survey);
}

static void try_run(gp_report_t *report, void *argument)
{
    trials_t *trials = argument;
    const gp_file_header_t *header = &report->run.files[0].header;
    trials->name = header->run;
    trials->run = gp_identity_describe(report);
    json_object_set_new(
        trials->run, "age_s",
        json_real(((double)gp_clock_read(CLOCK_REALTIME) - (double)header->started_ns) / 1e9));
    try_case(trials, GP_OF_RUN, &(gp_case_t){.run = trials->run});
    gp_report_entries(report, "trying the rules", trials->counting, try_transfer, trials);
    if (trials->of_findings)
        try_findings(trials, report);
    gp_report_count_receipts(report);
    json_decref(trials->run);
    trials->unfinished |= !gp_report_is_finished(report);
    trials->incomplete |= !gp_report_is_whole(report);
    trials->untraced |= gp_waits_horizon(report) != UINT64_MAX;
    if (trials->names_runs)
        report->run.other_runs = 0;
    if (!report->status)
        gp_report_print_heading(report);
}

/* Having no findings breaks no rule about them. */
static bool print_verdict(const trials_t *trials, const char *text, const trial_t *trial)
{
    static const char *const nouns[] = {
        [GP_OF_RUN] = "run", [GP_OF_TRANSFER] = "transfer", [GP_OF_FINDING] = "finding"};
    const char *noun = nouns[trial->rule.subject];
    const bool applies = trial->selected || trial->rule.subject == GP_OF_FINDING;
    const bool incomplete =
        trials->incomplete || (trials->untraced && trial->rule.subject == GP_OF_FINDING);
    const bool passed = applies && !trial->broken && !incomplete && !trials->unfinished;
    printf("%s: %s: ", passed ? "PASS" : "FAIL", text);
    if (!applies)
        printf("it selects no %s\n", noun);
    else if (trial->broken)
        printf("%" PRIu64 " of %" PRIu64 " %ss break it\n", trial->broken, trial->selected, noun);
    else
        printf("it holds for %" PRIu64 " %s%s%s\n", trial->selected, noun,
               trial->selected == 1 ? "" : "s",
               incomplete           ? ", but others are missing"
               : trials->unfinished ? ", but the job did not finish"
                                    : "");
    for (size_t i = 0; i < gp_min(trial->broken, MOST_SHOWN); i++)
        printf(" %s\n", trial->shown[i]);
    if (trial->broken > MOST_SHOWN)
        printf("  and %" PRIu64 " more\n", trial->broken - MOST_SHOWN);
    return passed;
}

static gpupath_status_t parse_rules(trials_t *trials, char *const *rules)
{
    for (size_t i = 0; i < trials->count; i++) {
        gp_rule_t *rule = &trials->all[i].rule;
        if (gp_rule_parse(rules[i], rule) != GPUPATH_OK) {
            char *why = gp_text_copy(gp_cause());
            gp_set_cause("in the rule \"%s\": %s", rules[i], why);
            free(why);
            return GPUPATH_ERR_INVALID;
        }
        trials->of_findings |= rule->subject == GP_OF_FINDING;
        for (size_t test = 0; test < rule->count; test++)
            trials->counting |= rule->tests[test].field == GP_FIELD_seq;
    }
    return GPUPATH_OK;
}

int gp_report_expect(const gp_run_choice_t *runs, char *const *rules, size_t count)
{
    trials_t trials = {.all = gp_alloc(count * sizeof *trials.all), .count = count};
    int status = parse_rules(&trials, rules) == GPUPATH_OK &&
                         gp_reports_each(runs, &trials.names_runs, try_run, &trials) == GPUPATH_OK
                     ? GP_EXIT_OK
                     : GP_EXIT_USAGE;
    for (size_t i = 0; i < count && status != GP_EXIT_USAGE; i++)
        if (!print_verdict(&trials, rules[i], &trials.all[i]))
            status = GP_EXIT_FAILED;
    free(trials.all);
    return status;
}
