#include "report/pairs.h"

#include "base/clock.h"
#include "base/hash.h"
#include "plan/reason.h"
#include "report/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const gp_column_t gp_pair_columns[] = {
    {.key = "from"},    {.key = "to"},       {.key = "messages"},  {.key = "in_collective"},
    {.key = "call"},    {.key = "calls"},    {.key = "size_from"}, {.key = "bytes"},
    {.key = "path"},    {.key = "link"},     {.key = "nic"},       {.key = "move_us"},
    {.key = "wait_us"}, {.key = "gb_per_s"}, {.key = "timing"},    {.key = "reason_code"},
    {.key = "reason"},  {.key = "fallback"}, {.key = "fix"},       {0}};

typedef struct gathering {
    gp_pairs_t pairs;
    gp_map_t of_rank, of_job; /* to one more than a row's index */
} gathering_t;

static gp_receipt_t sum_of(const gp_pair_t *row)
{
    return (gp_receipt_t){.bytes = row->bytes,
                          .move_ns = row->move_ns,
                          .reason = row->kind.reason,
                          .error = row->kind.error,
                          .flags = row->kind.flags};
}

static gp_pair_t *row_for(gathering_t *g, gp_source_t *source, const gp_receipt_t *t)
{
    gp_pair_t row = {.from = t->op == GP_OP_COLLECTIVE ? GP_ALL_RANKS
                             : t->op == GP_OP_SEND     ? source->rank
                                                       : t->peer,
                     .to = t->op == GP_OP_COLLECTIVE ? t->call
                           : t->op == GP_OP_SEND     ? t->peer
                                                     : source->rank,
                     .kind = {t->path, t->reason, g->pairs.by_size ? t->size_class : 0, t->mover,
                              t->link, t->flags, t->error}};
    gp_map_t *known = t->op == GP_OP_COLLECTIVE ? &g->of_job : &g->of_rank;
    gp_key_t key = {.a = (uint64_t)(uint32_t)row.from << 32 | (uint32_t)row.to};
    memcpy(&key.b, &row.kind, sizeof key.b);
    key.b = gp_hash_pair(key.b, row.kind.error);
    uintptr_t number = (uintptr_t)gp_map_get(known, key);
    if (!number) {
        row.nic = gp_source_nic(source, t->link);
        g->pairs.rows = gp_grow(g->pairs.rows, g->pairs.count, sizeof row);
        g->pairs.rows[g->pairs.count] = row;
        g->pairs.of_ranks += row.from != GP_ALL_RANKS;
        number = ++g->pairs.count;
        gp_map_put(known, key, (void *)number); /* NOLINT(performance-no-int-to-ptr) */
    }
    return &g->pairs.rows[number - 1];
}

static void add_total(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    if (!gp_receipt_delivered(total) || !gp_source_speaks_for(source, total))
        return;
    gp_pair_t *row = row_for(argument, source, total);
    row->count += total->count;
    row->bytes += total->bytes;
    row->wait_ns += total->wait_ns;
    row->move_ns += total->move_ns;
    row->timing = gp_timing_with(row->timing, total);
}

static void add_rank(gp_source_t *source, void *argument)
{
    gathering_t *g = argument;
    gp_source_totals(source, add_total, g);
    gp_map_clear(&g->of_rank, NULL);
}

static int compare_rows(const void *left, const void *right)
{
    const gp_pair_t *a = left;
    const gp_pair_t *b = right;
    const int keys[][2] = {{a->from, b->from},
                           {a->to, b->to},
                           {b->kind.path, a->kind.path},
                           {a->kind.reason, b->kind.reason},
                           {a->kind.size_class, b->kind.size_class},
                           {a->kind.error, b->kind.error},
                           {a->kind.link.class_, b->kind.link.class_}};
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return memcmp(&a->kind, &b->kind, sizeof a->kind);
}

gp_pairs_t gp_pairs_read(gp_report_t *report, bool by_size)
{
    gathering_t g = {.pairs.by_size = by_size};
    gp_report_each_rank(report, "adding up pairs of ranks", add_rank, &g);
    gp_map_clear(&g.of_job, NULL);
    if (g.pairs.rows)
        qsort(g.pairs.rows, g.pairs.count, sizeof *g.pairs.rows, compare_rows);
    return g.pairs;
}

static gp_word_t rank_name(int rank)
{
    gp_word_t word = {"?"};
    if (rank >= 0)
        snprintf(word.text, sizeof word.text, "%d", rank);
    return word;
}

