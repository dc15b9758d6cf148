#include "report/report.h"

#include "base/hash.h"
#include "record/total.h"
#include "report/gauge.h"
#include "report/join.h"
#include "report/places.h"
#include "topology/formats/formats.h"

#include <stdlib.h>
#include <string.h>

gpupath_status_t gp_report_open(gp_report_t *report, const char *path, const char *name)
{
    report->status = gp_run_open(path, name, &report->run);
    uint32_t flags = 0;
    for (size_t i = 0; i < report->run.count; i++) {
        flags |= report->run.files[i].header.flags;
        report->has_nodes |=
            report->run.files[i].header.machine != report->run.files[0].header.machine;
    }
    report->simulated = flags & GP_FILE_SIMULATED;
    report->watched = flags & GP_FILE_WATCHED;
    report->joins = flags & (GP_FILE_WATCHED | GP_FILE_HANDED_OVER);
    if (report->status == GPUPATH_OK)
        report->status = gp_filter_check(&report->filter, report->run.files[0].header.ranks);
    return report->status;
}

static void free_machine(void *topo)
{
    gp_topo_destroy(topo);
}

void gp_report_close(gp_report_t *report)
{
    gp_join_close(report->join);
    gp_places_close(report->places);
    gp_map_clear(&report->machines, free_machine);
    gp_map_clear(&report->names, free);
    gp_run_close(&report->run);
}

gpupath_status_t gp_reports_each(const gp_run_choice_t *runs, bool *several,
                                 gp_report_visit_t *visit, void *argument)
{
    gp_run_names_t names = {0};
    gpupath_status_t status = runs->name ? GPUPATH_OK : gp_runs_list(runs->path, &names);
    *several = names.count > 1;
    for (size_t i = 0; i < (runs->name ? 1 : names.count) && status == GPUPATH_OK; i++) {
        gp_report_t report = {.filter = runs->filter};
        if (gp_report_open(&report, runs->path, runs->name ? runs->name : names.all[i]) ==
            GPUPATH_OK)
            visit(&report, argument);
        status = report.status;
        gp_report_close(&report);
    }
    gp_run_names_free(&names);
    return status;
}

static int compare_rank(const void *rank, const void *file)
{
    return *(const int *)rank - ((const gp_file_t *)file)->header.rank;
}

const gp_file_t *gp_report_file(const gp_report_t *report, int rank)
{
    const gp_run_t *run = &report->run;
    if (rank < 0)
        return NULL;
    if ((size_t)rank < run->count && run->files[rank].header.rank == rank)
        return &run->files[rank];
    return bsearch(&rank, run->files, run->count, sizeof *run->files, compare_rank);
}

bool gp_report_is_finished(const gp_report_t *report)
{
    const gp_run_t *run = &report->run;
    for (size_t i = 0; i < run->count; i++)
        if (!(run->files[i].header.flags & GP_FILE_FINISHED))
            return false;
    return run->count == (size_t)run->files[0].header.ranks;
}

static void count_single(const gp_file_t *file, const gp_receipt_t *receipt, void *count)
{
    (void)file;
    *(uint64_t *)count +=
        receipt->state != GP_STATE_PENDING && !(receipt->flags & GP_FLAG_UNLISTED);
}

static void count_total(const gp_file_t *file, const gp_receipt_t *total, void *count)
{
    (void)file;
    *(uint64_t *)count += total->flags & GP_FLAG_IN_COLLECTIVE ? 0 : total->count;
}

void gp_report_count_receipts(gp_report_t *report)
{
    for (size_t i = 0; i < report->run.count && !report->status; i++) {
        gp_file_t *file = &report->run.files[i];
        uint64_t singles = file->header.dropped, in_totals = 0;
        if (!(file->header.flags & GP_FILE_FINISHED) || file->cut)
            continue;
        if (!(report->status = gp_file_read(file, GP_BLOCK_TRANSFERS, count_single, &singles)))
            report->status = gp_file_read(file, GP_BLOCK_TOTALS, count_total, &in_totals);
        file->damaged |= singles < in_totals;
    }
}

