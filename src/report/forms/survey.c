#include "report/forms/survey.h"

#include "plan/reason.h"
#include "report/spells.h"
#include "report/waiting/culprits.h"
#include "report/waiting/rank_tables.h"

#include <stdlib.h>

const gp_column_t gp_finding_columns[] = {
    {.key = "code"},       {.key = "reason_code"}, {.key = "title"},
    {.key = "lost_s"},     {.key = "share"},       {.key = "all_ranks_lost_s"},
    {.key = "where"},      {.key = "rank"},        {.key = "peer"},
    {.key = "site"},       {.key = "transfers"},   {.key = "bytes"},
    {.key = "evidence"},   {.key = "fix"},         {.key = "guess"},
    {.key = "cause_rank"}, {.key = "cause_host"},  {.key = "cause_gpu"},
    {.key = "cause_call"}, {.key = "cause_site"},  {.key = "cause_scope"},
    {.key = "from_s"},     {.key = "to_s"},        {0}};

typedef struct pass {
    gp_survey_t *survey;
    gp_groups_t groups;
    uint64_t truncated, failed;
    /* Of the rank at hand. */
    gp_examination_t examination;
    gp_node_use_t *node;
} pass_t;

static void add_to_node(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    pass_t *pass = argument;
    if (gp_receipt_delivered(total))
        gp_nodes_add_total(&pass->survey->nodes, pass->node, source, total);
}

static void add_total(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    pass_t *pass = argument;
    bool own = gp_source_selects(source, total);
    bool counted = gp_source_speaks_for(source, total);
    pass->failed += own && total->state == GP_STATE_FAILED ? total->count : 0;
    if (!gp_receipt_delivered(total))
        return;
    /* Every rank is examined, since one that is filtered out may be sharing a GPU. */
    if (gp_filter_has_peer(&source->report->filter, total->peer))
        gp_examination_add(&pass->examination, total);
    gp_rate_t expected = gp_rank_expects(pass->examination.rank, total);
    if (own)
        gp_groups_add_call(&pass->groups, source, total, expected);
    if (!*source->report->filter.words)
        add_to_node(source, total, pass);
    if (!counted || total->op == GP_OP_COLLECTIVE)
        return;
    pass->truncated += total->state == GP_STATE_TRUNCATED ? total->count : 0;
    gp_groups_add_message(&pass->groups, source, total, expected);
    gp_matrix_add(&pass->survey->matrix, source->rank, total);
}

/* How long the rank ran, within the filter's times. */
static uint64_t time_in_view(const gp_spans_t *times, uint64_t active_ns)
{
    uint64_t ns = 0;
    for (const gp_span_t *span = times->all; span < times->all + times->count; span++)
        ns += gp_min(span->most, active_ns) - gp_min(span->least, active_ns);
    return times->count ? gp_min(ns, active_ns) : active_ns;
}

static bool has_slow_link(const gp_symptoms_t *symptoms, size_t first)
{
    for (size_t i = first; i < symptoms->count; i++)
        if (symptoms->all[i].trouble == GP_TROUBLE_SLOW_LINK)
            return true;
    return false;
}

static void add_rank(gp_source_t *source, void *argument)
{
    pass_t *pass = argument;
    gp_symptoms_t *symptoms = &pass->survey->symptoms;
    gp_file_header_t header = source->file->header;
    header.active_ns = time_in_view(&source->report->filter.times, header.active_ns);
    gp_rank_t rank = gp_source_rank(source);
    rank.header = &header;
    size_t first = symptoms->count;
    pass->examination = (gp_examination_t){.rank = &rank};
    pass->node = gp_nodes_add_rank(&pass->survey->nodes, source);
    gp_source_totals(source, add_total, pass);
    if (*source->report->filter.words)
        gp_source_read(source, GP_BLOCK_TOTALS, add_to_node, pass);
    gp_examination_finish(&pass->examination, symptoms);
    if (!source->report->watched && !has_slow_link(symptoms, first))
        gp_spells_find(source, symptoms);
    pass->examination.rank = NULL;
    for (size_t i = first; i < symptoms->count; i++)
        snprintf(symptoms->all[i].place.text, sizeof symptoms->all[i].place.text, "%s",
                 gp_source_place(source, symptoms->all[i].site));
    gp_rank_clear(&rank);
}

