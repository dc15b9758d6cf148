#include "report/pending.h"

#include "base/hash.h"
#include "report/words.h"

#include <stdlib.h>

enum { MOST_HELD = 200000, MOST_LISTED = 10000, ANY = -1, ANY_ENVELOPE = -2 };

const gp_column_t gp_pending_columns[] = {{"rank", "Rank", GP_SHOW_COUNT},
                                          {"call", "Call", GP_SHOW_TEXT},
                                          {.key = "op"},
                                          {"peer", "Peer", GP_SHOW_COUNT},
                                          {"comm", "Comm", GP_SHOW_TEXT},
                                          {"comm_name", "Name", GP_SHOW_TEXT},
                                          {"tag", "Tag", GP_SHOW_COUNT},
                                          {"bytes", "Bytes", GP_SHOW_SIZE},
                                          {"start_us", "Posted at", GP_SHOW_TIME},
                                          {"site", "Call site", GP_SHOW_TEXT},
                                          {"blocked", "Blocked", GP_SHOW_TEXT},
                                          {.key = "waits_for"},
                                          {"why", "Why", GP_SHOW_TEXT},
                                          {"thread", "Thread", GP_SHOW_COUNT},
                                          {0}};

typedef struct open {
    gp_receipt_t receipt;
    int rank;
    const char *site, *comm_name;
    bool selected, among_threads;
} open_t;

typedef struct census {
    gp_report_t *report;
    open_t *all;
    size_t count;
    uint64_t selected;
    bool overflowed;
    gp_map_t posted;  /* by rank, direction and envelope */
    gp_map_t blocked; /* by rank: what it is blocked on, if possible something that cannot end */
    gp_map_t free;    /* ranks with a thread that may yet go on */
    gp_map_t reached; /* by communicator and rank: one more than the last collective's number */
    gp_map_t absent;  /* by communicator, number and call: an int */
    /* Of the rank at hand. */
    int rank;
    size_t first, threads;
} census_t;

static gp_key_t key_of_rank(int rank)
{
    return gp_key((uint64_t)rank, 0);
}

static void note_collective(census_t *c, uint32_t comm, int number)
{
    int64_t *reached = gp_map_get(&c->reached, gp_key(comm, (uint64_t)c->rank));
    if (!reached)
        gp_map_put(&c->reached, gp_key(comm, (uint64_t)c->rank),
                   reached = gp_alloc(sizeof *reached));
    *reached = number < *reached ? *reached : number + INT64_C(1);
}

static void note_stay(const gp_stay_t *stay, void *census)
{
    if (stay->flags & GP_STAY_IS_COLLECTIVE)
        note_collective(census, stay->comm, stay->number);
}

static void keep(gp_source_t *source, const gp_receipt_t *r, census_t *c)
{
    bool selected = gp_source_selects(source, r) && gp_filter_has_transfer(&c->report->filter, r);
    c->selected += selected;
    if (c->count >= MOST_HELD && r->awaited != GP_AWAITED_SURELY) {
        c->overflowed = true;
        return;
    }
    c->all = gp_grow(c->all, c->count, sizeof *c->all);
    c->all[c->count++] = (open_t){*r,
                                  source->rank,
                                  gp_source_place(source, r->site),
                                  gp_source_comm_name(source, r->comm),
                                  selected,
                                  false};
}

static void look_at_transfer(gp_source_t *source, const gp_receipt_t *r, void *census)
{
    if (r->op == GP_OP_COLLECTIVE || r->comm > GP_COMM_PRIVATE)
        note_collective(census, gp_comm_brief(r->comm), r->op == GP_OP_COLLECTIVE ? r->tag : -1);
    if (r->state == GP_STATE_PENDING && !(r->flags & GP_FLAG_OF_THREAD))
        keep(source, r, census);
}

/* A wait for MPI's own request does not mark its collective. */
static bool await_collectives(census_t *c, uint16_t thread)
{
    open_t *last = NULL;
    size_t count = 0;
    for (size_t i = c->first; i < c->count; i++) {
        if (c->all[i].receipt.op != GP_OP_COLLECTIVE || c->all[i].receipt.thread != thread)
            continue;
        (last = &c->all[i])->receipt.awaited = GP_AWAITED_AMONG_OTHERS;
        count++;
    }
    if (count == 1)
        last->receipt.awaited = GP_AWAITED_SURELY;
    return count;
}