bool gp_report_has_totals(const gp_report_t *report)
{
    const gp_run_t *run = &report->run;
    for (size_t i = 0; i < run->count; i++)
        if (run->files[i].cut || run->files[i].damaged ||
            run->files[i].header.flags & GP_FILE_TOTALS_SHORT)
            return false;
    return run->count == (size_t)run->files[0].header.ranks;
}

bool gp_report_is_whole(const gp_report_t *report)
{
    for (size_t i = 0; i < report->run.count; i++)
        if (report->run.files[i].header.dropped)
            return false;
    return gp_report_has_totals(report);
}

uint64_t gp_file_length_ns(const gp_file_t *file)
{
    const gp_file_header_t *header = &file->header;
    return header->flags & GP_FILE_FINISHED ? header->active_ns
                                            : gp_max(header->active_ns, header->alive_ns);
}

uint64_t gp_report_length_ns(const gp_report_t *report)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < report->run.count; i++)
        ns = gp_max(ns, gp_file_length_ns(&report->run.files[i]));
    return ns;
}

const char *gp_report_keep(gp_report_t *report, const char *text)
{
    gp_key_t key = gp_key(gp_hash_text(0, text), 0);
    char *kept;
    while ((kept = gp_map_get(&report->names, key)) && strcmp(kept, text) != 0)
        key.b++;
    if (!kept)
        gp_map_put(&report->names, key, kept = gp_text_copy(text));
    return kept;
}

void gp_report_one_rank(gp_report_t *report, size_t file, gp_source_visit_t *visit, void *argument)
{
    gp_source_t source = {.report = report,
                          .file = &report->run.files[file],
                          .rank = report->run.files[file].header.rank};
    if (report->status)
        return;
    report->status = gp_file_facts(source.file, &source.facts);
    visit(&source, argument);
    gp_facts_clear(&source.facts);
    gp_map_clear(&source.names, NULL);
}

void gp_report_each_rank(gp_report_t *report, const char *doing, gp_source_visit_t *visit,
                         void *argument)
{
    const gp_file_t *end = report->run.files + report->run.count;
    uint64_t bytes = 0;
    for (const gp_file_t *file = report->run.files; file < end; file++)
        bytes += file->header.file_bytes;
    gp_gauge_begin(doing, bytes);
    bytes = 0;
    for (const gp_file_t *file = report->run.files; file < end && !report->status; file++) {
        gp_report_one_rank(report, (size_t)(file - report->run.files), visit, argument);
        gp_gauge_set(bytes += file->header.file_bytes);
    }
    gp_gauge_end();
}

gp_topo_t *gp_source_machine(gp_source_t *source)
{
    gp_key_t key = gp_key(source->file->header.machine, 0);
    gp_topo_t *topo = gp_map_get(&source->report->machines, key);
    const char *xml = gp_facts_text(&source->facts, GP_FACT_MACHINE, 0);
    if (topo || !*xml || source->report->status)
        return topo;
    if (gp_topo_parse(source->file->path, xml, strlen(xml), &topo) != GPUPATH_OK) {
        gp_log("the machine of rank %d cannot be read: %s", source->rank, gp_cause());
        return NULL;
    }
    gp_map_put(&source->report->machines, key, topo);
    return topo;
}

gp_rank_t gp_source_rank(gp_source_t *source)
{
    return (gp_rank_t){.header = &source->file->header,
                       .facts = &source->facts,
                       .topo = gp_source_machine(source)};
}

static const char *name_of(gp_source_t *source, gp_fact_kind_t kind, uint64_t key)
{
    const char *name = gp_map_get(&source->names, gp_key(kind, key));
    const gp_fact_t *fact = name ? NULL : gp_facts_find(&source->facts, kind, key);
    if (fact) {
        name = kind == GP_FACT_SITE ? gp_places_name(&source->report->places, fact)
                                    : gp_report_keep(source->report, fact->text);
        gp_map_put(&source->names, gp_key(kind, key), (void *)name);
    }
    return name ? name : "";
}

