#include "record/reader.h"

#include "base/safe_text.h"
#include "base/status.h"
#include "record/migrate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void make_printable(char *text, size_t room)
{
    text[room - 1] = '\0';
    gp_text_make_printable(text);
}

static gpupath_status_t check_header(const char *path, const gp_file_header_t *h, size_t got)
{
    if (memcmp(h->magic, GP_FILE_MAGIC, gp_min(got, sizeof h->magic)) != 0)
        return gp_fail(GPUPATH_ERR_INVALID, "%s is not a gpupath receipt file", path);
    if (got < GP_LEAST_HEADER_BYTES)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE, "%s is cut off inside its header", path);
    if (h->version < 1 || h->version > GP_FILE_VERSION)
        return gp_fail(GPUPATH_ERR_INVALID,
                       "%s has format version %u, and this gpupath reads up to %d: upgrade it",
                       path, h->version, GP_FILE_VERSION);
    if (h->header_bytes < GP_LEAST_HEADER_BYTES || h->rank < 0 || h->rank >= h->ranks ||
        (h->version == GP_FILE_VERSION &&
         (h->slot_bytes < sizeof(gp_receipt_t) || h->slot_bytes > GP_LARGEST_SLOT)))
        return gp_fail(GPUPATH_ERR_INVALID, "%s has a damaged header", path);
    return GPUPATH_OK;
}

static gpupath_status_t add_file(gp_run_t *run, const char *path)
{
    gp_file_t file = {0};
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return gp_fail(GPUPATH_ERR_INVALID, "%s is not a regular file", path);
    FILE *in = fopen(path, "rbe");
    if (!in)
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot open %s: %s", path, strerror(errno));
    size_t got = fread(&file.header, 1, sizeof file.header, in);
    file.cut = fstat(fileno(in), &info) == 0 && (uint64_t)info.st_size < file.header.file_bytes;
    fclose(in);
    gpupath_status_t status = check_header(path, &file.header, got);
    if (status != GPUPATH_OK)
        return status;
    make_printable(file.header.run, sizeof file.header.run);
    make_printable(file.header.host, sizeof file.header.host);
    if (file.header.version < GP_FILE_VERSION)
        gp_migrate_header(&file.header);
    file.path = gp_text_copy(path);
    run->files[run->count++] = file;
    return GPUPATH_OK;
}

static int is_receipt_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcmp(suffix, GP_FILE_SUFFIX) == 0;
}

/* Files are named RUN.rankN.gpupath, and run names sort by time. */
static size_t run_name_length(const struct dirent *entry)
{
    return strcspn(entry->d_name, ".");
}

static bool in_run(const struct dirent *entry, const char *name, size_t length)
{
    return run_name_length(entry) == length && strncmp(entry->d_name, name, length) == 0;
}

static gpupath_status_t add_run(gp_run_t *run, const char *folder, const char *name,
                                struct dirent **entries, int count)
{
    size_t length = name ? strlen(name) : run_name_length(entries[count - 1]);
    if (!name)
        name = entries[count - 1]->d_name;
    run->files = gp_alloc((size_t)count * sizeof *run->files);
    for (int i = 0; i < count; i++) {
        if (!in_run(entries[i], name, length)) {
            run->other_runs +=
                i == 0 || !in_run(entries[i - 1], entries[i]->d_name, run_name_length(entries[i]));
            continue;
        }
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        gpupath_status_t status = add_file(run, path);
        /* A rank killed as it started leaves a stub, which should not hide the others. */
        if (status == GPUPATH_ERR_UNAVAILABLE)
            gp_log("%s", gp_cause());
        else if (status != GPUPATH_OK)
            return status;
    }
    if (!run->count)
        return gp_fail(GPUPATH_ERR_INVALID, "%s holds no receipts of run %.*s", folder, (int)length,
                       name);
    return GPUPATH_OK;
}

static gpupath_status_t add_folder(gp_run_t *run, const char *path, const char *name)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_receipt_file, alphasort);
    if (count < 0 && errno == ENOTDIR) {
        run->files = gp_alloc(sizeof *run->files);
        return add_file(run, path);
    }
    if (count < 0)
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    gpupath_status_t status =
        count ? add_run(run, path, name, entries, count)
              : gp_fail(GPUPATH_ERR_INVALID, "%s holds no receipts (*" GP_FILE_SUFFIX ")", path);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return status;
}

static int by_rank(const void *a, const void *b)
{
    return ((const gp_file_t *)a)->header.rank - ((const gp_file_t *)b)->header.rank;
}

gpupath_status_t gp_run_open(const char *path, const char *name, gp_run_t *run)
{
    gp_run_t found = {0};
    gpupath_status_t status = add_folder(&found, path, name);
    if (status == GPUPATH_OK)
        qsort(found.files, found.count, sizeof *found.files, by_rank);
    for (size_t i = 1; i < found.count && status == GPUPATH_OK; i++) {
        const gp_file_t *a = &found.files[i - 1];
        const gp_file_t *b = &found.files[i];
        if (a->header.rank == b->header.rank || a->header.ranks != b->header.ranks ||
            strcmp(a->header.run, b->header.run) != 0)
            status = gp_fail(GPUPATH_ERR_INVALID, "%s and %s are not two ranks of one run", a->path,
                             b->path);
    }
    if (status == GPUPATH_OK)
        *run = found;
    else
        gp_run_close(&found);
    return status;
}

