#include "unit.h"

#include "base/estimator.h"
#include "base/status.h"
#include "record/format.h"

typedef struct world {
    gp_estimator_t estimator;
    uint64_t now, dice, times[2], changes;
} world_t;

static void open_world(world_t *w)
{
    *w = (world_t){.now = 1, .dice = 1};
    gp_estimator_open(&w->estimator, (uint64_t[]){8000, 15000}, 2, false, 7);
}

/* Each cost varies by a tenth, and one message in 50 is held up for a millisecond. */
static void run(world_t *w, uint64_t cost_0, uint64_t cost_1, int messages)
{
    w->times[0] = w->times[1] = w->changes = 0;
    for (int i = 0; i < messages; i++) {
        int before = w->estimator.costs.in_use;
        int way = gp_costs_pick(&w->estimator.costs);
        w->dice = w->dice * 6364136223846793005U + 1442695040888963407U;
        uint64_t ns =
            (way ? cost_1 : cost_0) * (95 + (w->dice >> 33) % 11) / 100 + (i % 50 ? 0 : 1000000);
        gp_estimator_add(&w->estimator, way, ns, w->now, w->now + ns);
        w->now += ns;
        w->times[way]++;
        w->changes += w->estimator.costs.in_use != before;
    }
}

TEST(a_way_that_cannot_win_is_never_tried)
{
    world_t w;
    open_world(&w);
    run(&w, 11000, 20000, 100000);
    assert_int_equal(w.times[1], 0);
}

TEST(the_slow_way_is_left_soon_and_tried_seldom)
{
    world_t w;
    open_world(&w);
    run(&w, 150000, 20000, 10);
    assert_in_range(w.times[0], 4, 6);
    run(&w, 150000, 20000, 200000);
    assert_in_range(w.times[0], 5, 100);
    assert_int_equal(w.changes, 0);
}

TEST(a_near_tie_does_not_flap)
{
    world_t w;
    open_world(&w);
    run(&w, 30000, 30500, 1000);
    run(&w, 30000, 30500, 200000);
    assert_in_range(w.changes, 0, 2);
}

TEST(a_change_in_the_machine_is_found)
{
    world_t w;
    open_world(&w);
    run(&w, 150000, 20000, 200000);
    run(&w, 10000, 20000, 400000);
    assert_int_equal(w.estimator.costs.in_use, 0);
    run(&w, 150000, 20000, 20);
    assert_int_equal(w.estimator.costs.in_use, 1);
}

/* Way 0 takes 140 us more whenever the other rank was the last to use it. */
TEST(of_two_ranks_on_one_gpu_one_keeps_it)
{
    gp_estimator_t meters[2];
    uint64_t now = 1;
    int last_user = -1, switches = 0;
    for (int rank = 0; rank < 2; rank++)
        gp_estimator_open(&meters[rank], (uint64_t[]){8000, 15000}, 2, rank == 0, (uint64_t)rank);
    for (int i = 0; i < 2000; i++) {
        int rank = i % 2, way = gp_costs_pick(&meters[rank].costs);
        bool switched = way == 0 && last_user != rank;
        uint64_t ns = way ? 25000 : switched ? 150000 : 10000;
        gp_estimator_add(&meters[rank], way, ns, now, now + ns);
        now += ns;
        switches += switched;
        last_user = way ? last_user : rank;
    }
    assert_true(meters[0].costs.in_use == 0 && meters[1].costs.in_use == 1);
    assert_in_range(switches, 1, 30);
}

TEST(a_way_that_is_often_slow_is_left)
{
    world_t w;
    open_world(&w);
    run(&w, 9000, 20000, 100);
    for (int i = 0; i < 30; i++) {
        int way = gp_costs_pick(&w.estimator.costs);
        uint64_t ns = way ? 20000 : i % 5 % 2 ? 150000 : 9000;
        gp_estimator_add(&w.estimator, way, ns, w.now, w.now + ns);
        w.now += ns;
    }
    assert_int_equal(w.estimator.costs.in_use, 1);
}

TEST(messages_under_way_together_count_once)
{
    world_t w;
    open_world(&w);
    for (int i = 0; i < 1000; i++)
        gp_estimator_add(&w.estimator, 0, 1000000, 0, 5);
    assert_false(w.estimator.costs.measured[0]);
}

