/* A treap: a search tree by start, and a heap by a priority that is as good as random. */
#include "base/intervals.h"

#include "base/hash.h"
#include "base/status.h"

#include <stdbool.h>

/* Equal starts are ordered by where the ranges themselves lie. */
static bool follows(const gp_interval_t *a, const gp_interval_t *b)
{
    return a->from != b->from ? a->from > b->from : (uintptr_t)a > (uintptr_t)b;
}

static gp_interval_t *updated(gp_interval_t *tree)
{
    tree->reach = tree->to;
    for (int side = 0; side < 2; side++)
        if (tree->below[side])
            tree->reach = gp_max(tree->reach, tree->below[side]->reach);
    return tree;
}

static gp_interval_t *with(gp_interval_t *tree, gp_interval_t *interval)
{
    if (!tree)
        return updated(interval);
    bool side = follows(interval, tree);
    gp_interval_t *child = tree->below[side] = with(tree->below[side], interval);
    if (child->priority <= tree->priority)
        return updated(tree);
    tree->below[side] = child->below[!side];
    child->below[!side] = updated(tree);
    return updated(child);
}

/* All of `high` follows all of `low`. */
static gp_interval_t *joined(gp_interval_t *low, gp_interval_t *high)
{
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low->below[1] = joined(low->below[1], high);
        return updated(low);
    }
    high->below[0] = joined(low, high->below[0]);
    return updated(high);
}

static gp_interval_t *without(gp_interval_t *tree, const gp_interval_t *interval)
{
    if (tree == interval)
        return joined(tree->below[0], tree->below[1]);
    bool side = follows(interval, tree);
    tree->below[side] = without(tree->below[side], interval);
    return updated(tree);
}

void gp_intervals_add(gp_intervals_t *set, gp_interval_t *interval)
{
    interval->below[0] = interval->below[1] = NULL;
    interval->priority = gp_hash_pair((uintptr_t)interval, interval->from);
    set->root = with(set->root, interval);
}

void gp_intervals_remove(gp_intervals_t *set, gp_interval_t *interval)
{
    set->root = without(set->root, interval);
}

static size_t search(gp_interval_t *tree, uintptr_t address, gp_interval_t **found, size_t most)
{
    size_t count = 0;
    for (; tree && count < most && address < tree->reach; tree = tree->below[1]) {
        count += search(tree->below[0], address, found + count, most - count);
        if (address < tree->from)
            break;
        if (address < tree->to && count < most)
            found[count++] = tree;
    }
    return count;
}

size_t gp_intervals_at(const gp_intervals_t *set, uintptr_t address, gp_interval_t **found,
                       size_t most)
{
    return search(set->root, address, found, most);
}

void gp_interval_widen(gp_interval_t *span, gp_interval_t more)
{
    if (more.from == more.to)
        return;
    span->from = span->to ? gp_min(span->from, more.from) : more.from;
    span->to = gp_max(span->to, more.to);
}
