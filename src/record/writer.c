#include "record/writer.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/status.h"
#include "record/guard.h"
#include "record/total.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 1 << 20 };

typedef struct gp_block {
    gp_list_t node;
    gp_receipt_t *slots; /* the first holds the block's header */
    size_t bytes, used;  /* slots are used; in a block of facts or stays, bytes */
    size_t holders;      /* tickets out, and the writer while it fills this block */
    bool mapped;
} gp_block_t;

struct gp_writer {
    int fd;
    bool stuck;         /* the file cannot grow */
    volatile bool lost; /* a page of it could not be written, and is private memory now */
    gp_file_header_t *header, unsaved_header;
    uint64_t receipts_left, stays_left, open;
    size_t page;
    gp_block_t *transfers, *sums, *facts_block, *stays, *stay_sums;
    gp_receipt_t **vacant; /* slots for pending transfers past the limit */
    size_t vacant_count, pending_slots;
    gp_facts_t facts;
    gp_list_t blocks;
    gp_map_t totals, stay_totals;
    struct {
        gp_total_kind_t kind;
        gp_receipt_t *total;
    } last[GP_OP_COLLECTIVE + 1]; /* the next is mostly like it */
    char file[PATH_MAX];
};

static void make_folders(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", folder);
    for (char *slash = path + 1; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        mkdir(path, 0777); /* opening the file reports whatever matters */
        *slash = '/';
    }
}

/* Pages that are written in one call come in large pieces, at half the cost of those that are
 * faulted in. If this fails, the faults still work. */
static void bring_pages_in(int fd, off_t at, size_t bytes)
{
    static char zeros[FIRST_BLOCK];
    struct iovec pieces[LARGEST_BLOCK / sizeof zeros];
    int count = (int)gp_min(bytes / sizeof zeros, GP_COUNT(pieces));
    for (int i = 0; i < count; i++)
        pieces[i] = (struct iovec){zeros, sizeof zeros};
    if (count > 1)
        (void)!pwritev(fd, pieces, count, at);
}

/* Space is reserved first: a store to a mapped hole on a full disk would raise SIGBUS. */
static void *extend_file(gp_writer_t *w, size_t bytes)
{
    if (w->stuck || w->lost)
        return NULL;
    off_t at = (off_t)w->header->file_bytes;
    struct rlimit most;
    int error = getrlimit(RLIMIT_FSIZE, &most) == 0 && (rlim_t)at + bytes > most.rlim_cur
                    ? EFBIG /* rather than SIGXFSZ */
                    : posix_fallocate(w->fd, at, (off_t)bytes);
    if (!error)
        bring_pages_in(w->fd, at, bytes);
    void *memory =
        error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, w->fd, at);
    if (memory == MAP_FAILED) {
        gp_log("no more receipts can be written to %s: %s", w->file,
               strerror(error ? error : errno));
        w->stuck = true;
        return NULL;
    }
    gp_populate(memory, bytes);
    w->header->file_bytes += bytes;
    return memory;
}

static gp_block_t *add_block(gp_writer_t *w, gp_block_type_t type, size_t bytes)
{
    void *memory = extend_file(w, bytes);
    if (!memory && type != GP_BLOCK_TOTALS && type != GP_BLOCK_STAY_TOTALS)
        return NULL;
    if (!memory)
        w->header->flags |= GP_FILE_TOTALS_SHORT;
    gp_block_t *block = gp_alloc(sizeof *block);
    block->slots = memory ? memory : gp_alloc(bytes);
    block->mapped = memory != NULL;
    block->bytes = bytes;
    block->holders = 1;
    block->used = type == GP_BLOCK_FACTS || type >= GP_BLOCK_STAYS ? sizeof(gp_receipt_t) : 1;
    gp_list_append(&w->blocks, &block->node);
    atomic_signal_fence(memory_order_seq_cst); /* the guard must know it before it is touched */
    gp_block_header_t header = {type, (uint32_t)bytes};
    memcpy(block->slots, &header, sizeof header);
    return block;
}

GP_COLD static void destroy_block(gp_block_t *block)
{
    if (block->mapped)
        munmap(block->slots, block->bytes);
    else
        free(block->slots);
    gp_list_remove(&block->node);
    free(block);
}

static void release_block(gp_block_t *block)
{
    if (block && --block->holders == 0)
        destroy_block(block);
}

static bool has_room(const gp_block_t *block)
{
    return block && block->used < block->bytes / sizeof(gp_receipt_t);
}