TEST(a_receipt_keeps_a_cost_to_a_twentieth)
{
    for (uint64_t ns = 64; ns < 100000000; ns += ns / 7) {
        double kept = gp_cost_ns(gp_cost_encode(ns));
        assert_true(kept > 0.95 * (double)ns && kept < 1.05 * (double)ns);
    }
    assert_int_equal(gp_cost_encode(UINT64_MAX), UINT8_MAX);
}

TEST(the_cheapest_of_four_is_found_and_found_again)
{
    uint64_t now = 1, costs[] = {200000, 90000, 30000, 60000};
    gp_estimator_t estimator;
    gp_estimator_open(&estimator, (uint64_t[]){8000, 15000, 20000, 10000}, 4, false, 7);
    for (int cheapest = 2; cheapest <= 3; cheapest++) {
        int times[4] = {0};
        for (int i = 0; i < 400000; i++) {
            int candidate = gp_costs_pick(&estimator.costs);
            gp_estimator_add(&estimator, candidate, costs[candidate], now, now + costs[candidate]);
            now += costs[candidate];
            times[candidate]++;
        }
        assert_int_equal(estimator.costs.in_use, cheapest);
        assert_in_range(times[cheapest], 200000, 400000);
        costs[3] = 15000;
    }
}

/* Each time also holds a wait for the other rank, of up to `most_wait`. */
static void run_with_waits(world_t *w, uint64_t cost_0, uint64_t cost_1, uint64_t most_wait,
                           int messages)
{
    w->times[0] = w->times[1] = w->changes = 0;
    for (int i = 0; i < messages; i++) {
        int before = w->estimator.costs.in_use, way = gp_costs_pick(&w->estimator.costs);
        w->dice = w->dice * 6364136223846793005U + 1442695040888963407U;
        uint64_t ns = (way ? cost_1 : cost_0) + (w->dice >> 33) % most_wait;
        gp_estimator_add(&w->estimator, way, ns, w->now, w->now + ns);
        w->now += ns;
        w->times[way]++;
        w->changes += w->estimator.costs.in_use != before;
    }
}

static void open_wary(world_t *w, uint64_t seed, bool allowed)
{
    *w = (world_t){.now = 1, .dice = seed};
    gp_estimator_open_wary(&w->estimator, seed);
    gp_estimator_allow_trials(&w->estimator, allowed);
}

TEST(a_wary_one_tries_only_when_allowed)
{
    world_t w;
    open_wary(&w, 1, false);
    run_with_waits(&w, 150000, 20000, 100, 10000);
    assert_int_equal(w.times[1], 0);
    gp_estimator_allow_trials(&w.estimator, true);
    run_with_waits(&w, 150000, 20000, 100, 10000);
    assert_in_range(w.times[0], 1, 100);
}

TEST(a_wary_one_finds_a_tenth_and_follows_a_change)
{
    world_t w;
    open_wary(&w, 1, true);
    run_with_waits(&w, 22000, 20000, 400, 20000);
    assert_int_equal(w.changes, 1);
    assert_in_range(w.times[0], 14, 200);
    run_with_waits(&w, 22000, 60000, 400, 20000);
    assert_int_equal(w.changes, 1);
    assert_in_range(w.times[1], 1, 200);
}

/* The waits are five times the difference between the two. */
TEST(waits_seldom_mislead_a_wary_one)
{
    uint64_t by_slower = 0, changes = 0;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        world_t w;
        open_wary(&w, seed, true);
        run_with_waits(&w, 20000, 220000, 1000000, 20000);
        by_slower += w.times[1];
        changes += w.changes;
    }
    assert_in_range(by_slower, 1, 50 * 20000 / 20);
    assert_in_range(changes, 0, 25);
}

RUN_TESTS(cmocka_unit_test(a_wary_one_tries_only_when_allowed),
          cmocka_unit_test(a_wary_one_finds_a_tenth_and_follows_a_change),
          cmocka_unit_test(waits_seldom_mislead_a_wary_one),
          cmocka_unit_test(the_cheapest_of_four_is_found_and_found_again),
          cmocka_unit_test(a_way_that_cannot_win_is_never_tried),
          cmocka_unit_test(the_slow_way_is_left_soon_and_tried_seldom),
          cmocka_unit_test(a_near_tie_does_not_flap),
          cmocka_unit_test(a_change_in_the_machine_is_found),
          cmocka_unit_test(of_two_ranks_on_one_gpu_one_keeps_it),
          cmocka_unit_test(a_way_that_is_often_slow_is_left),
          cmocka_unit_test(messages_under_way_together_count_once),
          cmocka_unit_test(a_receipt_keeps_a_cost_to_a_twentieth))
