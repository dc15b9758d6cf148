/* Totals by pair of ranks and path, and of collectives by call and path. */
#include "base/clock.h"
#include "base/map.h"
#include "cli/report.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct row {
    int from, to;
    gp_receipt_t sum;
    gp_nic_name_t nic;                             /* of the rank whose receipts these are */
    uint64_t timings[GP_TIMING_INCLUDES_WAIT + 1]; /* messages timed in each way */
} row_t;

typedef struct table {
    const gp_run_t *run;
    bool by_size;
    gp_map_t rows_by_key;
    row_t **rows;
    size_t count;
    uint64_t truncated, failed;
} table_t;

static int compare_rank(const void *rank, const void *file)
{
    return *(const int *)rank - ((const gp_file_t *)file)->header.rank;
}

/* The receiver knows the whole path. Its sender speaks only where it left no file. */
static bool speaks_for_message(const gp_run_t *run, const gp_receipt_t *total)
{
    return total->op != GP_OP_SEND || total->peer < 0 ||
           !bsearch(&total->peer, run->files, run->count, sizeof *run->files, compare_rank);
}

static bool is_collective(const row_t *row)
{
    return row->sum.op == GP_OP_COLLECTIVE;
}

static bool is_fallback(const gp_receipt_t *sum)
{
    return gp_reason_info(sum->reason)->fallback || sum->flags & GP_FLAGS_OF_FALLBACK;
}

static row_t *row_for(table_t *table, int from, int to, const gp_receipt_t *total)
{
    gp_receipt_t sum = {.op = total->op == GP_OP_COLLECTIVE ? GP_OP_COLLECTIVE : GP_OP_RECV,
                        .call = total->call,
                        .path = total->path,
                        .link = total->link,
                        .reason = total->reason,
                        .detail = total->detail,
                        .flags = total->flags,
                        .size_class = table->by_size ? total->size_class : 0};
    const uint8_t kind[] = {sum.path,  sum.link.class_, sum.link.nvlinks,    sum.reason,
                            sum.flags, sum.size_class,  (uint8_t)sum.detail, sum.detail >> 8};
    gp_key_t key = {.a = (uint64_t)(uint32_t)from << 32 | (uint32_t)to};
    memcpy(&key.b, kind, sizeof key.b);
    row_t *row = gp_map_get(&table->rows_by_key, key);
    if (!row) {
        row = gp_alloc(sizeof *row);
        *row = (row_t){.from = from, .to = to, .sum = sum};
        gp_map_put(&table->rows_by_key, key, row);
    }
    return row;
}

static void add_total(const gp_file_t *file, const gp_receipt_t *total, void *argument)
{
    table_t *table = argument;
    if (total->state == GP_STATE_FAILED)
        table->failed += total->count;
    if (!gp_receipt_delivered(total) || !speaks_for_message(table->run, total))
        return;
    if (total->state == GP_STATE_TRUNCATED)
        table->truncated += total->count;
    int rank = file->header.rank;
    /* Collectives are summed over the ranks, under numbers that no rank has. */
    row_t *row = total->op == GP_OP_COLLECTIVE ? row_for(table, INT_MAX, total->call, total)
                 : total->op == GP_OP_SEND     ? row_for(table, rank, total->peer, total)
                                               : row_for(table, total->peer, rank, total);
    if (!row->sum.count)
        row->nic = gp_file_nic(file, total->link);
    row->sum.count += total->count;
    row->sum.bytes += total->bytes;
    row->sum.wait_ns += total->wait_ns;
    row->sum.move_ns += total->move_ns;
    row->timings[gp_min(total->timing, GP_TIMING_INCLUDES_WAIT)] += total->count;
}

static int compare_rows(const void *left, const void *right)
{
    const row_t *a = *(row_t *const *)left;
    const row_t *b = *(row_t *const *)right;
    const int keys[][2] = {{a->from, b->from},
                           {a->to, b->to},
                           {b->sum.path, a->sum.path},
                           {a->sum.reason, b->sum.reason},
                           {a->sum.size_class, b->sum.size_class}};
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return memcmp(&a->sum, &b->sum, sizeof a->sum);
}

