#ifndef GP_BASE_HASH_H
#define GP_BASE_HASH_H

#include <stdint.h>

static inline uint64_t gp_hash_mix(uint64_t x)
{
    x = (x ^ (x >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ (x >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ (x >> 32);
}

static inline uint64_t gp_hash_pair(uint64_t a, uint64_t b)
{
    return gp_hash_mix(gp_hash_mix(a) + b);
}

static inline uint64_t gp_hash_text(uint64_t seed, const char *text)
{
    for (; *text; text++)
        seed = gp_hash_pair(seed, (unsigned char)*text);
    return seed;
}

#endif
