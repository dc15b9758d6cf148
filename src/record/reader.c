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
        return gp_fail(GPUPATH_ERR_INVALID, "%s is cut off inside its header", path);
    if (h->version < 1 || h->version > GP_FILE_VERSION)
        return gp_fail(h->version ? GPUPATH_ERR_UNAVAILABLE : GPUPATH_ERR_INVALID,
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

typedef struct folder {
    const char *path;
    struct dirent **entries;
    int count;
} folder_t;

static gpupath_status_t open_folder(folder_t *folder)
{
    folder->count = scandir(folder->path, &folder->entries, is_receipt_file, alphasort);
    if (folder->count < 0 && errno == ENOTDIR)
        return GPUPATH_OK;
    if (folder->count < 0)
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot read %s: %s", folder->path, strerror(errno));
    return folder->count ? GPUPATH_OK
                         : gp_fail(GPUPATH_ERR_INVALID,
                                   "%s holds no receipts (*" GP_FILE_SUFFIX ")", folder->path);
}

static void close_folder(folder_t *folder)
{
    for (int i = 0; i < folder->count; i++)
        free(folder->entries[i]);
    free(folder->entries);
}

static bool is_of_a_rank(const struct dirent *entry)
{
    return strncmp(entry->d_name + run_name_length(entry), ".rank", strlen(".rank")) == 0;
}

static gpupath_status_t add_entry(gp_run_t *run, const folder_t *folder, int index)
{
    char *path = gp_text_format("%s/%s", folder->path, folder->entries[index]->d_name);
    gpupath_status_t status = add_file(run, path);
    free(path);
    return status;
}

/* A file that is not named as a rank's may be one that was renamed, or may be anything. */
static bool is_stray(const folder_t *folder, int index)
{
    if (is_of_a_rank(folder->entries[index]))
        return false;
    gp_run_t alone = {.files = gp_alloc(sizeof *alone.files)};
    const bool stray = add_entry(&alone, folder, index) == GPUPATH_ERR_INVALID;
    gp_run_close(&alone);
    return stray;
}

static gpupath_status_t name_runs(const folder_t *folder, gp_run_names_t *names)
{
    for (int i = 0; i < folder->count; i++) {
        const struct dirent *entry = folder->entries[i];
        const char *last = names->count ? names->all[names->count - 1] : "";
        if ((names->count && in_run(entry, last, strlen(last))) || is_stray(folder, i))
            continue;
        names->all = gp_grow(names->all, names->count, sizeof *names->all);
        names->all[names->count++] =
            gp_text_format("%.*s", (int)run_name_length(entry), entry->d_name);
    }
    return names->count ? GPUPATH_OK : GPUPATH_ERR_INVALID; /* with the last stray's cause */
}

gpupath_status_t gp_runs_list(const char *path, gp_run_names_t *names)
{
    folder_t folder = {.path = path};
    gpupath_status_t status = open_folder(&folder);
    *names = (gp_run_names_t){0};
    if (status == GPUPATH_OK && folder.count < 0)
        *names = (gp_run_names_t){gp_alloc(sizeof *names->all), 1};
    else if (status == GPUPATH_OK)
        status = name_runs(&folder, names);
    close_folder(&folder);
    return status;
}

void gp_run_names_free(gp_run_names_t *names)
{
    while (names->count)
        free(names->all[--names->count]);
    free(names->all);
}

/* A rank's stub or ruined file should not hide the others, and its rank is then named as missing.
 */
static gpupath_status_t add_run(gp_run_t *run, const folder_t *folder, const char *name)
{
    char *unread = NULL;
    gpupath_status_t status = GPUPATH_OK;
    run->files = gp_alloc((size_t)folder->count * sizeof *run->files);
    for (int i = 0; i < folder->count && status != GPUPATH_ERR_UNAVAILABLE; i++) {
        if (!in_run(folder->entries[i], name, strlen(name)) ||
            !(status = add_entry(run, folder, i)))
            continue;
        if (unread)
            gp_log("%s", unread);
        free(unread);
        unread = gp_text_copy(gp_cause());
    }
    const bool opened = run->count && status != GPUPATH_ERR_UNAVAILABLE;
    if (opened && unread)
        gp_log("%s", unread);
    else if (!opened && !unread)
        gp_set_cause("%s holds no receipts of run %s", folder->path, name);
    free(unread);
    return opened ? GPUPATH_OK : GPUPATH_ERR_INVALID;
}

static gpupath_status_t add_folder(gp_run_t *run, const char *path, const char *name)
{
    folder_t folder = {.path = path};
    gp_run_names_t names = {0};
    gpupath_status_t status = open_folder(&folder);
    if (status == GPUPATH_OK && folder.count < 0) {
        run->files = gp_alloc(sizeof *run->files);
        return add_file(run, path);
    }
    if (status == GPUPATH_OK && (status = name_runs(&folder, &names)) == GPUPATH_OK) {
        run->other_runs = names.count - 1;
        status = add_run(run, &folder,
                         name && strcmp(name, "newest") != 0 ? name : names.all[names.count - 1]);
    }
    gp_run_names_free(&names);
    close_folder(&folder);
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
    gp_file_t *file;
    gp_block_type_t type;
    const char *data;
    size_t bytes;
} piece_t;

/* Returns whether the block may hold more. */
typedef bool take_t(const piece_t *piece, void *argument);

static gpupath_status_t read_blocks(int in, piece_t piece, char *room, size_t room_bytes,
                                    take_t *take, void *argument)
{
    gp_file_t *file = piece.file;
    gp_block_header_t block;
    ssize_t got;
    piece.data = room;
    for (off_t at = file->header.header_bytes;
         (got = pread(in, &block, sizeof block, at)) == sizeof block; at += block.bytes) {
        if (block.type == 0 && block.bytes == 0 && !(file->header.flags & GP_FILE_FINISHED))
            break; /* reserved, and not yet written */
        if (block.bytes == 0 || block.bytes % GP_BLOCK_UNIT != 0) {
            file->damaged = true;
            break;
        }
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

static gpupath_status_t read_file(gp_file_t *file, gp_block_type_t type, take_t *take,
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
    bool in_gap;
} visitor_t;

static bool take_receipts(const piece_t *piece, void *argument)
{
    visitor_t *visitor = argument;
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
        const bool unused = receipt.state == GP_STATE_UNUSED;
        /* A node that loses power can leave pages of zeros. The slot at a hole's end is not whole.
         */
        if (!unused && visitor->in_gap)
            piece->file->damaged = true;
        else if (!unused)
            visitor->visit(piece->file, &receipt, visitor->argument);
        visitor->in_gap = unused && piece->type != GP_BLOCK_PENDING;
        if (visitor->in_gap && !(header->flags & GP_FILE_FINISHED)) /* its rank may be writing */
            return visitor->in_gap = false;
    }
    return true;
}

gpupath_status_t gp_file_read(gp_file_t *file, gp_block_type_t type, gp_visit_t *visit,
                              void *argument)
{
    return read_file(file, type, take_receipts, &(visitor_t){visit, argument, false});
}

typedef struct stay_visitor {
    gp_stay_visit_t *visit;
    void *argument;
    uint64_t count;
} stay_visitor_t;

static bool take_stays(const piece_t *piece, void *argument)
{
    stay_visitor_t *visitor = argument;
    gp_stay_t stay;
    for (size_t at = 0; at + sizeof stay <= piece->bytes; at += sizeof stay) {
        memcpy(&stay, piece->data + at, sizeof stay);
        visitor->count += stay.state != GP_STATE_UNUSED;
        if (stay.state != GP_STATE_UNUSED)
            visitor->visit(&stay, visitor->argument);
    }
    return true;
}

gpupath_status_t gp_file_stays(gp_file_t *file, gp_block_type_t type, gp_stay_visit_t *visit,
                               void *argument)
{
    stay_visitor_t visitor = {visit, argument, 0};
    const gpupath_status_t status = read_file(file, type, take_stays, &visitor);
    file->damaged |= type == GP_BLOCK_STAYS && !file->cut && visitor.count < file->header.stays;
    return status;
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
    gp_file_t unmarked = *file;
    return file->header.version == 1
               ? read_file(&unmarked, GP_BLOCK_NICS, take_version_1_nics, facts)
               : read_file(&unmarked, GP_BLOCK_FACTS, take_facts, facts);
}
