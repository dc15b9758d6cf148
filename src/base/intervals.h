/* A set of address ranges that may overlap, in which the ones that hold an address are found in
 * logarithmic time. The caller owns each range. A zeroed set is empty. Not thread-safe. */
#ifndef GP_BASE_INTERVALS_H
#define GP_BASE_INTERVALS_H

#include <stddef.h>
#include <stdint.h>

typedef struct gp_interval {
    uintptr_t from, to; /* `to` is just past its end */
    /* The set's own. */
    uintptr_t reach; /* the highest `to` in its subtree */
    uint64_t priority;
    struct gp_interval *below[2];
} gp_interval_t;

typedef struct gp_intervals {
    gp_interval_t *root;
} gp_intervals_t;

void gp_intervals_add(gp_intervals_t *set, gp_interval_t *interval);
/* It must be in the set. */
void gp_intervals_remove(gp_intervals_t *set, gp_interval_t *interval);
/* NULL unless the set has exactly one. */
static inline const gp_interval_t *gp_intervals_only(const gp_intervals_t *set)
{
    return set->root && !set->root->below[0] && !set->root->below[1] ? set->root : NULL;
}

/* Finds up to `most` that hold the address, and returns how many. */
size_t gp_intervals_at(const gp_intervals_t *set, uintptr_t address, gp_interval_t **found,
                       size_t most);

/* Makes `span`, which may be zeroed, cover `more` too. It must be in no set. */
void gp_interval_widen(gp_interval_t *span, gp_interval_t more);

#endif