/* The least exact way in which any of its messages was timed. A shared time sums exactly. */
static gp_timing_t timing_of(const row_t *row)
{
    return row->timings[GP_TIMING_INCLUDES_WAIT] ? GP_TIMING_INCLUDES_WAIT
           : row->timings[GP_TIMING_GPU_COPIES]  ? GP_TIMING_GPU_COPIES
                                                 : GP_TIMING_WHOLE;
}

static uint64_t least_bytes(const row_t *row)
{
    return row->sum.size_class ? UINT64_C(1) << ((row->sum.size_class - 1) & 63) : 0;
}

static gp_word_t rank_name(int rank)
{
    gp_word_t word = {"?"};
    if (rank >= 0)
        snprintf(word.text, sizeof word.text, "%d", rank);
    return word;
}

static void print_row(const row_t *row, bool by_size)
{
    static const char marks[] = {' ', '+', ' ', '*'};
    const gp_receipt_t *sum = &row->sum;
    const char *path = gp_path_name(sum->path);
    gp_word_t link = gp_link_name(sum->link);
    const char *call = gp_call_name(sum->call);
    if (is_collective(row))
        printf("%-29s", call ? call : "?");
    else
        printf("%4s %4s", rank_name(row->from).text, rank_name(row->to).text);
    printf("  %-6s  %-8s", path ? path : "?", *link.text ? link.text : "?");
    if (by_size)
        printf(" %9s", gp_size_name(least_bytes(row)).text);
    printf(" %9" PRIu64 " %10s %10.3f", sum->count, gp_size_name(sum->bytes).text,
           (double)sum->move_ns / GP_MILLISECOND);
    if (sum->path == GP_PATH_HOST)
        printf(" %10s", "-");
    else
        printf(" %10.3f", (double)sum->wait_ns / GP_MILLISECOND);
    printf(" %9.2f%c %s%s%s%s%s\n", gp_report_rate(sum), marks[timing_of(row)],
           gp_reason_info(sum->reason)->code, *row->nic.device ? ", " : "", row->nic.device,
           sum->flags & GP_FLAG_IN_COLLECTIVE ? ", in collectives"
           : sum->flags & GP_FLAG_PACKED      ? ", packed"
                                              : "",
           is_fallback(sum) ? " (fallback)" : "");
}

static void print_reasons(const table_t *table)
{
    gp_map_t said = {0};
    for (size_t i = 0; i < table->count; i++) {
        const gp_receipt_t *sum = &table->rows[i]->sum;
        gp_key_t key =
            gp_key(sum->reason, (uint64_t)sum->detail << 8 | (sum->flags & ~GP_FLAG_IN_COLLECTIVE));
        if (gp_map_get(&said, key))
            continue;
        gp_map_put(&said, key, table->rows[i]);
        const gp_reason_info_t *info = gp_reason_info(sum->reason);
        printf("%s: %s.\n", info->code, gp_report_reason(sum).text);
        if (info->fix)
            printf("    Fix: %s.\n", info->fix);
    }
    gp_map_clear(&said, NULL);
}

static void print_text(const table_t *table)
{
    bool used[GP_TIMING_INCLUDES_WAIT + 1] = {false};
    gp_report_print_heading(table->run);
    for (size_t i = 0; i < table->count; i++) {
        bool collective = is_collective(table->rows[i]);
        if (i == 0 || collective != is_collective(table->rows[i - 1]))
            printf("%s%s  Path    Link    %s %9s      Bytes    Move ms    Wait ms      GB/s  Why\n",
                   i ? "\n" : "", collective ? "Collective, summed over ranks" : "From   To",
                   table->by_size ? " Size from" : "", collective ? "Calls" : "Messages");
        print_row(table->rows[i], table->by_size);
        used[timing_of(table->rows[i])] = true;
    }
    puts(table->count ? "" : "No messages were delivered.");
    print_reasons(table);
    if (used[GP_TIMING_INCLUDES_WAIT])
        puts("* The time includes waiting for the other rank, so the path is faster than this.");
    if (used[GP_TIMING_GPU_COPIES])
        puts("+ Only the copies between host and GPU were timed; MPI's part counts as waiting.");
    if (table->truncated)
        printf("Truncated messages: %" PRIu64 ".\n", table->truncated);
    if (table->failed)
        printf("FAILED sends, receives and collectives: %" PRIu64 "; --transfers lists them.\n",
               table->failed);
}

