/* A hash table from two words to a pointer. A zeroed map is empty. Not thread-safe. */
#ifndef GP_BASE_MAP_H
#define GP_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct gp_key {
    uint64_t a, b;
} gp_key_t;

struct gp_map_slot {
    gp_key_t key;
    void *value;
};

typedef struct gp_map {
    struct gp_map_slot *slots;
    size_t capacity, count;
} gp_map_t;

static inline gp_key_t gp_key(uint64_t a, uint64_t b)
{
    return (gp_key_t){a, b};
}

/* Every call of MPI's looks several things up, so a lookup is inline, and takes two products. */
static inline size_t gp_map_home(const gp_map_t *map, gp_key_t key)
{
    const uint64_t mixed = key.a * UINT64_C(0x9e3779b97f4a7c15) + key.b;
    const __uint128_t product = (__uint128_t)mixed * UINT64_C(0xbf58476d1ce4e5b9);
    return ((uint64_t)(product >> 64) ^ (uint64_t)product >> 32) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct gp_map_slot *gp_map_locate(const gp_map_t *map, gp_key_t key)
{
    for (size_t i = gp_map_home(map, key);; i = (i + 1) & (map->capacity - 1)) {
        struct gp_map_slot *slot = &map->slots[i];
        if (!slot->value || (slot->key.a == key.a && slot->key.b == key.b))
            return slot;
    }
}

static inline void *gp_map_get(const gp_map_t *map, gp_key_t key)
{
    return map->count ? gp_map_locate(map, key)->value : NULL;
}

/* `value` may not be NULL. */
void gp_map_put(gp_map_t *map, gp_key_t key, void *value);
void gp_map_remove(gp_map_t *map, gp_key_t key);
/* Visits each value, in no order; start with *cursor at 0. NULL at the end. */
void *gp_map_next(const gp_map_t *map, size_t *cursor);
/* Empties the map, passing each value to `release` if that is given. */
void gp_map_clear(gp_map_t *map, void (*release)(void *));

#endif