void gp_run_close(gp_run_t *run)
{
    for (size_t i = 0; i < run->count; i++)
        free(run->files[i].path);
    free(run->files);
}

/* Part of a block, and no further than the file goes. */
typedef struct piece {
    const gp_file_t *file;
    gp_block_type_t type;
    const char *data;
    size_t bytes;
} piece_t;

/* Returns whether the block may hold more. */
typedef bool take_t(const piece_t *piece, void *argument);

static gpupath_status_t read_blocks(int in, piece_t piece, char *room, size_t room_bytes,
                                    take_t *take, void *argument)
{
    const gp_file_t *file = piece.file;
    gp_block_header_t block;
    ssize_t got;
    piece.data = room;
    for (off_t at = file->header.header_bytes;
         (got = pread(in, &block, sizeof block, at)) == sizeof block; at += block.bytes) {
        if (block.type == 0 && block.bytes == 0 && !(file->header.flags & GP_FILE_FINISHED))
            break; /* reserved, and not yet written */
        if (block.bytes == 0 || block.bytes % GP_BLOCK_UNIT != 0)
            return gp_fail(GPUPATH_ERR_INVALID, "%s is damaged at byte %lld", file->path,
                           (long long)at);
        bool more = block.type == piece.type;
        for (size_t done = file->header.slot_bytes; more && done < block.bytes;
             done += room_bytes) {
            got = pread(in, room, gp_min(room_bytes, block.bytes - done), at + (off_t)done);
            piece.bytes = (size_t)got;
            more = got > 0 && take(&piece, argument);
        }
        if (got < 0)
            break;
    }
    return got < 0 ? gp_fail(GPUPATH_ERR_SYSTEM, "cannot read %s: %s", file->path, strerror(errno))
                   : GPUPATH_OK;
}

static gpupath_status_t read_file(const gp_file_t *file, gp_block_type_t type, take_t *take,
                                  void *argument)
{
    /* Facts are read a block at a time; slots in pieces that stay in the cache. */
    enum { LARGEST_FACTS = 16 << 20, SLOTS_AT_ONCE = 1024 };
    size_t bytes =
        type == GP_BLOCK_FACTS ? LARGEST_FACTS : (size_t)SLOTS_AT_ONCE * file->header.slot_bytes;
    char *room = malloc(bytes);
    int in = room ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;
    gpupath_status_t status =
        in < 0
            ? gp_fail(GPUPATH_ERR_SYSTEM, "cannot open %s: %s", file->path, strerror(errno))
            : read_blocks(in, (piece_t){.file = file, .type = type}, room, bytes, take, argument);
    if (in >= 0)
        close(in);
    free(room);
    return status;
}

typedef struct visitor {
    gp_visit_t *visit;
    void *argument;
} visitor_t;

static bool take_receipts(const piece_t *piece, void *argument)
{
    const visitor_t *visitor = argument;
    const gp_file_header_t *header = &piece->file->header;
    size_t bytes = header->slot_bytes;
    for (const char *slot = piece->data; slot + bytes <= piece->data + piece->bytes;
         slot += bytes) {
        gp_receipt_t receipt;
        if (header->version < GP_FILE_VERSION) {
            receipt = gp_migrate_slot(header, slot);
        } else {
            memcpy(&receipt, slot, sizeof receipt);
            receipt.state = (uint8_t)slot[bytes - 1];
        }
        if (receipt.state != GP_STATE_UNUSED)
            visitor->visit(piece->file, &receipt, visitor->argument);
        else if (piece->type != GP_BLOCK_PENDING)
            return false;
    }
    return true;
}

gpupath_status_t gp_file_read(const gp_file_t *file, gp_block_type_t type, gp_visit_t *visit,
                              void *argument)
{
    return read_file(file, type, take_receipts, &(visitor_t){visit, argument});
}

static bool take_facts(const piece_t *piece, void *facts)
{
    gp_fact_t fact;
    for (size_t at = 0; at + sizeof fact < piece->bytes; at += fact.bytes) {
        memcpy(&fact, piece->data + at, sizeof fact);
        if (fact.bytes <= sizeof fact || fact.bytes > piece->bytes - at ||
            piece->data[at + fact.bytes - 1] != '\0')
            break;
        char *text = gp_text_copy(piece->data + at + sizeof fact);
        if (fact.kind != GP_FACT_SITE && fact.kind != GP_FACT_MACHINE)
            gp_text_make_safe(text);
        gp_facts_add(facts, &fact, text);
        free(text);
    }
    return false;
}

static bool take_version_1_nics(const piece_t *piece, void *facts)
{
    return gp_migrate_nics(piece->data, piece->bytes, facts);
}

gpupath_status_t gp_file_facts(const gp_file_t *file, gp_facts_t *facts)
{
    return file->header.version == 1 ? read_file(file, GP_BLOCK_NICS, take_version_1_nics, facts)
                                     : read_file(file, GP_BLOCK_FACTS, take_facts, facts);
}
