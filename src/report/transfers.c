#include "report/transfers.h"

#include "plan/reason.h"
#include "report/join.h"

#include <string.h>

static const struct {
    const char *key;
    bool numeric;
} about[] = {
#define ABOUT(key, numeric) {#key, numeric},
    GP_FIELDS(ABOUT)};

const char *gp_field_key(gp_field_t field)
{
    return about[field].key;
}

bool gp_field_is_numeric(gp_field_t field)
{
    return about[field].numeric;
}

static gp_value_t text(const char *words)
{
    return (gp_value_t){words && *words ? GP_TEXT : GP_NULL, .text = words};
}

static gp_value_t word(const gp_entry_t *entry, gp_word_t made)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every entry has room */
    return text(memcpy(entry->room->text, made.text, sizeof made.text));
}

static gp_value_t natural(long long number)
{
    return (gp_value_t){number < 0 ? GP_NULL : GP_INTEGER, .integer = (uint64_t)number};
}

static gp_value_t microseconds(uint64_t ns, bool known)
{
    return (gp_value_t){known ? GP_THOUSANDTHS : GP_NULL, .integer = ns};
}

static gp_value_t gpu(const gp_entry_t *entry, unsigned number)
{
    snprintf(entry->room->text, sizeof entry->room->text, "GPU%u", number);
    return text(number == GP_NO_GPU ? NULL : entry->room->text);
}

static gp_value_t of_plan(const gp_entry_t *entry, gp_field_t field)
{
    const gp_receipt_t *r = entry->receipt;
    if (r->reason == GP_REASON_NONE || r->state == GP_STATE_PENDING || r->flags & GP_FLAG_UNPOSTED)
        return text(NULL);
    if (field == GP_FIELD_reason)
        *entry->room = gp_report_reason(r);
    if (field == GP_FIELD_fallback)
        return (gp_value_t){GP_BOOLEAN, .integer = gp_report_is_fallback(r)};
    return field == GP_FIELD_path        ? text(gp_path_name(r->path))
           : field == GP_FIELD_evidence  ? text(gp_source_evidence(entry->source, r->evidence))
           : field == GP_FIELD_algorithm ? text(gp_algorithm_name(r->algorithm))
           : field == GP_FIELD_mover     ? text(gp_mover_name(r->mover))
           : field == GP_FIELD_link      ? word(entry, gp_link_name(r->link))
           : field == GP_FIELD_nic       ? text(gp_source_nic(entry->source, r->link))
           : field == GP_FIELD_reason    ? text(entry->room->text)
                                         : text(gp_reason_info(r->reason)->code);
}

gp_value_t gp_entry_value(const gp_entry_t *entry, gp_field_t field)
{
    const gp_receipt_t *r = entry->receipt;
    bool ran = gp_receipt_delivered(r);
    switch (field) {
    case GP_FIELD_schema:
        return natural(GP_SCHEMA);
    case GP_FIELD_rank:
        return natural(entry->source->rank);
    case GP_FIELD_peer:
        return natural(r->peer);
    case GP_FIELD_op:
        return text(gp_op_name(r->op));
    case GP_FIELD_call:
        return text(gp_call_name(r->call));
    case GP_FIELD_comm:
        return word(entry, gp_comm_word(r->comm));
    case GP_FIELD_tag:
        return natural(r->tag);
    case GP_FIELD_seq:
        return natural(entry->sequence);
    case GP_FIELD_state:
        return text(gp_state_name(r->state));
    case GP_FIELD_bytes:
        return (gp_value_t){GP_INTEGER, .integer = r->bytes};
    case GP_FIELD_memory:
        return text(gp_memory_name(r->memory));
    case GP_FIELD_peer_memory:
        return text(gp_memory_name(r->peer_memory));
    case GP_FIELD_gpu:
        return gpu(entry, r->gpu);
    case GP_FIELD_peer_gpu:
        return gpu(entry, r->peer_gpu);
    case GP_FIELD_packing:
        return text(r->flags & GP_FLAG_PIECEMEAL ? "by_block"
                    : r->flags & GP_FLAG_PACKED  ? "kernel"
                                                 : NULL);
    case GP_FIELD_cuda_error:
        return natural(r->error ? r->error : -1);
    case GP_FIELD_start_us:
        return microseconds(r->start_ns, true);
    case GP_FIELD_wait_us:
        return microseconds(r->wait_ns, ran && r->mover != GP_MOVER_MPI);
    case GP_FIELD_move_us:
        return microseconds(r->move_ns, ran);
    case GP_FIELD_gb_per_s:
        return (gp_value_t){ran && gp_report_rate(r) > 0 ? GP_REAL : GP_NULL,
                            .real = gp_report_rate(r)};
    case GP_FIELD_timing:
        return text(ran ? gp_timing_name(r->timing) : NULL);
    case GP_FIELD_delay:
        return text(gp_delay_name(r->delay));
    case GP_FIELD_delay_us:
        return microseconds(r->delay_ns, r->delay);
    case GP_FIELD_site:
        return text(gp_source_place(entry->source, r->site));
    case GP_FIELD_region:
        return text(gp_source_region(entry->source, r->site));
    case GP_FIELD_comm_name:
        return text(gp_source_comm_name(entry->source, r->comm));
    case GP_FIELD_host:
        return text(entry->source->file->header.host);
    case GP_FIELD_simulated:
        return (gp_value_t){GP_BOOLEAN, .integer = entry->source->report->simulated};
    default:
        return of_plan(entry, field);
    }
}

void gp_entry_print_json(const gp_entry_t *entry, const gp_field_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputs_unlocked(i ? ",\"" : "\"", stdout);
        fputs_unlocked(about[fields[i]].key, stdout);
        fputs_unlocked("\":", stdout);
        gp_value_print_json(gp_entry_value(entry, fields[i]));
    }
}

typedef struct listing {
    gp_entry_visit_t *visit;
    void *argument;
    bool counting;
    gp_map_t counts; /* of this rank's messages so far, by envelope and direction */
} listing_t;

static void list_receipt(gp_source_t *source, const gp_receipt_t *receipt, void *argument)
{
    listing_t *listing = argument;
    gp_sentence_t room;
    gp_entry_t entry = {source, receipt,
                        listing->counting ? gp_sequence_of(&listing->counts, receipt) : -1, &room};
    if (gp_source_selects(source, receipt) &&
        gp_filter_has_transfer(&source->report->filter, receipt))
        listing->visit(&entry, listing->argument);
}

void gp_source_entries(gp_source_t *source, bool counting, gp_entry_visit_t *visit, void *argument)
{
    listing_t listing = {.visit = visit, .argument = argument, .counting = counting};
    if (gp_filter_has_rank(&source->report->filter, source->rank))
        gp_source_read(source, GP_BLOCK_TRANSFERS, list_receipt, &listing);
    gp_map_clear(&listing.counts, NULL);
}

static void list_rank(gp_source_t *source, void *argument)
{
    const listing_t *listing = argument;
    gp_source_entries(source, listing->counting, listing->visit, listing->argument);
}

void gp_report_entries(gp_report_t *report, const char *doing, bool counting,
                       gp_entry_visit_t *visit, void *argument)
{
    listing_t listing = {.visit = visit, .argument = argument, .counting = counting};
    gp_report_each_rank(report, doing, list_rank, &listing);
}