static void print_row(const gp_pair_t *row, bool by_size)
{
    const gp_receipt_t sum = sum_of(row);
    const char *path = gp_path_name(row->kind.path);
    gp_word_t link = gp_link_name(row->kind.link);
    const char *call = gp_call_name((unsigned)row->to);
    if (row->from == GP_ALL_RANKS)
        printf("%-29s", call ? call : "?");
    else
        printf("%4s %4s", rank_name(row->from).text, rank_name(row->to).text);
    printf("  %-6s  %-8s", path ? path : "?", *link.text ? link.text : "?");
    if (by_size)
        printf(" %9s", gp_size_name(gp_size_from(row->kind.size_class)).text);
    printf(" %9" PRIu64 " %10s %10.3f", row->count, gp_size_name(row->bytes).text,
           (double)row->move_ns / GP_MILLISECOND);
    if (row->kind.mover == GP_MOVER_MPI)
        printf(" %10s", "-");
    else
        printf(" %10.3f", (double)row->wait_ns / GP_MILLISECOND);
    printf(" %9.2f%c %s%s%s%s%s\n", gp_report_rate(&sum),
           gp_timing_mark(gp_timing_name(row->timing)), gp_reason_info(sum.reason)->code,
           *row->nic ? ", " : "", row->nic,
           sum.flags & GP_FLAG_IN_COLLECTIVE ? ", in collectives"
           : sum.flags & GP_FLAG_PACKED      ? ", packed"
                                             : "",
           gp_report_is_fallback(&sum) ? " (fallback)" : "");
}

static void print_reasons(const gp_pairs_t *pairs)
{
    gp_map_t said = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        const gp_receipt_t sum = sum_of(&pairs->rows[i]);
        gp_key_t key =
            gp_key(sum.reason, (uint64_t)sum.error << 16 | (sum.flags & ~GP_FLAG_IN_COLLECTIVE));
        if (gp_map_get(&said, key))
            continue;
        gp_map_put(&said, key, &pairs->rows[i]);
        printf("%s: %s.\n", gp_reason_info(sum.reason)->code, gp_report_reason(&sum).text);
    }
    gp_map_clear(&said, NULL);
}

unsigned gp_pairs_print(const gp_pairs_t *pairs)
{
    unsigned timings = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        bool collective = i >= pairs->of_ranks;
        if (i == 0 || i == pairs->of_ranks)
            printf("%s%s  Path    Link    %s %9s      Bytes    Move ms    Wait ms      GB/s  Why\n",
                   i ? "\n" : "", collective ? "Collective, summed over ranks" : "From   To",
                   pairs->by_size ? " Size from" : "", collective ? "Calls" : "Messages");
        print_row(&pairs->rows[i], pairs->by_size);
        timings |= 1U << pairs->rows[i].timing;
    }
    puts(pairs->count ? "" : "No messages were delivered.");
    print_reasons(pairs);
    return timings;
}

json_t *gp_pair_describe(const gp_pair_t *row, bool by_size)
{
    const gp_receipt_t sum = sum_of(row);
    const gp_reason_info_t *info = gp_reason_info(sum.reason);
    json_t *object =
        row->from == GP_ALL_RANKS
            ? json_pack("{so sI}", "call", gp_json_text(gp_call_name((unsigned)row->to)), "calls",
                        (json_int_t)row->count)
            : json_pack("{so so sI sb}", "from", gp_json_index(row->from), "to",
                        gp_json_index(row->to), "messages", (json_int_t)row->count, "in_collective",
                        sum.flags & GP_FLAG_IN_COLLECTIVE);
    json_t *rest = json_pack(
        "{so so sI so sf so ss ss ss sb so so}", "path", gp_json_text(gp_path_name(row->kind.path)),
        "link", gp_json_text(gp_link_name(row->kind.link).text), "bytes", (json_int_t)row->bytes,
        "wait_us",
        row->kind.mover == GP_MOVER_MPI ? json_null() : json_real((double)row->wait_ns / 1e3),
        "move_us", (double)row->move_ns / 1e3, "gb_per_s", gp_json_rate(gp_report_rate(&sum)),
        "timing", gp_timing_name(row->timing), "reason_code", info->code, "reason",
        gp_report_reason(&sum).text, "fallback", gp_report_is_fallback(&sum), "fix",
        gp_json_text(info->fix), "nic", gp_json_text(row->nic));
    json_object_update(object, rest);
    json_decref(rest);
    if (by_size)
        json_object_set_new(object, "size_from",
                            json_integer((json_int_t)gp_size_from(row->kind.size_class)));
    return object;
}
