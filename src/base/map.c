#include "base/map.h"

#include "base/status.h"

#include <stdlib.h>

static void grow(gp_map_t *map)
{
    gp_map_t old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 32;
    map->slots = gp_alloc(map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *gp_map_locate(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void gp_map_put(gp_map_t *map, gp_key_t key, void *value)
{
    if (2 * (map->count + 1) > map->capacity)
        grow(map);
    struct gp_map_slot *slot = gp_map_locate(map, key);
    map->count += !slot->value;
    *slot = (struct gp_map_slot){key, value};
}

void gp_map_remove(gp_map_t *map, gp_key_t key)
{
    struct gp_map_slot *slot = map->count ? gp_map_locate(map, key) : NULL;
    if (!slot || !slot->value)
        return;
    /* Pull later entries back over the hole, so that no tombstones pile up in a long job. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - gp_map_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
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
