#include "record/writer.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"
#include "base/status.h"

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
#include <unistd.h>

enum { FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 1 << 20 };

typedef struct gp_block {
    gp_list_t node;
    gp_receipt_t *slots; /* the first holds the block's header */
    size_t bytes, used;
    size_t holders; /* tickets out, and the writer while it fills this block */
    bool mapped;
} gp_block_t;

struct gp_writer {
    int fd;
    bool stuck; /* the file cannot grow */
    gp_file_header_t *header, unsaved_header;
    uint64_t receipts_left;
    size_t page, next_block_bytes;
    gp_block_t *transfers, *sums, *nics;
    gp_list_t blocks;
    gp_map_t totals;
    struct {
        gp_key_t key;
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

/* Space is reserved first: a store to a mapped hole on a full disk would raise SIGBUS. */
static void *extend_file(gp_writer_t *w, size_t bytes)
{
    if (w->stuck)
        return NULL;
    off_t at = (off_t)w->header->file_bytes;
    struct rlimit most;
    int error = getrlimit(RLIMIT_FSIZE, &most) == 0 && (rlim_t)at + bytes > most.rlim_cur
                    ? EFBIG /* rather than SIGXFSZ */
                    : posix_fallocate(w->fd, at, (off_t)bytes);
    void *memory =
        error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, w->fd, at);
    if (memory == MAP_FAILED) {
        gp_log("no more receipts can be written to %s: %s", w->file,
               strerror(error ? error : errno));
        w->stuck = true;
        return NULL;
    }
#ifdef MADV_POPULATE_WRITE
    madvise(memory, bytes, MADV_POPULATE_WRITE); /* one call in place of a fault for each page */
#endif
    w->header->file_bytes += bytes;
    return memory;
}

static gp_block_t *add_block(gp_writer_t *w, gp_block_type_t type, size_t bytes)
{
    void *memory = extend_file(w, bytes);
    if (!memory && type != GP_BLOCK_TOTALS)
        return NULL;
    if (!memory)
        w->header->flags |= GP_FILE_TOTALS_SHORT;
    gp_block_t *block = gp_alloc(sizeof *block);
    block->slots = memory ? memory : gp_alloc(bytes);
    block->mapped = memory != NULL;
    block->bytes = bytes;
    block->used = block->holders = 1;
    gp_block_header_t header = {type, (uint32_t)bytes};
    memcpy(block->slots, &header, sizeof header);
    gp_list_append(&w->blocks, &block->node);
    return block;
}

static void destroy_block(gp_block_t *block)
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
    w->next_block_bytes = gp_max(FIRST_BLOCK, w->page);
    w->receipts_left = options->limit / sizeof(gp_receipt_t);
    gp_list_init(&w->blocks);

    w->header = &w->unsaved_header;
    *w->header = (gp_file_header_t){.version = GP_FILE_VERSION,
                                    .header_bytes = (uint32_t)w->page,
                                    .rank = options->rank,
                                    .ranks = options->ranks,
                                    .flags = options->simulated ? GP_FILE_SIMULATED : 0,
                                    .started_ns = gp_clock_read(CLOCK_REALTIME)};
    memcpy(w->header->magic, GP_FILE_MAGIC, sizeof w->header->magic);
    snprintf(w->header->run, sizeof w->header->run, "%s", options->run);
    snprintf(w->header->host, sizeof w->header->host, "%s", options->host);
    if (*options->folder)
        create_file(w, options);
    /* Room for totals comes first, so that they outlast a full disk or a cut file. */
    w->sums = add_block(w, GP_BLOCK_TOTALS, gp_max(FIRST_BLOCK, w->page));
    return w;
}

bool gp_writer_has_file(const gp_writer_t *writer)
{
    return writer->header != &writer->unsaved_header;
}

void gp_writer_close(gp_writer_t *writer)
{
    writer->header->flags |= GP_FILE_FINISHED;
    GP_LIST_EACH (node, &writer->blocks)
        destroy_block(GP_OWNER(node, gp_block_t, node));
    if (gp_writer_has_file(writer))
        munmap(writer->header, writer->page);
    if (writer->fd >= 0)
        close(writer->fd);
    gp_map_clear(&writer->totals, NULL);
    free(writer);
}

