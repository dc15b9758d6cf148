#include "loader/objects.h"

#include "base/status.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EACH_SEGMENT(segment, info)                        \
    for (const ElfW(Phdr) * (segment) = (info)->dlpi_phdr; \
         (segment) < (info)->dlpi_phdr + (info)->dlpi_phnum; (segment)++)

static void *at(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static gp_object_t object_of(const struct dl_phdr_info *info)
{
    gp_object_t object = {.path = info->dlpi_name, .from = UINTPTR_MAX, .bias = info->dlpi_addr};
    uintptr_t to = 0;
    EACH_SEGMENT (segment, info) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            object.from = gp_min(object.from, start);
            to = gp_max(to, start + segment->p_memsz);
        }
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = at(start);
        if (segment->p_type == PT_GNU_RELRO) {
            object.locked_from = start;
            object.locked_to = start + segment->p_memsz;
        }
    }
    object.bytes = to - object.from;
    return object;
}

/* 0 if it has no such entry. */
static uintptr_t value_of(const gp_object_t *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker has made some of these addresses absolute, and left others. */
static const void *table_of(const gp_object_t *object, ElfW(Sxword) tag)
{
    uintptr_t address = value_of(object, tag);
    return at(address && address < object->bias ? object->bias + address : address);
}

const char *gp_object_soname(const gp_object_t *object)
{
    return (const char *)table_of(object, DT_STRTAB) + value_of(object, DT_SONAME);
}

static bool is_definition(const gp_object_t *object, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(object, DT_SYMTAB) + index;
    return symbol->st_shndx != SHN_UNDEF &&
           strcmp((const char *)table_of(object, DT_STRTAB) + symbol->st_name, name) == 0;
}

static bool is_in_gnu_table(const gp_object_t *object, const uint32_t *table, const char *name)
{
    enum { BUCKETS, FIRST_SYMBOL, FILTER_WORDS, HEADER_WORDS = 4 };
    const uint32_t *buckets = table + HEADER_WORDS + table[FILTER_WORDS] * sizeof(void *) / 4;
    const uint32_t *chains = buckets + table[BUCKETS];
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = 33 * hash + (unsigned char)*letter;
    for (uint32_t index = table[BUCKETS] ? buckets[hash % table[BUCKETS]] : 0; index; index++) {
        if (is_definition(object, index, name))
            return true;
        if (chains[index - table[FIRST_SYMBOL]] & 1) /* it ends the chain */
            break;
    }
    return false;
}

bool gp_object_defines(const gp_object_t *object, const char *name)
{
    const uint32_t *gnu = table_of(object, DT_GNU_HASH), *older = table_of(object, DT_HASH);
    if (gnu)
        return is_in_gnu_table(object, gnu, name);
    for (uint32_t index = 1; older && index < older[1]; index++) /* that counts the symbols */
        if (is_definition(object, index, name))
            return true;
    return false;
}

typedef struct search {
    gp_object_test_t *test;
    const void *argument, *after;
    gp_object_t *found;
} search_t;

static int visit(struct dl_phdr_info *info, size_t size, void *argument)
{
    search_t *search = argument;
    bool passed = !search->after;
    (void)size;
    *search->found = object_of(info);
    if (gp_object_holds(search->found, search->after))
        search->after = NULL;
    return passed && search->test(search->found, search->argument);
}

bool gp_object_find(gp_object_test_t *test, const void *argument, const void *after,
                    gp_object_t *object)
{
    return dl_iterate_phdr(visit, &(search_t){test, argument, after, object});
}

bool gp_object_at(const void *address, gp_object_t *object)
{
    return gp_object_find(gp_object_holds, address, NULL, object);
}

static bool defines(const gp_object_t *object, const void *name)
{
    return gp_object_defines(object, name);
}

bool gp_object_defining(const char *name, const void *after, gp_object_t *object)
{
    return gp_object_find(defines, name, after, object);
}

static void store(const gp_object_t *object, void **slot, void *address)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot / page_bytes;
    bool locked = page >= object->locked_from / page_bytes && page < object->locked_to / page_bytes;
    pthread_mutex_lock(&mutex);
    if (locked && mprotect(at(page * page_bytes), page_bytes, PROT_READ | PROT_WRITE) != 0)
        gp_die("cannot rebind the imports of %s: %s", object->path, strerror(errno));
    *slot = address;
    if (locked)
        mprotect(at(page * page_bytes), page_bytes, PROT_READ);
    pthread_mutex_unlock(&mutex);
}

void gp_object_rebind(const gp_object_t *object, gp_rebind_t *rebind, void *argument)
{
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    for (size_t t = 0; t < GP_COUNT(tables); t++) {
        const ElfW(Rela) *entries = table_of(object, tables[t][0]);
        for (size_t i = 0, count = value_of(object, tables[t][1]) / sizeof *entries; i < count;
             i++) {
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
            void **slot = at(object->bias + entries[i].r_offset);
            bool is_data = ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
            if (!symbol->st_name || is_data || entries[i].r_addend ||
                (uintptr_t)slot % sizeof *slot)
                continue;
            bool weak = symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
            void *wanted = rebind(names + symbol->st_name, weak, *slot, argument);
            if (wanted != *slot)
                store(object, slot, wanted);
        }
    }
}