/* A thread's call is listed unless the transfers that it waits for speak for it. */
static void look_at_thread(gp_source_t *source, const gp_receipt_t *slot, void *argument)
{
    census_t *c = argument;
    if (!(slot->flags & GP_FLAG_OF_THREAD))
        return;
    c->threads++;
    if (slot->state != GP_STATE_PENDING) {
        gp_map_put(&c->free, key_of_rank(source->rank), c);
        return;
    }
    for (size_t i = c->first; i < c->count; i++)
        if (c->all[i].receipt.awaited && c->all[i].receipt.thread == slot->thread)
            return;
    if (!gp_call_completes(slot->call) || gp_call_polls(slot->call) ||
        !await_collectives(c, slot->thread))
        keep(source, slot, c);
}

static bool may_have_some(const gp_file_t *file)
{
    return file->header.version == 1 ||
           (file->header.flags & (GP_FILE_FINISHED | GP_FILE_LEFT_PENDING)) != GP_FILE_FINISHED;
}

static void add_rank(gp_source_t *source, void *argument)
{
    census_t *c = argument;
    c->rank = source->rank;
    c->first = c->count;
    c->threads = 0;
    gp_source_read_raw(source, GP_BLOCK_TRANSFERS, look_at_transfer, c);
    gp_source_read_raw(source, GP_BLOCK_PENDING, look_at_transfer, c);
    look_at_transfer(source, &source->file->header.probe, c);
    gp_source_stays(source, GP_BLOCK_STAYS, note_stay, c);
    gp_source_read_raw(source, GP_BLOCK_PENDING, look_at_thread, c);
    for (size_t i = c->first; i < c->count; i++)
        c->all[i].among_threads = c->threads > 1;
}

static gp_key_t key_of(int rank, unsigned op, int peer, uint64_t comm, int tag)
{
    return gp_key((uint64_t)(uint32_t)rank << 32 | (uint32_t)peer,
                  gp_hash_pair(comm, (uint64_t)op << 32 | (uint32_t)tag));
}

static void index_one(census_t *c, open_t *open)
{
    const gp_receipt_t *r = &open->receipt;
    if (r->op == GP_OP_CALL)
        return;
    gp_map_put(&c->posted, key_of(open->rank, r->op, r->peer, r->comm, r->tag), open);
    if (r->op == GP_OP_SEND)
        gp_map_put(&c->posted, key_of(open->rank, r->op, r->peer, r->comm, ANY), open);
    gp_map_put(&c->posted, key_of(open->rank, r->op, r->peer, 0, ANY_ENVELOPE), open);
}

static bool has_counterpart(const census_t *c, const open_t *open)
{
    const gp_receipt_t *r = &open->receipt;
    bool sending = r->op == GP_OP_SEND;
    for (int wild = 0; wild < (sending ? 4 : 1); wild++)
        if (gp_map_get(&c->posted,
                       key_of(r->peer, sending ? GP_OP_RECV : GP_OP_SEND,
                              wild & 1 ? ANY : open->rank, r->comm, wild & 2 ? ANY : r->tag)))
            return true;
    return false;
}

static const open_t *blocker_of(const census_t *c, int rank)
{
    return gp_map_get(&c->blocked, key_of_rank(rank));
}

/* What that rank has in this collective's place on the communicator, if that is pending. */
static const open_t *twin_at(const census_t *c, int rank, const gp_receipt_t *collective)
{
    return gp_map_get(
        &c->posted, key_of(rank, GP_OP_COLLECTIVE, GP_NO_RANK, collective->comm, collective->tag));
}

/* A rank is known as a member by having used the communicator. One that is in another collective in
 * this one's place is preferred, and then one that is blocked. */
static int find_absent(const census_t *c, const gp_receipt_t *collective)
{
    int absent = GP_NO_RANK;
    for (size_t i = 0; i < c->report->run.count; i++) {
        const int rank = c->report->run.files[i].header.rank;
        const open_t *twin = twin_at(c, rank, collective);
        const int64_t *reached =
            gp_map_get(&c->reached, gp_key(gp_comm_brief(collective->comm), (uint64_t)rank));
        if (twin && twin->receipt.call != collective->call)
            return rank;
        if (twin || (reached ? collective->tag >= 0 && *reached > collective->tag
                             : collective->comm != GP_COMM_WORLD))
            continue;
        if (absent == GP_NO_RANK || (!blocker_of(c, absent) && blocker_of(c, rank)))
            absent = rank;
    }
    return absent;
}

