#include "record/reader.h"

#include "base/status.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void make_printable(char *text, size_t room)
{
    text[room - 1] = '\0';
    gp_text_make_printable(text);
}

static gpupath_status_t check_header(const char *path, const gp_file_header_t *h, size_t got)
{
    if (memcmp(h->magic, GP_FILE_MAGIC, gp_min(got, sizeof h->magic)) != 0)
        return gp_fail(GPUPATH_ERR_INVALID, "%s is not a gpupath receipt file", path);
    if (got < sizeof *h)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE, "%s is cut off inside its header", path);
    if (h->version != GP_FILE_VERSION)
        return gp_fail(GPUPATH_ERR_INVALID,
                       "%s has format version %u, and this gpupath reads version %d: upgrade it",
                       path, h->version, GP_FILE_VERSION);
    if (h->header_bytes < sizeof *h || h->rank < 0 || h->rank >= h->ranks)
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

static gpupath_status_t read_blocks(FILE *in, const gp_file_t *file, gp_block_type_t type,
                                    gp_visit_t *visit, void *argument)
{
    gp_block_header_t block;
    gp_receipt_t slot;
    for (off_t at = file->header.header_bytes;
         fseeko(in, at, SEEK_SET) == 0 && fread(&slot, sizeof slot, 1, in) == 1;
         at += block.bytes) {
        memcpy(&block, &slot, sizeof block);
        if (block.type == 0 && block.bytes == 0 && !(file->header.flags & GP_FILE_FINISHED))
            break; /* reserved, and not yet written */
        if (block.bytes == 0 || block.bytes % sizeof slot != 0)
            return gp_fail(GPUPATH_ERR_INVALID, "%s is damaged at byte %lld", file->path,
                           (long long)at);
        for (size_t i = 1; block.type == type && i < block.bytes / sizeof slot; i++) {
            if (fread(&slot, sizeof slot, 1, in) != 1 || slot.state == GP_STATE_UNUSED)
                break;
            visit(file, &slot, argument);
        }
    }
    if (ferror(in))
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot read %s: %s", file->path, strerror(errno));
    return GPUPATH_OK;
}

gpupath_status_t gp_file_read(const gp_file_t *file, gp_block_type_t type, gp_visit_t *visit,
                              void *argument)
{
    FILE *in = fopen(file->path, "rbe");
    if (!in)
        return gp_fail(GPUPATH_ERR_SYSTEM, "cannot open %s: %s", file->path, strerror(errno));
    gpupath_status_t status = read_blocks(in, file, type, visit, argument);
    fclose(in);
    return status;
}

static void match_nic(const gp_file_t *file, const gp_receipt_t *slot, void *argument)
{
    gp_nic_name_t *wanted = argument;
    gp_nic_name_t name;
    (void)file;
    memcpy(&name, slot, sizeof name);
    if (name.number == wanted->number)
        *wanted = name;
}

gp_nic_name_t gp_file_nic(const gp_file_t *file, gp_link_t link)
{
    gp_nic_name_t name = {.number = link.nvlinks};
    if (link.class_ == GP_LINK_NIC)
        gp_file_read(file, GP_BLOCK_NICS, match_nic, &name);
    make_printable(name.device, sizeof name.device);
    return name;
}
