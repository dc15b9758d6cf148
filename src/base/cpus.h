/* A set of CPUs, by the kernel's numbers. A plain value: copy it, and free nothing. */
#ifndef GP_BASE_CPUS_H
#define GP_BASE_CPUS_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_MAX_CPUS = 8192 }; /* the most that Linux can be built for */

typedef struct gp_cpus {
    uint64_t words[GP_MAX_CPUS / 64];
} gp_cpus_t;

/* Holds the longest list: "0-1,3-4,..." takes ten characters for three CPUs. */
typedef struct gp_cpus_text {
    char text[4 * GP_MAX_CPUS];
} gp_cpus_text_t;

static inline bool gp_cpus_has(const gp_cpus_t *cpus, int cpu)
{
    return cpus->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void gp_cpus_add(gp_cpus_t *cpus, int cpu)
{
    cpus->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* The first CPU from `cpu` on, or -1. */
int gp_cpus_next(const gp_cpus_t *cpus, int cpu);
int gp_cpus_count(const gp_cpus_t *cpus);
bool gp_cpus_empty(const gp_cpus_t *cpus);
bool gp_cpus_equal(const gp_cpus_t *a, const gp_cpus_t *b);
bool gp_cpus_meet(const gp_cpus_t *a, const gp_cpus_t *b);
void gp_cpus_join(gp_cpus_t *cpus, const gp_cpus_t *more);
void gp_cpus_keep(gp_cpus_t *cpus, const gp_cpus_t *these);
void gp_cpus_drop(gp_cpus_t *cpus, const gp_cpus_t *these);

/* "0-7,16-23", or nothing. */
bool gp_cpus_parse_list(const char *text, gp_cpus_t *cpus);
/* Hexadecimal, highest first, whole or in words of 32 bits: "0xff00", "0x000000ff,,0x0". */
bool gp_cpus_parse_mask(const char *text, gp_cpus_t *cpus);
gp_cpus_text_t gp_cpus_list(const gp_cpus_t *cpus);
gp_cpus_text_t gp_cpus_mask(const gp_cpus_t *cpus);

#endif