static int absent_from(census_t *c, const gp_receipt_t *collective)
{
    const gp_key_t key =
        gp_key(collective->comm, (uint64_t)collective->call << 32 | (uint32_t)collective->tag);
    int *absent = gp_map_get(&c->absent, key);
    if (!absent) {
        gp_map_put(&c->absent, key, absent = gp_alloc(sizeof *absent));
        *absent = collective->comm == GP_COMM_FOREIGN || collective->comm == GP_COMM_SELF
                      ? GP_NO_RANK
                      : find_absent(c, collective);
    }
    return *absent;
}

static bool lacks_counterpart(const census_t *c, const open_t *open)
{
    return open->receipt.op <= GP_OP_RECV && open->receipt.peer >= 0 && !has_counterpart(c, open);
}

/* The rank that has yet to do its part, or GP_NO_RANK. */
static int awaited_rank(census_t *c, const open_t *open)
{
    const gp_receipt_t *r = &open->receipt;
    if (!r->awaited || c->overflowed)
        return GP_NO_RANK;
    if (r->op == GP_OP_COLLECTIVE)
        return absent_from(c, r);
    return lacks_counterpart(c, open) ? r->peer : GP_NO_RANK;
}

static const char *call_of(const open_t *open)
{
    return gp_call_name(open->receipt.call) ? gp_call_name(open->receipt.call) : "a call";
}

#define SAY(...) gp_text_append(why->text, sizeof why->text, __VA_ARGS__)

static void say_what_it_does(const census_t *c, int rank, gp_sentence_t *why)
{
    const gp_file_t *file = gp_report_file(c->report, rank);
    const open_t *blocker = blocker_of(c, rank);
    if (file->header.flags & (GP_FILE_FINALIZING | GP_FILE_FINISHED))
        SAY(", and has called MPI_Finalize");
    else if (!blocker)
        SAY(", and is blocked in no call that gpupath records");
    else
        SAY(", and %s blocked on %s%s%s", blocker->among_threads ? "has a thread" : "is",
            call_of(blocker), *blocker->site ? " at " : "", blocker->site);
}

static void explain(const census_t *c, const open_t *open, int awaited, gp_sentence_t *why)
{
    const gp_receipt_t *r = &open->receipt;
    bool sending = r->op == GP_OP_SEND;
    const open_t *twin = r->op == GP_OP_COLLECTIVE ? twin_at(c, awaited, r) : NULL;
    if (r->op == GP_OP_CALL) {
        SAY("it is not known for whom this call waits");
    } else if (twin) {
        SAY("rank %d is in a different collective: %s%s%s", awaited, call_of(twin),
            *twin->site ? " at " : "", twin->site);
    } else if (r->op != GP_OP_COLLECTIVE && r->peer >= 0 && has_counterpart(c, open)) {
        SAY("rank %d has posted its side too", r->peer);
    } else if (!r->awaited) {
        SAY("the program is not blocked on this one");
    } else if (awaited == GP_NO_RANK) {
        SAY(c->overflowed               ? "too many are pending to tell"
            : r->op == GP_OP_COLLECTIVE ? "it waits for the other members"
                                        : "it waits for any rank");
    } else if (!gp_report_file(c->report, awaited)) {
        SAY("rank %d left no receipts", awaited);
    } else if (r->op == GP_OP_COLLECTIVE) {
        SAY("rank %d is not known to be in it", awaited);
        say_what_it_does(c, awaited, why);
    } else {
        const open_t *near =
            gp_map_get(&c->posted, key_of(awaited, sending ? GP_OP_RECV : GP_OP_SEND, open->rank, 0,
                                          ANY_ENVELOPE));
        SAY("rank %d has posted no %s for it", awaited, sending ? "receive" : "send");
        if (near && near->receipt.comm != r->comm)
            SAY(" (one is on another communicator)");
        else if (near)
            SAY(" (one has tag %d)", near->receipt.tag);
        say_what_it_does(c, awaited, why);
    }
}

