/* A hash table from two words to a pointer. A zeroed map is empty. Not thread-safe. */
#ifndef GP_BASE_MAP_H
#define GP_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct gp_key {
    uint64_t a, b;
} gp_key_t;

typedef struct gp_map {
    struct gp_map_slot *slots;
    size_t capacity, count;
} gp_map_t;

static inline gp_key_t gp_key(uint64_t a, uint64_t b)
{
    return (gp_key_t){a, b};
}

void *gp_map_get(const gp_map_t *map, gp_key_t key);
/* `value` may not be NULL. */
void gp_map_put(gp_map_t *map, gp_key_t key, void *value);
void gp_map_remove(gp_map_t *map, gp_key_t key);
/* Visits each value, in no order; start with *cursor at 0. NULL at the end. */
void *gp_map_next(const gp_map_t *map, size_t *cursor);
/* Empties the map, passing each value to `release` if that is given. */
void gp_map_clear(gp_map_t *map, void (*release)(void *));

#endif
