#include "base/cpus.h"

#include "base/status.h"

#include <ctype.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int gp_cpus_next(const gp_cpus_t *cpus, int cpu)
{
    for (; cpu < GP_MAX_CPUS; cpu = (cpu | 63) + 1) {
        uint64_t rest = cpus->words[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int gp_cpus_count(const gp_cpus_t *cpus)
{
    int count = 0;
    for (size_t i = 0; i < GP_COUNT(cpus->words); i++)
        count += __builtin_popcountll(cpus->words[i]);
    return count;
}

bool gp_cpus_empty(const gp_cpus_t *cpus)
{
    return gp_cpus_next(cpus, 0) < 0;
}

bool gp_cpus_equal(const gp_cpus_t *a, const gp_cpus_t *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool gp_cpus_meet(const gp_cpus_t *a, const gp_cpus_t *b)
{
    for (size_t i = 0; i < GP_COUNT(a->words); i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

void gp_cpus_join(gp_cpus_t *cpus, const gp_cpus_t *more)
{
    for (size_t i = 0; i < GP_COUNT(cpus->words); i++)
        cpus->words[i] |= more->words[i];
}

void gp_cpus_keep(gp_cpus_t *cpus, const gp_cpus_t *these)
{
    for (size_t i = 0; i < GP_COUNT(cpus->words); i++)
        cpus->words[i] &= these->words[i];
}

void gp_cpus_drop(gp_cpus_t *cpus, const gp_cpus_t *these)
{
    for (size_t i = 0; i < GP_COUNT(cpus->words); i++)
        cpus->words[i] &= ~these->words[i];
}

/* hwloc's own parsers take any text, and any number of CPUs. These read other people's files. */
static int take_cpu(const char **text)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return -1;
    unsigned long cpu = strtoul(*text, &end, 10);
    *text = end;
    return cpu < GP_MAX_CPUS ? (int)cpu : -1;
}

bool gp_cpus_parse_list(const char *text, gp_cpus_t *cpus)
{
    gp_cpus_t found = {0};
    /* Lists ascend. Holding them to it catches two that have run together. */
    for (int last = -1; *text;) {
        if (last >= 0 && *text++ != ',')
            return false;
        int first = take_cpu(&text);
        if (first <= last)
            return false;
        last = first;
        if (*text == '-') {
            text++;
            last = take_cpu(&text);
        }
        if (last < first)
            return false;
        for (int cpu = first; cpu <= last; cpu++)
            gp_cpus_add(&found, cpu);
    }
    *cpus = found;
    return true;
}

bool gp_cpus_parse_mask(const char *text, gp_cpus_t *cpus)
{
    gp_cpus_t found = {0};
    bool in_words = strchr(text, ',');
    size_t word = 0;
    size_t bit = 0;
    for (size_t at = strlen(text); at--;) {
        int c = tolower((unsigned char)text[at]);
        if (c == ',') {
            bit = 32 * ++word;
        } else if (c == 'x' && at && text[at - 1] == '0' && (at == 1 || text[at - 2] == ',')) {
            at--;
        } else if (!isxdigit(c) || (in_words && bit == 32 * (word + 1))) {
            return false;
        } else {
            uint64_t digit = (uint64_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
            if (digit && bit >= GP_MAX_CPUS)
                return false;
            if (digit)
                found.words[bit / 64] |= digit << bit % 64;
            bit += 4;
        }
    }
    *cpus = found;
    return true;
}

gp_cpus_text_t gp_cpus_list(const gp_cpus_t *cpus)
{
    gp_cpus_text_t list;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    if (!set || hwloc_bitmap_from_ulongs(set, GP_COUNT(cpus->words), cpus->words) != 0)
        gp_die("out of memory while listing CPUs");
    hwloc_bitmap_list_snprintf(list.text, sizeof list.text, set);
    hwloc_bitmap_free(set);
    return list;
}

gp_cpus_text_t gp_cpus_mask(const gp_cpus_t *cpus)
{
    gp_cpus_text_t mask;
    char *end = mask.text;
    for (int word = GP_MAX_CPUS / 32; word--;) {
        unsigned bits = (unsigned)(cpus->words[word / 2] >> word % 2 * 32);
        if (bits || end > mask.text || !word)
            end += sprintf(end, "0x%08x%s", bits, word ? "," : "");
    }
    return mask;
}