static json_t *describe_row(const row_t *row, bool by_size)
{
    const gp_receipt_t *sum = &row->sum;
    const gp_reason_info_t *info = gp_reason_info(sum->reason);
    json_t *object = is_collective(row)
                         ? json_pack("{so sI}", "call", gp_json_text(gp_call_name(sum->call)),
                                     "calls", (json_int_t)sum->count)
                         : json_pack("{so so sI sb}", "from", gp_json_index(row->from), "to",
                                     gp_json_index(row->to), "messages", (json_int_t)sum->count,
                                     "in_collective", sum->flags & GP_FLAG_IN_COLLECTIVE);
    json_t *rest = json_pack(
        "{so so sI so sf so ss ss ss sb so}", "path", gp_json_text(gp_path_name(sum->path)), "link",
        gp_json_text(gp_link_name(sum->link).text), "bytes", (json_int_t)sum->bytes, "wait_us",
        sum->path == GP_PATH_HOST ? json_null() : json_real((double)sum->wait_ns / 1e3), "move_us",
        (double)sum->move_ns / 1e3, "gb_per_s", gp_json_rate(gp_report_rate(sum)), "timing",
        gp_timing_name(timing_of(row)), "reason_code", info->code, "reason",
        gp_report_reason(sum).text, "fallback", is_fallback(sum), "fix", gp_json_text(info->fix));
    json_object_update(object, rest);
    json_decref(rest);
    json_object_set_new(object, "nic", gp_json_text(row->nic.device));
    if (by_size)
        json_object_set_new(object, "size_from", json_integer((json_int_t)least_bytes(row)));
    return object;
}

static json_t *describe_table(const table_t *table)
{
    const gp_run_t *run = table->run;
    json_t *pairs = json_array();
    json_t *collectives = json_array();
    uint64_t dropped = 0;
    for (size_t i = 0; i < table->count; i++)
        json_array_append_new(is_collective(table->rows[i]) ? collectives : pairs,
                              describe_row(table->rows[i], table->by_size));
    for (size_t i = 0; i < run->count; i++)
        dropped += run->files[i].header.dropped;
    return json_pack("{si ss si sb sI sI sI so so so}", "schema", GP_SCHEMA, "run",
                     run->files[0].header.run, "ranks", run->files[0].header.ranks, "simulated",
                     gp_report_simulated(run), "dropped", (json_int_t)dropped, "truncated",
                     (json_int_t)table->truncated, "failed", (json_int_t)table->failed, "warnings",
                     gp_report_warnings(run), "pairs", pairs, "collectives", collectives);
}

gpupath_status_t gp_report_totals(const gp_run_t *run, bool by_size, json_t **totals)
{
    table_t table = {.run = run, .by_size = by_size};
    gpupath_status_t status = GPUPATH_OK;
    for (size_t i = 0; i < run->count && status == GPUPATH_OK; i++)
        status = gp_file_read(&run->files[i], GP_BLOCK_TOTALS, add_total, &table);
    if (status == GPUPATH_OK) {
        size_t cursor = 0;
        table.rows = gp_alloc(table.rows_by_key.count * sizeof(row_t *));
        for (row_t *row; (row = gp_map_next(&table.rows_by_key, &cursor));)
            table.rows[table.count++] = row;
        qsort(table.rows, table.count, sizeof(row_t *), compare_rows);
        if (totals)
            *totals = describe_table(&table);
        else
            print_text(&table);
    }
    free(table.rows);
    gp_map_clear(&table.rows_by_key, free);
    return status;
}

gpupath_status_t gp_report_pairs(const gp_run_t *run, bool by_size, bool json)
{
    json_t *totals = NULL;
    gpupath_status_t status = gp_report_totals(run, by_size, json ? &totals : NULL);
    if (totals)
        gp_json_print(totals, false);
    return status;
}