const char *gp_source_place(gp_source_t *source, unsigned site)
{
    return name_of(source, GP_FACT_SITE, site);
}

const char *gp_source_region(gp_source_t *source, unsigned site)
{
    const gp_fact_t *fact = gp_facts_find(&source->facts, GP_FACT_SITE, site);
    return name_of(source, GP_FACT_REGION, fact ? fact->b >> 8 : 0);
}

const char *gp_source_comm_name(gp_source_t *source, uint64_t comm)
{
    return name_of(source, GP_FACT_COMM, comm);
}

const char *gp_source_evidence(gp_source_t *source, unsigned evidence)
{
    const char *joined = gp_join_evidence(source->report->join, evidence);
    return joined ? joined : name_of(source, GP_FACT_EVIDENCE, evidence);
}

const char *gp_source_nic(gp_source_t *source, gp_link_t link)
{
    return link.class_ == GP_LINK_NIC ? name_of(source, GP_FACT_NIC, link.number) : "";
}

bool gp_source_is_near(const gp_source_t *source, const gp_receipt_t *receipt)
{
    const gp_file_t *other = gp_report_file(source->report, receipt->peer);
    return other ? other->header.machine == source->file->header.machine
                 : gp_receipt_is_local(receipt);
}

typedef struct relay {
    gp_source_t *source;
    gp_receipt_visit_t *visit;
    void *argument;
    unsigned count;
    gp_map_t totals;
    gp_map_t sequences; /* for joining */
} relay_t;

static gp_receipt_t joined(relay_t *relay, const gp_receipt_t *receipt)
{
    gp_source_t *source = relay->source;
    gp_receipt_t whole = *receipt;
    bool near = gp_source_is_near(source, receipt);
    gp_join_apply(source->report->join, source->rank, gp_sequence_of(&relay->sequences, receipt),
                  (gp_join_place_t){!near, near ? gp_source_machine(source) : NULL}, &whole);
    return whole;
}

static void pass_on(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    enum { AT_A_TIME = 1 << 14 };
    relay_t *relay = argument;
    (void)file;
    if (++relay->count % AT_A_TIME == 0)
        gp_gauge_add(AT_A_TIME * sizeof *receipt);
    relay->visit(relay->source, receipt, relay->argument);
}

/* In a report, a collective has no tag. */
static void pass_on_transfer(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    relay_t *relay = argument;
    gp_receipt_t whole = relay->source->report->joins ? joined(relay, receipt) : *receipt;
    if (whole.op == GP_OP_COLLECTIVE)
        whole.tag = -1;
    if (!(whole.flags & GP_FLAG_UNLISTED))
        pass_on(file, &whole, relay);
}

static void add_to_totals(gp_map_t *totals, const gp_receipt_t *more, uint64_t count)
{
    gp_key_t key = gp_total_key(gp_total_kind(more));
    gp_receipt_t *total = gp_map_get(totals, key);
    if (total) {
        gp_total_add(total, more, count);
        return;
    }
    *(total = gp_alloc(sizeof *total)) = gp_total_of(more);
    total->count = count;
    gp_map_put(totals, key, total);
}

static void keep_total(const gp_file_t *file, const gp_receipt_t *total, void *relay)
{
    (void)file;
    add_to_totals(&((relay_t *)relay)->totals, total, total->count);
}

/* A running job's totals may lag behind its single receipts. */
static void move_to_joined_total(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    relay_t *relay = argument;
    gp_receipt_t whole = joined(relay, receipt);
    gp_receipt_t *was = gp_map_get(&relay->totals, gp_total_key(gp_total_kind(receipt)));
    (void)file;
    if (!gp_receipt_delivered(receipt) || !was || !was->count)
        return;
    gp_total_subtract(was, receipt);
    add_to_totals(&relay->totals, &whole, 1);
}