/* The state goes last, so that a rank killed part-way leaves no half-written outcome. */
static void store(gp_receipt_t *slot, const gp_receipt_t *receipt, uint8_t state)
{
    memcpy(slot, receipt, offsetof(gp_receipt_t, state));
    atomic_thread_fence(memory_order_release);
    slot->state = state;
}

gp_ticket_t gp_writer_begin(gp_writer_t *writer, const gp_receipt_t *receipt)
{
    if (writer->receipts_left && !has_room(writer->transfers)) {
        release_block(writer->transfers);
        writer->transfers = add_block(writer, GP_BLOCK_TRANSFERS, writer->next_block_bytes);
        writer->next_block_bytes = gp_min(2 * writer->next_block_bytes, LARGEST_BLOCK);
    }
    gp_block_t *block = writer->transfers;
    if (!writer->receipts_left || !block) {
        writer->receipts_left = 0;
        writer->header->dropped++;
        return (gp_ticket_t){NULL, NULL};
    }
    writer->receipts_left--;
    block->holders++;
    gp_ticket_t ticket = {block, &block->slots[block->used++]};
    store(ticket.slot, receipt, GP_STATE_PENDING);
    return ticket;
}

static gp_key_t key_of_total(const gp_receipt_t *r)
{
    uint32_t whose = r->op == GP_OP_COLLECTIVE ? r->call : (uint32_t)r->peer;
    uint32_t how = (uint32_t)(r->state << 12 | r->op << 8 | r->path << 4 | r->timing);
    uint32_t where = (uint32_t)r->gpu << 24 |
                     (uint32_t)(r->peer_gpu << 16 | r->link.nvlinks << 8 | r->link.class_);
    uint32_t what = (uint32_t)r->reason << 24 |
                    (uint32_t)(r->size_class << 16 | (r->flags & ~GP_FLAG_COSTS) << 8 |
                               r->memory << 4 | r->peer_memory);
    return gp_key((uint64_t)whose << 32 | gp_receipt_error(r) << 16 | how,
                  (uint64_t)where << 32 | what);
}

static void add_to_totals(gp_writer_t *w, const gp_receipt_t *receipt)
{
    gp_key_t key = key_of_total(receipt);
    gp_receipt_t *total = w->last[receipt->op].total;
    if (!total || key.a != w->last[receipt->op].key.a || key.b != w->last[receipt->op].key.b) {
        total = w->last[receipt->op].total = gp_map_get(&w->totals, key);
        w->last[receipt->op].key = key;
    }
    if (total) {
        total->count++;
        total->bytes += receipt->bytes;
        total->wait_ns += receipt->wait_ns;
        total->move_ns += receipt->move_ns;
        return;
    }
    if (!has_room(w->sums))
        w->sums = add_block(w, GP_BLOCK_TOTALS, gp_min(2 * w->sums->bytes, LARGEST_BLOCK));
    gp_receipt_t first = *receipt;
    first.count = 1;
    first.tag = 0;
    first.detail = (uint16_t)gp_receipt_error(receipt);
    first.flags &= ~GP_FLAG_COSTS;
    first.call = first.op == GP_OP_COLLECTIVE ? first.call : 0;
    total = &w->sums->slots[w->sums->used++];
    store(total, &first, first.state);
    gp_map_put(&w->totals, key, total);
}

void gp_writer_end(gp_writer_t *writer, gp_ticket_t ticket, gp_receipt_t *receipt)
{
    receipt->size_class = receipt->bytes ? (uint8_t)(64 - __builtin_clzll(receipt->bytes)) : 0;
    add_to_totals(writer, receipt);
    if (ticket.slot)
        store(ticket.slot, receipt, receipt->state);
    release_block(ticket.block);
}

void gp_writer_name_nic(gp_writer_t *writer, uint8_t number, const char *device)
{
    gp_nic_name_t name = {.number = number};
    gp_receipt_t slot;
    snprintf(name.device, sizeof name.device, "%s", device);
    memcpy(&slot, &name, sizeof slot);
    if (!has_room(writer->nics))
        writer->nics = add_block(writer, GP_BLOCK_NICS, writer->page);
    if (writer->nics)
        store(&writer->nics->slots[writer->nics->used++], &slot, GP_STATE_DONE);
}

const gp_receipt_t *gp_writer_next_total(const gp_writer_t *writer, size_t *cursor)
{
    return gp_map_next(&writer->totals, cursor);
}
