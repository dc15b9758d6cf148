#include "engine/trace/sites.h"

#include "base/shared.h"
#include "base/stamp.h"
#include "base/status.h"
#include "engine/core/comm.h"
#include "engine/core/job.h"
#include "engine/core/lock.h"
#include "engine/trace/script.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>

static gp_map_t sites;

typedef struct search {
    uintptr_t address; /* becomes the address in its file */
    gp_stamp_t stamp;
    char path[PATH_MAX];
} search_t;

static size_t rounded(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static void read_build_id(const char *notes, const ElfW(Phdr) * part, gp_stamp_t *stamp)
{
    size_t unit = part->p_align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= part->p_memsz;) {
        memcpy(&note, notes + at, sizeof note);
        size_t value = rounded(at + sizeof note + note.n_namesz, unit);
        if (value + note.n_descsz <= part->p_memsz && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof "GNU" && !memcmp(notes + at + sizeof note, "GNU", sizeof "GNU"))
            *stamp = gp_stamp_of_build(notes + value, note.n_descsz);
        at = rounded(value + note.n_descsz, unit);
    }
}

static int find_file(struct dl_phdr_info *info, size_t size, void *argument)
{
    search_t *search = argument;
    const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum;
    bool inside = false;
    (void)size;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < end; part++)
        inside |= part->p_type == PT_LOAD &&
                  search->address - info->dlpi_addr - part->p_vaddr < part->p_memsz;
    if (!inside)
        return 0;
    search->address -= info->dlpi_addr;
    snprintf(search->path, sizeof search->path, "%s",
             *info->dlpi_name ? info->dlpi_name : "/proc/self/exe");
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < end; part++)
        if (part->p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            read_build_id((const char *)(info->dlpi_addr + part->p_vaddr), part, &search->stamp);
    return 1;
}

/* The report turns it into a line, so that no debugging library is loaded into the program. */
static void describe(uint16_t number, const void *caller, uint64_t what)
{
    search_t *search = gp_alloc(sizeof *search);
    char *text = NULL;
    search->address = (uintptr_t)caller - 1; /* inside the call */
    char *path = dl_iterate_phdr(find_file, search) ? realpath(search->path, NULL) : NULL;
    if (path && !*search->stamp.text)
        search->stamp = gp_stamp_of_file(path);
    if (path && asprintf(&text, "%s %s", search->stamp.text, path) < 0)
        text = NULL;
    gp_fact_t site = {.kind = GP_FACT_SITE, .key = number, .a = search->address, .b = what};
    gp_writer_add_fact(gp_engine.writer, &site, text ? text : "");
    free(text);
    free(path);
    free(search);
}

static void describe_line(uint16_t number, const gp_script_line_t *line, uint64_t what)
{
    char *text = gp_text_format(GP_STAMP_OF_SCRIPT " %s", line->file);
    gp_fact_t site = {.kind = GP_FACT_SITE, .key = number, .a = (uint64_t)line->number, .b = what};
    gp_writer_add_fact(gp_engine.writer, &site, text);
    free(text);
}

static void name_region(const gp_region_t *region)
{
    gp_fact_t fact = {.kind = GP_FACT_REGION, .key = region->number};
    if (!gp_facts_find(gp_writer_facts(gp_engine.writer), GP_FACT_REGION, fact.key))
        gp_writer_add_fact(gp_engine.writer, &fact, region->name);
}

GP_COLD static uint16_t add_site(gp_key_t key, const void *caller, const gp_region_t *region)
{
    if (sites.count == UINT16_MAX)
        return 0;
    uint16_t *number = gp_alloc(sizeof *number);
    gp_map_put(&sites, key, number);
    *number = (uint16_t)sites.count;
    if (region)
        name_region(region);
    if (gp_script_line_of(caller))
        describe_line(*number, gp_script_line_of(caller), key.b);
    else
        describe(*number, caller, key.b);
    return *number;
}

uint16_t gp_site_of(const void *caller, gp_call_t call)
{
    const gp_region_t *region = gpupath_private_region;
    gp_key_t key = gp_key((uintptr_t)caller, (uint64_t)(region ? region->number : 0) << 8 | call);
    const uint16_t *number = gp_map_get(&sites, key);
    return number ? *number : add_site(key, caller, region);
}

void gp_sites_close(void)
{
    gp_map_clear(&sites, free);
}

void gp_engine_comm_named(MPI_Comm handle, const char *name)
{
    enum { MOST_NAMES = 1 << 16 };
    static size_t names;
    uint64_t id = gp_comm_of(handle)->id;
    gp_lock();
    if (id != GP_COMM_FOREIGN && names < MOST_NAMES) {
        char text[MPI_MAX_OBJECT_NAME];
        snprintf(text, sizeof text, "%s", name);
        gp_writer_add_fact(gp_engine.writer, &(gp_fact_t){.kind = GP_FACT_COMM, .key = id}, text);
        names++;
    }
    gp_unlock();
}