static json_t *describe_culprit(const gp_culprit_t *c)
{
    static const char *const scopes[] = {"rank", "node", "many"};
    if (!c)
        return json_pack("{sn sn sn sn sn sn sn sn}", "cause_rank", "cause_host", "cause_gpu",
                         "cause_call", "cause_site", "cause_scope", "from_s", "to_s");
    return json_pack("{si so so so so ss sf sf}", "cause_rank", c->rank, "cause_host",
                     gp_json_text(c->host), "cause_gpu",
                     c->gpu == GP_NO_GPU ? json_null() : json_sprintf("GPU%u", c->gpu),
                     "cause_call", gp_json_text(c->call), "cause_site", gp_json_text(c->place.text),
                     "cause_scope", scopes[c->scope], "from_s", (double)c->from_ns / 1e9, "to_s",
                     (double)c->to_ns / 1e9);
}

static json_t *describe_finding(const gp_finding_t *f)
{
    const gp_symptom_t *worst = f->worst;
    json_t *ranks = json_array();
    for (size_t i = 0; i < f->symptom_count; i++)
        if (i == 0 || f->symptoms[i].rank != f->symptoms[i - 1].rank)
            json_array_append_new(ranks, json_integer(f->symptoms[i].rank));
    json_t *row = json_pack(
        "{ss so so sf so sf so ss si so so sI sI so ss sb}", "code", f->code, "reason_code",
        gp_json_text(worst->reason ? gp_reason_info(worst->reason)->code : NULL), "title",
        gp_json_text(f->title), "lost_s", (double)f->lost_ns / 1e9, "share",
        worst->run_ns ? json_real((double)f->lost_ns / (double)worst->run_ns) : json_null(),
        "all_ranks_lost_s", (double)f->all_lost_ns / 1e9, "ranks", ranks, "where",
        gp_ranks_name(&f->ranks).text, "rank", worst->rank, "peer", gp_json_index(worst->peer),
        "site", gp_json_text(worst->place.text), "transfers", (json_int_t)f->count, "bytes",
        (json_int_t)f->bytes, "evidence", gp_json_text(f->evidence), "fix", f->fix, "guess",
        f->is_guess);
    json_t *cause = describe_culprit(f->culprit);
    json_object_update(row, cause);
    json_decref(cause);
    return row;
}

/* A finding about waiting is kept whole if the filter has its culprit. */
static json_t *find(gp_survey_t *survey, gp_report_t *report, const gp_waits_t *waits)
{
    gp_symptoms_t *symptoms = &survey->symptoms;
    size_t kept = 0;
    gp_symptoms_judge(symptoms);
    if (!report->status)
        gp_culprits_find(report, waits, symptoms);
    for (size_t i = 0; i < symptoms->count; i++) {
        const gp_symptom_t *s = &symptoms->all[i];
        if (gp_filter_has_rank(&report->filter, s->rank) ||
            (s->culprit &&
             gp_filter_has_rank(&report->filter, symptoms->culprits[s->culprit - 1].rank)))
            symptoms->all[kept++] = *s;
    }
    symptoms->count = kept;
    survey->findings = gp_findings_from(symptoms, &survey->finding_count);
    json_t *rows = json_array();
    for (size_t i = 0; i < survey->finding_count; i++)
        json_array_append_new(rows, describe_finding(&survey->findings[i]));
    return rows;
}

/* Where waiting is not traced, the totals can still hint at it. */
static gp_imbalance_text_t imbalance_in(const gp_report_t *report, const gp_waits_t *waits,
                                        bool untraced_only)
{
    gp_rank_in_mpi_t least = {0, UINT64_MAX}, most = {0};
    for (size_t i = 0; i < waits->rank_count; i++) {
        const gp_rank_in_mpi_t rank = {report->run.files[i].header.rank,
                                       untraced_only ? waits->ranks[i].untraced_ns
                                                     : waits->ranks[i].mpi_ns};
        least = rank.ns < least.ns ? rank : least;
        most = rank.ns > most.ns ? rank : most;
    }
    return gp_imbalance_text(least, most, gp_report_length_ns(report));
}

static void add_warnings(const gp_report_t *report, const gp_waits_t *waits,
                         const gp_pending_t *pending, json_t *warnings)
{
    const uint64_t horizon = gp_waits_horizon(report);
    const gp_imbalance_text_t imbalance = imbalance_in(report, waits, false);
    if (horizon != UINT64_MAX)
        json_array_append_new(warnings, json_sprintf("waiting is traced only for the first %s%s%s",
                                                     gp_time_name(horizon).text,
                                                     *imbalance.text ? "; in the whole run " : "",
                                                     imbalance.text));
    if (json_array_size(pending->circle) && report->run.files[0].header.flags & GP_FILE_THREADED)
        json_array_append_new(warnings,
                              json_string("a thread that has yet to make its first call of MPI's "
                                          "could still break the circle of waiting"));
}