static bool lies_in(const void *address, const void *start, size_t bytes)
{
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

/* For the guard. A fault here is the writer's own, so the list is not changing. */
static bool disown(void *writer, const void *address)
{
    gp_writer_t *w = writer;
    bool ours = lies_in(address, w->header, w->page);
    GP_LIST_EACH (node, &w->blocks) {
        const gp_block_t *block = GP_OWNER(node, gp_block_t, node);
        ours |= block->mapped && lies_in(address, block->slots, block->bytes);
    }
    w->lost |= ours;
    return ours;
}

GP_COLD static void add_pending_slots(gp_writer_t *w)
{
    size_t bytes = gp_min(w->pending_slots * sizeof(gp_receipt_t), LARGEST_BLOCK);
    gp_block_t *block = add_block(w, GP_BLOCK_PENDING, (bytes / w->page + 1) * w->page);
    for (; has_room(block); block->used++) {
        w->vacant = gp_grow(w->vacant, w->pending_slots++, sizeof(gp_receipt_t *));
        w->vacant[w->vacant_count++] = &block->slots[block->used];
    }
}

static void create_file(gp_writer_t *w, const gp_writer_options_t *o)
{
    errno = ENAMETOOLONG;
    if (snprintf(w->file, sizeof w->file, "%s/%s.rank%d" GP_FILE_SUFFIX, o->folder, o->run,
                 o->rank) < (int)sizeof w->file) {
        make_folders(o->folder);
        w->fd = open(w->file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (w->fd < 0) {
        gp_log("no receipts are kept: cannot create %s: %s", w->file, strerror(errno));
        return;
    }
    w->stuck = false;
    gp_file_header_t *header = extend_file(w, w->page);
    if (header) {
        *header = w->unsaved_header;
        w->header = header;
        gp_guard_open(disown, w);
    } else {
        unlink(w->file);
    }
}

gp_writer_t *gp_writer_open(const gp_writer_options_t *options)
{
    gp_writer_t *w = gp_alloc(sizeof *w);
    w->fd = -1;
    w->stuck = true;
    w->page = (size_t)sysconf(_SC_PAGESIZE);
    w->receipts_left = w->stays_left = options->limit / sizeof(gp_receipt_t);
    gp_list_init(&w->blocks);

    w->header = &w->unsaved_header;
    *w->header = (gp_file_header_t){.version = GP_FILE_VERSION,
                                    .header_bytes = (uint32_t)w->page,
                                    .slot_bytes = sizeof(gp_receipt_t),
                                    .rank = options->rank,
                                    .ranks = options->ranks,
                                    .flags = options->simulated ? GP_FILE_SIMULATED : 0,
                                    .started_ns = options->started_ns,
                                    .machine = options->machine};
    memcpy(w->header->magic, GP_FILE_MAGIC, sizeof w->header->magic);
    snprintf(w->header->run, sizeof w->header->run, "%s", options->run);
    snprintf(w->header->host, sizeof w->header->host, "%s", options->host);
    if (*options->folder)
        create_file(w, options);
    /* Room for totals comes first, so that they outlast a full disk or a cut file. */
    w->sums = add_block(w, GP_BLOCK_TOTALS, gp_max(FIRST_BLOCK, w->page));
    w->stay_sums = add_block(w, GP_BLOCK_STAY_TOTALS, w->page);
    add_pending_slots(w);
    return w;
}

bool gp_writer_has_file(const gp_writer_t *writer)
{
    return writer->header != &writer->unsaved_header;
}

void gp_writer_close(gp_writer_t *writer)
{
    gp_guard_renew(0);
    writer->header->flags |= GP_FILE_FINISHED | (writer->open ? GP_FILE_LEFT_PENDING : 0);
    if (writer->lost)
        gp_log("%s was cut short or could not be written, so receipts are missing", writer->file);
    if (gp_writer_has_file(writer))
        gp_guard_close();
    GP_LIST_EACH (node, &writer->blocks)
        destroy_block(GP_OWNER(node, gp_block_t, node));
    if (gp_writer_has_file(writer))
        munmap(writer->header, writer->page);
    if (writer->fd >= 0)
        close(writer->fd);
    gp_map_clear(&writer->totals, NULL);
    gp_map_clear(&writer->stay_totals, NULL);
    gp_facts_clear(&writer->facts);
    free(writer->vacant);
    free(writer);
}

/* The state goes last, so that a rank killed part-way leaves no half-written outcome. */
static void store(gp_receipt_t *slot, const gp_receipt_t *receipt, uint8_t state)
{
    memcpy(slot, receipt, offsetof(gp_receipt_t, state));
    atomic_thread_fence(memory_order_release);
    slot->state = state;
}

/* Each is twice the last, but no larger than the limit still calls for. */
GP_COLD static gp_block_t *next_block(gp_writer_t *w, gp_block_t *full, gp_block_type_t type,
                                      size_t wanted)
{
    size_t bytes = gp_min(full ? 2 * full->bytes : FIRST_BLOCK, LARGEST_BLOCK);
    bytes = gp_min(bytes, wanted + sizeof(gp_receipt_t));
    release_block(full);
    return add_block(w, type, (bytes + w->page - 1) / w->page * w->page);
}

static gp_receipt_t *take_vacant_slot(gp_writer_t *w)
{
    if (!w->vacant_count)
        add_pending_slots(w);
    return w->vacant_count ? w->vacant[--w->vacant_count] : NULL;
}

/* A job that hangs on its third day must still show what it was waiting for. */
static gp_ticket_t begin_past_limit(gp_writer_t *w, const gp_receipt_t *receipt)
{
    w->receipts_left = w->stays_left = 0;
    w->header->dropped += !(receipt->flags & GP_FLAG_UNLISTED);
    if (!w->header->kept_until_ns)
        w->header->kept_until_ns = receipt->start_ns + 1;
    gp_ticket_t ticket = {NULL, take_vacant_slot(w)};
    w->open += ticket.slot != NULL;
    if (ticket.slot)
        store(ticket.slot, receipt, GP_STATE_PENDING);
    return ticket;
}

gp_ticket_t gp_writer_begin(gp_writer_t *writer, const gp_receipt_t *receipt)
{
    gp_guard_keep(receipt->start_ns);
    if (writer->receipts_left && !has_room(writer->transfers))
        writer->transfers = next_block(writer, writer->transfers, GP_BLOCK_TRANSFERS,
                                       writer->receipts_left * sizeof *receipt);
    gp_block_t *block = writer->transfers;
    if (!writer->receipts_left || !block)
        return begin_past_limit(writer, receipt);
    writer->receipts_left--;
    writer->open++;
    block->holders++;
    gp_ticket_t ticket = {block, &block->slots[block->used++]};
    store(ticket.slot, receipt, GP_STATE_PENDING);
    return ticket;
}

void gp_writer_await(gp_ticket_t ticket, gp_awaited_t how, uint16_t thread)
{
    if (ticket.slot) {
        ticket.slot->awaited = how;
        ticket.slot->thread = thread;
    }
}

GP_COLD static void add_total(gp_writer_t *w, gp_key_t key, const gp_receipt_t *receipt)
{
    if (!has_room(w->sums))
        w->sums = add_block(w, GP_BLOCK_TOTALS, gp_min(2 * w->sums->bytes, LARGEST_BLOCK));
    gp_receipt_t first = gp_total_of(receipt), *total = &w->sums->slots[w->sums->used++];
    store(total, &first, first.state);
    gp_map_put(&w->totals, key, total);
}

static bool add_to_totals(gp_writer_t *w, const gp_receipt_t *receipt)
{
    gp_total_kind_t kind = gp_total_kind(receipt), *last = &w->last[receipt->op].kind;
    gp_receipt_t *total = w->last[receipt->op].total;
    if (!total || kind.whose != last->whose || kind.where != last->where || kind.why != last->why) {
        total = w->last[receipt->op].total = gp_map_get(&w->totals, gp_total_key(kind));
        *last = kind;
    }
    if (total)
        gp_total_add(total, receipt, 1);
    else
        add_total(w, gp_total_key(kind), receipt);
    return !total;
}

bool gp_writer_end(gp_writer_t *writer, gp_ticket_t ticket, gp_receipt_t *receipt)
{
    gp_guard_keep(gp_receipt_end(receipt));
    receipt->size_class = gp_size_class(receipt->bytes);
    receipt->awaited = GP_AWAITED_NOT;
    gp_receipt_settle_mover(receipt);
    writer->header->active_ns = gp_max(writer->header->active_ns, gp_receipt_end(receipt));
    bool first = !(receipt->flags & GP_FLAG_UNLISTED) && add_to_totals(writer, receipt);
    writer->open -= ticket.slot != NULL;
    if (ticket.slot && ticket.block) {
        store(ticket.slot, receipt, receipt->state);
        release_block(ticket.block);
    } else if (ticket.slot) {
        ticket.slot->state = GP_STATE_UNUSED;
        writer->vacant[writer->vacant_count++] = ticket.slot;
    }
    return first;
}

gp_receipt_t *gp_writer_thread_slot(gp_writer_t *writer)
{
    gp_guard_renew(0);
    return take_vacant_slot(writer);
}

static bool has_room_for_stay(const gp_block_t *block)
{
    return block && block->used + sizeof(gp_stay_t) <= block->bytes;
}

static gp_stay_t *append_stay(gp_block_t *block, const gp_stay_t *stay)
{
    gp_stay_t *slot = (gp_stay_t *)(void *)((char *)block->slots + block->used);
    block->used += sizeof *stay;
    memcpy(slot, stay, offsetof(gp_stay_t, state));
    atomic_thread_fence(memory_order_release);
    slot->state = GP_STATE_DONE;
    return slot;
}

GP_COLD static gp_stay_t *add_stay_total(gp_writer_t *w, gp_key_t key, const gp_stay_t *stay)
{
    if (!has_room_for_stay(w->stay_sums))
        w->stay_sums = add_block(w, GP_BLOCK_STAY_TOTALS, w->page);
    gp_stay_t *total = append_stay(
        w->stay_sums, &(gp_stay_t){.site = stay->site, .thread = stay->thread, .call = stay->call});
    gp_map_put(&w->stay_totals, key, total);
    return total;
}

void gp_writer_count_stay(gp_writer_t *writer, const gp_stay_t *stay, uint64_t now)
{
    const gp_key_t key = gp_key(stay->site, (uint64_t)stay->thread << 8 | stay->call);
    gp_guard_keep(now);
    gp_stay_t *total = gp_map_get(&writer->stay_totals, key);
    if (!total)
        total = add_stay_total(writer, key, stay);
    total->count++;
    total->ns += stay->ns;
    writer->header->active_ns = gp_max(writer->header->active_ns, now);
}

void gp_writer_keep_stay(gp_writer_t *writer, const gp_stay_t *stay)
{
    if (writer->stays_left && !has_room_for_stay(writer->stays))
        writer->stays =
            next_block(writer, writer->stays, GP_BLOCK_STAYS, writer->stays_left * sizeof *stay);
    if (writer->stays_left && writer->stays) {
        writer->stays_left--;
        append_stay(writer->stays, stay);
        writer->header->stays++;
    } else if (!writer->header->kept_until_ns) {
        writer->header->kept_until_ns = stay->start_ns + 1;
    }
}

void gp_writer_mark_alive(gp_writer_t *writer, uint64_t now)
{
    gp_guard_keep(now);
    writer->header->alive_ns = now;
}

void gp_writer_mark_end(gp_writer_t *writer, uint64_t now)
{
    gp_guard_keep(now);
    writer->header->ended_ns = now;
}

void gp_writer_add_fact(gp_writer_t *writer, const gp_fact_t *fact, const char *text)
{
    gp_guard_renew(0);
    const gp_fact_t *whole = gp_facts_add(&writer->facts, fact, text);
    gp_block_t *block = writer->facts_block;
    if (!block || block->used + whole->bytes > block->bytes) {
        size_t pages = (sizeof(gp_receipt_t) + whole->bytes) / writer->page + 1;
        release_block(block);
        block = writer->facts_block = add_block(writer, GP_BLOCK_FACTS, pages * writer->page);
    }
    if (!block)
        return;
    gp_fact_t *place = (gp_fact_t *)(void *)((char *)block->slots + block->used);
    block->used += whole->bytes;
    memcpy((char *)place + sizeof place->bytes, (const char *)whole + sizeof whole->bytes,
           whole->bytes - sizeof whole->bytes);
    atomic_thread_fence(memory_order_release);
    place->bytes = whole->bytes;
}

void gp_writer_set_flag(gp_writer_t *writer, enum gp_file_flag flag)
{
    gp_guard_renew(0);
    writer->header->flags |= flag;
}

const gp_file_header_t *gp_writer_header(const gp_writer_t *writer)
{
    return writer->header;
}

const gp_facts_t *gp_writer_facts(const gp_writer_t *writer)
{
    return &writer->facts;
}

bool gp_writer_lost_file(const gp_writer_t *writer)
{
    return writer->lost;
}

const gp_receipt_t *gp_writer_next_total(const gp_writer_t *writer, size_t *cursor)
{
    return gp_map_next(&writer->totals, cursor);
}

const gp_stay_t *gp_writer_next_stay_total(const gp_writer_t *writer, size_t *cursor)
{
    return gp_map_next(&writer->stay_totals, cursor);
}
