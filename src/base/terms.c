#include "base/terms.h"

#include "base/status.h"

#include <stdio.h>

const char *gp_name_in(const char *const *names, size_t count, unsigned value)
{
    return value < count ? names[value] : NULL;
}

const char *gp_path_name(unsigned path)
{
    static const char *const names[] = {NULL, "host", "staged", "peer", "gdr"};
    return gp_name_in(names, GP_COUNT(names), path);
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
        snprintf(word.text, sizeof word.text, "NV%d", link.nvlinks);
    else if (link.class_ < GP_COUNT(names))
        snprintf(word.text, sizeof word.text, "%s", names[link.class_]);
    return word;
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