static json_t *why_no_findings(const gp_report_t *report, const gp_waits_t *waits)
{
    const gp_imbalance_text_t untraced = imbalance_in(report, waits, true);
    if (!gp_report_is_finished(report))
        return json_string("No findings so far, but this job has not finished: it is running, or "
                           "it hung, aborted or was killed.");
    if (!gp_report_is_whole(report) || gp_waits_horizon(report) != UINT64_MAX)
        return json_string("No findings in what was kept, but receipts are missing.");
    if (*untraced.text)
        return json_sprintf("No findings, but calls on communicators, windows and files are not "
                            "traced. In those, %s.",
                            untraced.text);
    return json_string(*report->filter.words
                           ? "No findings in what the filter selects."
                           : "No findings: nothing that gpupath looks for slowed this run.");
}

/* Of the time of all ranks together. Older files do not have it. */
static void add_shares(const gp_report_t *report, const gp_waits_t *waits, json_t *json)
{
    double all_ns = 0, mpi_ns = 0, wait_ns = 0;
    for (size_t i = 0; i < waits->rank_count; i++) {
        if (!(report->run.files[i].header.flags & GP_FILE_HAS_STAYS))
            continue;
        all_ns += (double)gp_file_length_ns(&report->run.files[i]);
        mpi_ns += (double)waits->ranks[i].mpi_ns;
        wait_ns += (double)waits->ranks[i].wait_ns;
    }
    json_object_set_new(json, "mpi_share", all_ns > 0 ? json_real(mpi_ns / all_ns) : json_null());
    json_object_set_new(json, "wait_share", all_ns > 0 ? json_real(wait_ns / all_ns) : json_null());
}

gp_survey_t gp_survey_read(gp_report_t *report)
{
    static const char *const names[GP_GROUPINGS] = {"paths", "links",   "sizes",
                                                    "sites", "regions", "calls"};
    gp_survey_t survey = {.matrix = gp_matrix_create(report->run.files[0].header.ranks)};
    pass_t pass = {.survey = &survey};
    survey.waits = gp_waits_read(report, &pass.groups);
    const gp_waits_t *waits = &survey.waits;
    gp_report_each_rank(report, "reading receipts", add_rank, &pass);
    gp_pending_t pending = gp_pending_read(report);
    json_t *idle = gp_nodes_idle(&survey.nodes);
    json_t *counters = gp_nodes_counters(&survey.nodes);
    survey.json = gp_report_describe(report);
    add_warnings(report, waits, &pending, json_object_get(survey.json, "warnings"));
    json_t *parts = json_pack(
        "{sI sI so so sI so so ss+ sI sI so so}", "truncated", (json_int_t)pass.truncated, "failed",
        (json_int_t)pass.failed, "findings", find(&survey, report, waits), "if_no_findings",
        why_no_findings(report, waits), "pending_count", (json_int_t)pending.count, "pending",
        pending.rows, "circle", pending.circle, "nvlink",
        *report->filter.words ? "In the whole run: " : "",
        gp_nodes_verdict(&survey.nodes, idle, counters).text, "nvlink_bytes",
        (json_int_t)survey.nodes.nvlink_bytes, "device_bytes",
        (json_int_t)survey.nodes.device_bytes, "by_rank", gp_ranks_describe(report, waits), "nodes",
        gp_ranks_describe_by_node(report, waits));
    json_object_update(survey.json, parts);
    json_decref(parts);
    json_object_set_new(survey.json, "gdr",
                        json_pack("s+", *report->filter.words ? "In the whole run: " : "",
                                  gp_nodes_gdr_verdict(&survey.nodes).text));
    add_shares(report, waits, survey.json);
    for (gp_grouping_t by = 0; by < GP_GROUPINGS; by++)
        json_object_set_new(survey.json, names[by],
                            gp_groups_describe(&pass.groups, by, report->watched));
    json_object_set_new(survey.json, "idle", idle);
    json_object_set_new(survey.json, "counters", counters);
    json_object_set_new(survey.json, "matrix", gp_matrix_describe(&survey.matrix));
    gp_groups_clear(&pass.groups);
    return survey;
}

void gp_survey_close(gp_survey_t *survey)
{
    json_decref(survey->json);
    free(survey->symptoms.all);
    free(survey->symptoms.culprits);
    free(survey->findings);
    free(survey->matrix.cells);
    gp_nodes_clear(&survey->nodes);
    gp_waits_free(&survey->waits);
}
