#include "base/meter.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/status.h"

/* A way's first round pays for setting it up, and is not counted. */
enum { FEWEST_ROUNDS = 3, MARGIN_PERCENT = 8, MOST_PATIENCE = 1024 };

static bool beats(uint64_t challenger, uint64_t holder)
{
    return challenger * (100 + MARGIN_PERCENT) < holder * 100;
}

int gp_costs_pick(const gp_costs_t *costs)
{
    int other = !costs->in_use;
    return costs->on_trial || beats(costs->ns[other], costs->ns[costs->in_use]) ? other
                                                                                : costs->in_use;
}

void gp_meter_open(gp_meter_t *meter, uint64_t best_case_0, uint64_t best_case_1, uint64_t seed)
{
    *meter = (gp_meter_t){.costs.ns = {gp_min(best_case_0, best_case_1), best_case_1},
                          .best_case_ns = {best_case_0, best_case_1},
                          .patience = 1,
                          .dice = seed};
}

static uint64_t median(const struct gp_history *history)
{
    uint64_t sorted[GP_METER_WINDOW] = {0};
    size_t count = gp_min(history->count - 1, GP_METER_WINDOW);
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place && sorted[place - 1] > history->rounds[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = history->rounds[i];
    }
    return sorted[(count - 1) / 2];
}

static void plan_trial(gp_meter_t *meter, uint64_t now)
{
    uint64_t length = (2 + FEWEST_ROUNDS) * meter->costs.ns[!meter->costs.in_use];
    uint64_t pause = gp_max(length, GP_MILLISECOND) * meter->patience;
    meter->dice = gp_hash_pair(meter->dice, now);
    meter->next_trial = now + pause + meter->dice % pause;
    meter->patience = gp_min(2 * meter->patience, MOST_PATIENCE);
}

static void reconsider(gp_meter_t *meter, int way, uint64_t now)
{
    gp_costs_t *costs = &meter->costs;
    int other = !costs->in_use;
    bool trial_ends = costs->on_trial && way == other;
    if (costs->on_trial && !trial_ends)
        return;
    costs->on_trial = false;
    if (gp_costs_pick(costs) == other) {
        costs->in_use = (uint8_t)other;
        if (!trial_ends)
            meter->history[other] = (struct gp_history){0};
        plan_trial(meter, now);
    } else if (trial_ends) {
        plan_trial(meter, now);
    } else if (now >= meter->next_trial &&
               beats(meter->best_case_ns[other], costs->ns[costs->in_use])) {
        costs->on_trial = true;
        meter->history[other] = (struct gp_history){0};
    }
}

void gp_meter_add(gp_meter_t *meter, int way, uint64_t ns, uint64_t began, uint64_t ended)
{
    struct gp_history *history = &meter->history[way];
    if (history->members && began >= history->first_ended) {
        if (history->count++)
            history->rounds[(history->count - 2) % GP_METER_WINDOW] =
                history->sum / history->members;
        history->sum = history->members = 0;
        if (history->count > FEWEST_ROUNDS) {
            meter->costs.ns[way] = median(history);
            meter->costs.measured[way] = true;
            reconsider(meter, way, ended);
        }
    }
    if (!history->members++)
        history->first_ended = ended;
    history->sum += ns;
}