static json_t *describe(census_t *c, const open_t *open)
{
    const gp_receipt_t *r = &open->receipt;
    int awaited = awaited_rank(c, open);
    gp_sentence_t why = {""};
    explain(c, open, awaited, &why);
    return json_pack("{si so so so so so so so sI sf so sb so so}", "rank", open->rank, "thread",
                     gp_json_index(open->among_threads ? r->thread : -1), "call",
                     gp_json_text(gp_call_name(r->call)), "op", gp_json_text(gp_op_name(r->op)),
                     "peer", gp_json_index(r->peer), "comm",
                     gp_json_text(gp_comm_word(r->comm).text), "comm_name",
                     gp_json_text(open->comm_name), "tag",
                     gp_json_index(r->op == GP_OP_COLLECTIVE ? -1 : r->tag), "bytes",
                     (json_int_t)r->bytes, "start_us", (double)r->start_ns / 1e3, "site",
                     gp_json_text(open->site), "blocked", r->awaited != GP_AWAITED_NOT, "waits_for",
                     gp_json_index(awaited), "why", gp_json_text(why.text));
}

/* Past its limit on receipts, it is not known which collectives a rank has already left. */
static bool may_have_left(census_t *c, const open_t *open)
{
    const gp_receipt_t *r = &open->receipt;
    const int rank = r->op == GP_OP_COLLECTIVE && !gp_call_awaits_all(r->call)
                         ? awaited_rank(c, open)
                         : GP_NO_RANK;
    return rank != GP_NO_RANK && !twin_at(c, rank, r) &&
           gp_report_file(c->report, rank)->header.kept_until_ns;
}

/* A wait of gpupath's own thread, which has no number, holds a stream up whatever the program's do.
 */
static int next_after(census_t *c, int rank)
{
    const open_t *blocker = rank == GP_NO_RANK ? NULL : blocker_of(c, rank);
    return blocker && blocker->receipt.awaited == GP_AWAITED_SURELY && !may_have_left(c, blocker) &&
                   (!blocker->receipt.thread || !gp_map_get(&c->free, key_of_rank(rank)))
               ? awaited_rank(c, blocker)
               : GP_NO_RANK;
}

static json_t *find_circle(census_t *c)
{
    json_t *circle = json_array();
    gp_map_t walks = {0}; /* for each rank, the start of the walk that came to it */
    for (open_t *start = c->all; c->all && start < c->all + c->count && !json_array_size(circle);
         start++) {
        int rank = start->rank;
        for (; rank != GP_NO_RANK && !gp_map_get(&walks, key_of_rank(rank));
             rank = next_after(c, rank))
            gp_map_put(&walks, key_of_rank(rank), start);
        if (rank == GP_NO_RANK || gp_map_get(&walks, key_of_rank(rank)) != start)
            continue;
        int member = rank;
        do
            json_array_append_new(circle, json_integer(member));
        while ((member = next_after(c, member)) != rank);
    }
    gp_map_clear(&walks, NULL);
    return circle;
}

gp_pending_t gp_pending_read(gp_report_t *report)
{
    census_t c = {.report = report};
    bool any = false;
    for (size_t i = 0; i < report->run.count; i++)
        any |= may_have_some(&report->run.files[i]);
    if (any)
        gp_report_each_rank(report, "looking for pending transfers", add_rank, &c);
    for (size_t i = 0; i < c.count; i++)
        index_one(&c, &c.all[i]);
    for (size_t i = 0; i < c.count; i++)
        if (c.all[i].receipt.awaited &&
            (!blocker_of(&c, c.all[i].rank) || lacks_counterpart(&c, &c.all[i])))
            gp_map_put(&c.blocked, key_of_rank(c.all[i].rank), &c.all[i]);
    for (size_t i = 0; i < c.count; i++)
        if (c.all[i].among_threads && c.all[i].receipt.awaited &&
            awaited_rank(&c, &c.all[i]) == GP_NO_RANK)
            gp_map_put(&c.free, key_of_rank(c.all[i].rank), &c);

    gp_pending_t pending = {json_array(), find_circle(&c), c.selected};
    for (int blocked = 1; blocked >= 0; blocked--)
        for (size_t i = 0; i < c.count && json_array_size(pending.rows) < MOST_LISTED; i++)
            if (c.all[i].selected && !!c.all[i].receipt.awaited == blocked)
                json_array_append_new(pending.rows, describe(&c, &c.all[i]));
    gp_map_clear(&c.posted, NULL);
    gp_map_clear(&c.blocked, NULL);
    gp_map_clear(&c.free, NULL);
    gp_map_clear(&c.reached, free);
    gp_map_clear(&c.absent, free);
    free(c.all);
    return pending;
}