static void hand_over(relay_t *relay)
{
    size_t cursor = 0;
    for (const gp_receipt_t *total; (total = gp_map_next(&relay->totals, &cursor));)
        if (total->count)
            relay->visit(relay->source, total, relay->argument);
    gp_map_clear(&relay->totals, free);
}

static void read_blocks(relay_t *relay, gp_block_type_t type, gp_visit_t *visit)
{
    gp_report_t *report = relay->source->report;
    gpupath_status_t status =
        report->status ? report->status : gp_file_read(relay->source->file, type, visit, relay);
    report->status = report->status ? report->status : status;
}

/* Joined totals are the saved ones, with each single receipt moved to where its join puts it. Those
 * past the receipt limit keep their own side's view. */
void gp_source_read(gp_source_t *source, gp_block_type_t type, gp_receipt_visit_t *visit,
                    void *argument)
{
    relay_t relay = {.source = source, .visit = visit, .argument = argument};
    gp_report_t *report = source->report;
    if (report->joins && !report->join)
        report->join = gp_join_open(&report->run, &report->status);
    if (report->joins && type == GP_BLOCK_TOTALS) {
        read_blocks(&relay, type, keep_total);
        read_blocks(&relay, GP_BLOCK_TRANSFERS, move_to_joined_total);
        hand_over(&relay);
    } else {
        read_blocks(&relay, type, type == GP_BLOCK_TRANSFERS ? pass_on_transfer : pass_on);
    }
    gp_map_clear(&relay.sequences, NULL);
}

void gp_source_read_raw(gp_source_t *source, gp_block_type_t type, gp_receipt_visit_t *visit,
                        void *argument)
{
    read_blocks(&(relay_t){.source = source, .visit = visit, .argument = argument}, type, pass_on);
}

void gp_source_stays(gp_source_t *source, gp_block_type_t type, gp_stay_visit_t *visit,
                     void *argument)
{
    if (!source->report->status)
        source->report->status = gp_file_stays(source->file, type, visit, argument);
}

static void select_total(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    const relay_t *relay = argument;
    if (gp_filter_has_total(&source->report->filter, total))
        relay->visit(source, total, relay->argument);
}

static void add_single(gp_source_t *source, const gp_receipt_t *receipt, void *argument)
{
    enum { MOST_HELD = 1 << 16 };
    relay_t *relay = argument;
    if (receipt->state == GP_STATE_PENDING ||
        !gp_filter_has_transfer(&source->report->filter, receipt))
        return;
    if (relay->totals.count == MOST_HELD)
        hand_over(relay);
    add_to_totals(&relay->totals, receipt, 1);
}

void gp_source_totals(gp_source_t *source, gp_receipt_visit_t *visit, void *argument)
{
    relay_t relay = {.source = source, .visit = visit, .argument = argument};
    if (gp_filter_needs_singles(&source->report->filter))
        gp_source_read(source, GP_BLOCK_TRANSFERS, add_single, &relay);
    else
        gp_source_read(source, GP_BLOCK_TOTALS, select_total, &relay);
    hand_over(&relay);
}

bool gp_source_selects(const gp_source_t *source, const gp_receipt_t *receipt)
{
    const gp_filter_t *filter = &source->report->filter;
    return gp_filter_has_rank(filter, source->rank) && gp_filter_has_peer(filter, receipt->peer);
}

/* The receiver knows the whole path. Its sender speaks only where it left no file. */
bool gp_source_speaks_in_run(const gp_source_t *source, const gp_receipt_t *total)
{
    return total->op != GP_OP_SEND || !gp_report_file(source->report, total->peer);
}

bool gp_source_speaks_for(const gp_source_t *source, const gp_receipt_t *total)
{
    const gp_filter_t *filter = &source->report->filter;
    if (!gp_source_speaks_in_run(source, total))
        return false;
    return gp_source_selects(source, total) ||
           (total->peer >= 0 && gp_filter_has_rank(filter, total->peer) &&
            gp_filter_has_peer(filter, source->rank));
}
