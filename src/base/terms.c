#include "base/terms.h"

#include "base/status.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *gp_name_in(const char *const *names, size_t count, unsigned value)
{
    return value < count ? names[value] : NULL;
}

int gp_name_find(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

#define PATH(path, number, name, start_ns) path,
const gp_path_t gp_paths[] = {GP_TRANSPORT_PATHS(PATH) GP_PATH_HOST};

const char *gp_path_name(unsigned path)
{
#define NAME(path, number, name, start_ns) [path] = (name),
    static const char *const names[] = {[GP_PATH_HOST] = "host", GP_TRANSPORT_PATHS(NAME)};
    return gp_name_in(names, GP_COUNT(names), path);
}

double gp_path_start_ns(unsigned path)
{
#define START_NS(path, number, name, start_ns) [path] = (start_ns),
    static const double ns[] = {GP_TRANSPORT_PATHS(START_NS)};
    return path < GP_COUNT(ns) ? ns[path] : 0;
}

const char *gp_memory_name(unsigned memory)
{
    static const char *const names[] = {NULL,   "pageable", "pinned", "device",
                                        "pool", "vmm",      "managed"};
    return gp_name_in(names, GP_COUNT(names), memory);
}

gp_word_t gp_link_name(gp_link_t link)
{
    static const char *const names[] = {"",    "same-gpu", "NV",  "PIX", "PXB",
                                        "PHB", "NODE",     "SYS", "SHM", "MPI"};
    gp_word_t word = {""};
    if (link.class_ == GP_LINK_NVLINK)
        snprintf(word.text, sizeof word.text, "NV%d", link.number);
    else if (link.class_ == GP_LINK_NIC)
        snprintf(word.text, sizeof word.text, "NIC%d", link.number);
    else if (link.class_ < GP_COUNT(names))
        snprintf(word.text, sizeof word.text, "%s", names[link.class_]);
    return word;
}

gp_link_t gp_link_parse(const char *name)
{
    uint64_t links;
    if (!strncmp(name, "NV", 2) && gp_number_parse(name + 2, false, &links) && links &&
        links <= UINT8_MAX)
        return (gp_link_t){GP_LINK_NVLINK, (uint8_t)links};
    for (gp_link_t link = {GP_LINK_PIX, 0}; link.class_ <= GP_LINK_SYS; link.class_++)
        if (strcmp(name, gp_link_name(link).text) == 0)
            return link;
    return (gp_link_t){GP_LINK_UNKNOWN, 0};
}

bool gp_number_parse(const char *text, bool with_unit, uint64_t *value)
{
    static const char units[] = "KMGTP";
    char *end;
    if (!isdigit((unsigned char)*text))
        return false;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (errno)
        return false;
    unsigned shift = 0;
    if (with_unit) {
        end += *end == ' ';
        const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
        if (unit) {
            shift = 10 * (unsigned)(unit - units + 1);
            end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
        }
        end += toupper((unsigned char)*end) == 'B';
    }
    *value = number << shift;
    return !*end && number <= UINT64_MAX >> shift;
}

gp_word_t gp_size_name(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    while (unit + 1 < GP_COUNT(units) && bytes >> (10 * (unit + 1)))
        unit++;
    uint64_t scale = UINT64_C(1) << (10 * unit);
    gp_word_t word;
    snprintf(word.text, sizeof word.text, "%.*f %s", bytes % scale != 0,
             (double)bytes / (double)scale, units[unit]);
    return word;
}

gp_word_t gp_time_name(uint64_t ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    gp_word_t word;
    double value = (double)ns / 1e3;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < GP_COUNT(units); unit++)
        value /= 1e3;
    snprintf(word.text, sizeof word.text, "%.*f %s", ns && value < 99.95, value, units[unit]);
    return word;
}
