#include "base/estimator.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/status.h"

/* A candidate's first round pays for setting it up, and is not counted. */
enum { WARM_UP = 1, KEEPS_PRIORITY_WARM_UP = 7, FEWEST_ROUNDS = 3, MARGIN_PERCENT = 8 };
/* Comparing slow rounds with quick ones is most of a margin already. */
enum { WARY_WARM_UP = 2, WARY_ROUNDS = 7, WARY_MARGIN_PERCENT = 3 };
#define NEVER_WINS (UINT64_C(1) << 50)
/* A trial ends at its first round that is this many times as slow. */
enum { HOPELESS = 3 };
enum { FIRST_PATIENCE = 32, PATIENCE_GROWTH = 4, MOST_PATIENCE = 1024 };

static bool beats(uint64_t challenger, uint64_t holder)
{
    return challenger * (100 + MARGIN_PERCENT) < holder * 100;
}

/* The cheapest candidate, if it beats the one in use; else that one. */
static int favourite(const gp_costs_t *costs)
{
    int best = costs->in_use;
    for (int other = 0; other < GP_MOST_CANDIDATES && costs->ns[other]; other++)
        if (costs->ns[other] < costs->ns[best] && beats(costs->ns[other], costs->ns[costs->in_use]))
            best = other;
    return best;
}

int gp_costs_pick(const gp_costs_t *costs)
{
    return costs->on_trial ? costs->tried : favourite(costs);
}

void gp_estimator_open(gp_estimator_t *estimator, const uint64_t *best_case_ns, int count,
                       bool keeps_priority, uint64_t seed)
{
    *estimator =
        (gp_estimator_t){.history[0].to_ignore = keeps_priority ? KEEPS_PRIORITY_WARM_UP : WARM_UP,
                         .patience = FIRST_PATIENCE,
                         .dice = seed};
    for (int i = 0; i < count; i++) {
        estimator->costs.ns[i] = estimator->best_case_ns[i] = best_case_ns[i];
        estimator->costs.ns[0] = gp_min(estimator->costs.ns[0], best_case_ns[i]);
    }
}

void gp_estimator_open_wary(gp_estimator_t *estimator, uint64_t seed)
{
    gp_estimator_open(estimator, (uint64_t[]){1, NEVER_WINS}, 2, true, seed);
    estimator->wary = true;
}

void gp_estimator_allow_trials(gp_estimator_t *estimator, bool allowed)
{
    estimator->best_case_ns[1] = allowed ? 1 : NEVER_WINS;
}

/* Not the median: a rank that takes turns with another may be slow less than half the time. */
static uint64_t typical(const gp_estimator_t *estimator, int candidate)
{
    const struct gp_history *history = &estimator->history[candidate];
    uint64_t sorted[GP_ESTIMATOR_WINDOW] = {0};
    size_t count = gp_min(history->count, GP_ESTIMATOR_WINDOW);
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place && sorted[place - 1] > history->rounds[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = history->rounds[i];
    }
    if (!estimator->wary || candidate != estimator->costs.in_use)
        return sorted[(count - 1) * 2 / 3];
    return sorted[(count - 1) / 3] * (100 + MARGIN_PERCENT) / (100 + WARY_MARGIN_PERCENT);
}

static uint64_t fewest_rounds(const gp_estimator_t *estimator)
{
    return estimator->wary ? WARY_ROUNDS : FEWEST_ROUNDS;
}

/* The pause is a multiple of what the last trial cost, and the next one presumably will. */
static void end_trial(gp_estimator_t *estimator, uint64_t now)
{
    gp_costs_t *costs = &estimator->costs;
    costs->on_trial = false;
    if (beats(costs->ns[costs->tried], costs->ns[costs->in_use])) {
        uint8_t winner = costs->tried;
        costs->tried = costs->in_use;
        costs->in_use = winner;
        if (estimator->wary) { /* each is now judged in the other's part */
            costs->ns[winner] = typical(estimator, winner);
            costs->ns[costs->tried] = gp_max(typical(estimator, costs->tried), costs->ns[winner]);
        }
    }
    uint64_t length = (WARM_UP + fewest_rounds(estimator) + 1) * costs->ns[costs->tried];
    uint64_t pause = gp_max(length, GP_MILLISECOND) * estimator->patience;
    estimator->dice = gp_hash_pair(estimator->dice, now);
    estimator->next_trial = now + pause + estimator->dice % pause;
    estimator->patience = gp_min(PATIENCE_GROWTH * estimator->patience, MOST_PATIENCE);
}

/* What is known of a challenger may be old, so it is measured again before it takes over. */
static void consider_trial(gp_estimator_t *estimator, uint64_t now)
{
    gp_costs_t *costs = &estimator->costs;
    int other = favourite(costs);
    for (int step = 1;
         step <= GP_MOST_CANDIDATES && other == costs->in_use && now >= estimator->next_trial;
         step++) {
        int next = (costs->tried + step) % GP_MOST_CANDIDATES;
        if (costs->ns[next] && beats(estimator->best_case_ns[next], costs->ns[costs->in_use]))
            other = next;
    }
    costs->on_trial = other != costs->in_use;
    if (costs->on_trial) {
        costs->tried = (uint8_t)other;
        estimator->history[other] =
            (struct gp_history){.to_ignore = estimator->wary ? WARY_WARM_UP : WARM_UP};
    }
}

static void close_round(gp_estimator_t *estimator, int candidate, uint64_t ns, uint64_t now)
{
    gp_costs_t *costs = &estimator->costs;
    struct gp_history *history = &estimator->history[candidate];
    if (history->to_ignore) {
        history->to_ignore--;
        return;
    }
    history->rounds[history->count++ % GP_ESTIMATOR_WINDOW] = ns;
    bool tried = costs->on_trial && candidate == costs->tried;
    bool hopeless = tried && ns > HOPELESS * costs->ns[costs->in_use];
    /* Sorting costs as much as a small message's other work, and seldom changes anything. */
    bool as_before = costs->measured[candidate] && !tried && history->count % GP_ESTIMATOR_WINDOW &&
                     ns < costs->ns[candidate] / 4 * 5;
    if ((history->count < fewest_rounds(estimator) && !hopeless) || as_before)
        return;
    costs->ns[candidate] = hopeless ? ns : typical(estimator, candidate);
    costs->measured[candidate] = true;
    if (tried)
        end_trial(estimator, now);
    else if (!costs->on_trial)
        consider_trial(estimator, now);
}

void gp_estimator_add(gp_estimator_t *estimator, int candidate, uint64_t ns, uint64_t began,
                      uint64_t ended)
{
    struct gp_history *history = &estimator->history[candidate];
    if (history->members && began >= history->first_ended) {
        uint64_t mean = history->sum / history->members;
        history->sum = history->members = 0;
        close_round(estimator, candidate, mean, ended);
    }
    if (!history->members++)
        history->first_ended = ended;
    history->sum += ns;
}
