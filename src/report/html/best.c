#include "report/html/best.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

static int by_serial(const void *left, const void *right)
{
    const gp_score_t *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_score(const void *left, const void *right)
{
    const gp_score_t *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : by_serial(a, b);
}

static void thin(gp_best_t *best)
{
    if (best->count <= best->most)
        return;
    qsort(best->items, best->count, best->item_bytes, by_score);
    best->count = best->most;
    memcpy(&best->least, best->items + (best->most - 1) * best->item_bytes, sizeof best->least);
}

void gp_best_offer(gp_best_t *best, const void *item)
{
    if (!gp_best_wants(best, ((const gp_score_t *)item)->score))
        return;
    if (!best->items)
        best->items = gp_alloc(2 * best->most * best->item_bytes);
    memcpy(best->items + best->count++ * best->item_bytes, item, best->item_bytes);
    if (best->count == 2 * best->most)
        thin(best);
}

void *gp_best_unite(gp_best_t *lists, size_t list_count, size_t *count)
{
    const size_t bytes = lists->item_bytes;
    size_t all = 0;
    for (size_t i = 0; i < list_count; i++)
        all += lists[i].most;
    char *items = gp_alloc(all * bytes);
    all = 0;
    for (gp_best_t *list = lists; list < lists + list_count; list++) {
        thin(list);
        if (list->items)
            memcpy(items + all * bytes, list->items, list->count * bytes);
        all += list->count;
        free(list->items);
    }
    qsort(items, all, bytes, by_serial);
    *count = 0;
    for (size_t i = 0; i < all; i++)
        if (!*count || by_serial(items + (*count - 1) * bytes, items + i * bytes))
            memmove(items + (*count)++ * bytes, items + i * bytes, bytes);
    return items;
}
