/* report --perfetto: Chrome's trace events. A rank is a process, and a transfer is a slice. */
#include "report/clocks.h"
#include "report/forms/forms.h"
#include "report/gauge.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct trace {
    uint64_t *shifts;
    uint64_t end_ns; /* of the run, up to which a pending transfer is drawn */
    bool begun;
    /* Slices on one thread may not overlap, so a rank has as many as it needs. */
    uint64_t *free_from;
    size_t lanes, next_lane;
} trace_t;

static void begin_event(trace_t *trace, const char *phase, int rank, size_t lane)
{
    printf("%s\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%zu", trace->begun ? "," : "", phase, rank + 1,
           lane + 1);
    trace->begun = true;
}

static void print_member(const char *key, gp_value_t value)
{
    printf(",\"%s\":", key);
    gp_value_print_json(value);
}

static void print_time(const char *key, uint64_t ns)
{
    print_member(key, (gp_value_t){GP_THOUSANDTHS, .integer = ns});
}

static void print_name(trace_t *trace, const char *what, int rank, size_t lane, const char *name)
{
    begin_event(trace, "M", rank, lane);
    printf(",\"name\":\"%s\",\"args\":{\"name\":", what);
    gp_value_print_json((gp_value_t){GP_TEXT, .text = name});
    fputs("}}", stdout);
}

/* The first few are tried, and then one more in turn, so that thousands at once stay quick. */
static size_t take_lane(trace_t *trace, int rank, uint64_t start, uint64_t end)
{
    enum { FIRST_FEW = 32 };
    size_t lane = 0;
    while (lane < gp_min(trace->lanes, FIRST_FEW) && trace->free_from[lane] > start)
        lane++;
    if (lane == FIRST_FEW && trace->lanes > FIRST_FEW) {
        lane += trace->next_lane++ % (trace->lanes - FIRST_FEW);
        lane = trace->free_from[lane] > start ? trace->lanes : lane;
    }
    if (lane == trace->lanes) {
        trace->free_from = gp_grow(trace->free_from, trace->lanes++, sizeof *trace->free_from);
        print_name(trace, "thread_name", rank, lane, "transfers");
    }
    trace->free_from[lane] = end + 1;
    return lane;
}

static void print_slice(const gp_entry_t *entry, void *argument)
{
    static const gp_field_t fields[] = {GP_FIELD_op,          GP_FIELD_peer,    GP_FIELD_comm,
                                        GP_FIELD_comm_name,   GP_FIELD_tag,     GP_FIELD_seq,
                                        GP_FIELD_bytes,       GP_FIELD_state,   GP_FIELD_link,
                                        GP_FIELD_reason_code, GP_FIELD_wait_us, GP_FIELD_move_us,
                                        GP_FIELD_gb_per_s,    GP_FIELD_delay,   GP_FIELD_delay_us,
                                        GP_FIELD_site,        GP_FIELD_region};
    trace_t *trace = argument;
    const gp_receipt_t *r = entry->receipt;
    const gp_source_t *source = entry->source;
    uint64_t shift = trace->shifts[source->file - source->report->run.files];
    uint64_t start = r->start_ns + shift;
    uint64_t end =
        gp_max(r->state == GP_STATE_PENDING ? trace->end_ns : gp_receipt_end(r) + shift, start + 2);
    size_t lane = take_lane(trace, source->rank, start, end);
    const char *how = gp_receipt_delivered(r) ? gp_path_name(r->path) : gp_state_name(r->state);
    begin_event(trace, "X", source->rank, lane);
    printf(",\"name\":\"%s %s\",\"cat\":\"%s\"",
           gp_call_name(r->call) ? gp_call_name(r->call) : "?", how ? how : "?", how ? how : "?");
    print_time("ts", start);
    print_time("dur", end - start);
    fputs(",\"args\":{", stdout);
    gp_entry_print_json(entry, fields, GP_COUNT(fields));
    fputs("}}", stdout);

    uint64_t id = gp_receipt_delivered(r) ? gp_message_id(entry) : 0;
    if (!id)
        return;
    bool sending = r->op == GP_OP_SEND;
    begin_event(trace, sending ? "s" : "f", source->rank, lane);
    print_time("ts", sending ? start : end - 1);
    printf(",\"name\":\"message\",\"cat\":\"message\",\"id\":\"0x%" PRIx64 "\"%s}", id,
           sending ? "" : ",\"bp\":\"e\"");
}

static void print_rank(gp_source_t *source, void *argument)
{
    trace_t *trace = argument;
    char name[128];
    if (!gp_filter_has_rank(&source->report->filter, source->rank))
        return;
    snprintf(name, sizeof name, "rank %d on %s%s", source->rank, source->file->header.host,
             source->report->simulated ? " (simulated)" : "");
    print_name(trace, "process_name", source->rank, 0, name);
    trace->lanes = 0;
    gp_source_entries(source, true, print_slice, trace);
}

void gp_report_perfetto(gp_report_t *report)
{
    trace_t trace = {.shifts = gp_clocks_by_start(report)};
    gp_clocks_by_messages(report, trace.shifts);
    for (size_t i = 0; i < report->run.count; i++)
        trace.end_ns =
            gp_max(trace.end_ns, report->run.files[i].header.active_ns + trace.shifts[i]);
    json_t *about = gp_report_describe(report);
    gp_report_print_warnings(report, stderr, "gpupath: ");
    fputs("{\"displayTimeUnit\":\"ns\",\"otherData\":", stdout);
    json_dumpf(about, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fputs(",\"traceEvents\":[", stdout);
    gp_report_each_rank(report, gp_gauge_beside_output("writing the trace"), print_rank, &trace);
    puts("\n]}");
    json_decref(about);
    free(trace.free_from);
    free(trace.shifts);
}
