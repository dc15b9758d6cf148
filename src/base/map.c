#include "base/map.h"

#include "base/hash.h"
#include "base/status.h"

#include <stdlib.h>

struct gp_map_slot {
    gp_key_t key;
    void *value;
};

static size_t home_of(const gp_map_t *map, gp_key_t key)
{
    return gp_hash_pair(key.a, key.b) & (map->capacity - 1);
}

/* The key's slot, or the empty one where it belongs. */
static struct gp_map_slot *locate(const gp_map_t *map, gp_key_t key)
{
    for (size_t i = home_of(map, key);; i = (i + 1) & (map->capacity - 1)) {
        struct gp_map_slot *slot = &map->slots[i];
        if (!slot->value || (slot->key.a == key.a && slot->key.b == key.b))
            return slot;
    }
}

static void grow(gp_map_t *map)
{
    gp_map_t old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 32;
    map->slots = gp_alloc(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *locate(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void *gp_map_get(const gp_map_t *map, gp_key_t key)
{
    return map->count ? locate(map, key)->value : NULL;
}

void gp_map_put(gp_map_t *map, gp_key_t key, void *value)
{
    if (2 * (map->count + 1) > map->capacity)
        grow(map);
    struct gp_map_slot *slot = locate(map, key);
    map->count += !slot->value;
    *slot = (struct gp_map_slot){key, value};
}

void gp_map_remove(gp_map_t *map, gp_key_t key)
{
    struct gp_map_slot *slot = map->count ? locate(map, key) : NULL;
    if (!slot || !slot->value)
        return;
    /* Pull later entries back over the hole, so that no tombstones pile up in a long job. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
}

void *gp_map_next(const gp_map_t *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void gp_map_clear(gp_map_t *map, void (*release)(void *))
{
    size_t cursor = 0;
    for (void *value; release && (value = gp_map_next(map, &cursor));)
        release(value);
    free(map->slots);
    *map = (gp_map_t){0};
}
