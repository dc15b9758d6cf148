#include "loader/objects.h"

#include "base/status.h"

#include <errno.h>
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
    const void *address;
    const char *name;
    gp_object_t *found;
} search_t;

static int holds_address(struct dl_phdr_info *info, size_t size, void *argument)
{
    const search_t *search = argument;
    (void)size;
    *search->found = object_of(info);
    return gp_object_holds(search->found, search->address);
}

bool gp_object_at(const void *address, gp_object_t *object)
{
    return dl_iterate_phdr(holds_address, &(search_t){address, NULL, object});
}

static int defines_name(struct dl_phdr_info *info, size_t size, void *argument)
{
    search_t *search = argument;
    bool passed = !search->address;
    if (holds_address(info, size, search))
        search->address = NULL;
    return passed && gp_object_defines(search->found, search->name);
}

bool gp_object_defining(const char *name, const void *after, gp_object_t *object)
{
    return dl_iterate_phdr(defines_name, &(search_t){after, name, object});
}

typedef struct rebinding {
    const void *inside;
    gp_rebind_t *rebind;
    void *argument;
    /* Of the object that is being visited. */
    gp_object_t object;
    uintptr_t locked_from, locked_to; /* the pages that the dynamic linker has made read-only */
} rebinding_t;

/* dl_iterate_phdr holds a lock, so no other thread protects the page meanwhile. */
static void store(const rebinding_t *r, void **slot, void *address)
{
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)slot / page_bytes;
    bool locked = page >= r->locked_from / page_bytes && page < r->locked_to / page_bytes;
    if (locked && mprotect(at(page * page_bytes), page_bytes, PROT_READ | PROT_WRITE) != 0)
        gp_die("cannot rebind the imports of %s: %s", r->object.path, strerror(errno));
    *slot = address;
    if (locked)
        mprotect(at(page * page_bytes), page_bytes, PROT_READ);
}

static void rebind_table(const rebinding_t *r, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *relocations = table_of(&r->object, table);
    const ElfW(Sym) *symbols = table_of(&r->object, DT_SYMTAB);
    const char *names = table_of(&r->object, DT_STRTAB);
    for (size_t i = 0, count = value_of(&r->object, size) / sizeof *relocations; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void **slot = at(r->object.bias + relocations[i].r_offset);
        if (symbol->st_shndx != SHN_UNDEF || !symbol->st_name || relocations[i].r_addend ||
            (uintptr_t)slot % sizeof *slot)
            continue;
        void *wanted = r->rebind(names + symbol->st_name,
                                 ELF64_ST_BIND(symbol->st_info) == STB_WEAK, *slot, r->argument);
        if (wanted != *slot)
            store(r, slot, wanted);
    }
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    rebinding_t r = *(const rebinding_t *)argument;
    (void)size;
    r.object = object_of(info);
    if (r.inside && !gp_object_holds(&r.object, r.inside))
        return 0;
    EACH_SEGMENT (segment, info) {
        if (segment->p_type == PT_GNU_RELRO) {
            r.locked_from = info->dlpi_addr + segment->p_vaddr;
            r.locked_to = r.locked_from + segment->p_memsz;
        }
    }
    rebind_table(&r, DT_JMPREL, DT_PLTRELSZ);
    rebind_table(&r, DT_RELA, DT_RELASZ);
    return 0;
}

void gp_imports_rebind(const void *inside, gp_rebind_t *rebind, void *argument)
{
    dl_iterate_phdr(rebind_object,
                    &(rebinding_t){.inside = inside, .rebind = rebind, .argument = argument});
}
