/* Keeps the items with the highest scores, in bounded memory. */
#ifndef GP_REPORT_HTML_BEST_H
#define GP_REPORT_HTML_BEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every item begins with this. Of equal scores, the lower serial wins. */
typedef struct gp_score {
    uint64_t score, serial;
} gp_score_t;

/* Set the first two, and zero the rest. */
typedef struct gp_best {
    size_t most, item_bytes;
    char *items;
    size_t count;
    uint64_t least;
} gp_best_t;

static inline bool gp_best_wants(const gp_best_t *best, uint64_t score)
{
    return !best->least || score > best->least;
}

void gp_best_offer(gp_best_t *best, const void *item);
/* The items of several lists in the order of their serials, each once. It frees the lists; free the
 * result. */
void *gp_best_unite(gp_best_t *lists, size_t list_count, size_t *count);

#endif
