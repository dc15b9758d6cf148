#include "report/waiting/stays.h"

#include "findings/mpi_time.h"

typedef struct reading {
    gp_stay_visit_t *visit;
    void *argument;
    bool reading_slots, has_open_call;
} reading_t;

static void add_total(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    const reading_t *reading = argument;
    const gp_stay_t own = gp_stays_of_total(total);
    (void)source;
    if (own.ns)
        reading->visit(&own, reading->argument);
}

/* The call that a thread was in when its rank was last seen. Its slot shows that, unless it is a
 * send or receive that times itself. */
static void add_open_call(gp_source_t *source, const gp_receipt_t *r, void *argument)
{
    reading_t *reading = argument;
    const uint64_t now = gp_file_length_ns(source->file);
    const bool is_open = reading->reading_slots
                             ? r->flags & GP_FLAG_OF_THREAD
                             : !reading->has_open_call && r->awaited == GP_AWAITED_SURELY;
    if (r->state != GP_STATE_PENDING || !is_open)
        return;
    reading->visit(&(gp_stay_t){.count = 1,
                                .ns = now - gp_min(now, r->start_ns),
                                .site = r->site,
                                .thread = r->thread,
                                .call = r->call},
                   reading->argument);
    reading->has_open_call = true;
}

void gp_source_stay_totals(gp_source_t *source, gp_stay_visit_t *visit, void *argument)
{
    reading_t reading = {.visit = visit, .argument = argument, .reading_slots = true};
    gp_source_stays(source, GP_BLOCK_STAY_TOTALS, visit, argument);
    gp_source_read_raw(source, GP_BLOCK_TOTALS, add_total, &reading);
    if ((source->file->header.flags & (GP_FILE_HAS_STAYS | GP_FILE_FINISHED)) != GP_FILE_HAS_STAYS)
        return;
    gp_source_read_raw(source, GP_BLOCK_PENDING, add_open_call, &reading);
    reading.reading_slots = false;
    gp_source_read_raw(source, GP_BLOCK_PENDING, add_open_call, &reading);
    gp_source_read_raw(source, GP_BLOCK_TRANSFERS, add_open_call, &reading);
}
