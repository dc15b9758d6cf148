#include "unit.h"

#include "base/bus_id.h"
#include "base/intervals.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/node.h"
#include "base/settings.h"
#include "base/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

TEST(map_agrees_with_an_array)
{
    enum { KEYS = 700 };
    static char values[KEYS];
    static bool present[KEYS];
    gp_map_t map = {0};
    unsigned dice = 1;
    size_t count = 0;
    for (int step = 0; step < 200000; step++) {
        size_t k = (size_t)rand_r(&dice) % KEYS;
        gp_key_t key = gp_key(k / 7, k % 7);
        assert_ptr_equal(gp_map_get(&map, key), present[k] ? &values[k] : NULL);
        count -= present[k];
        present[k] = rand_r(&dice) % 2;
        count += present[k];
        if (present[k])
            gp_map_put(&map, key, &values[k]);
        else
            gp_map_remove(&map, key);
    }
    assert_int_equal(map.count, count);
    gp_map_clear(&map, NULL);
}

static gpupath_status_t load_with(const char *name, const char *value, gp_settings_t *settings)
{
    setenv(name, value, 1);
    gpupath_status_t status = gp_settings_load(settings);
    unsetenv(name);
    return status;
}

TEST(sizes_take_units)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"4096", 4096},   {"512B", 512},      {"3k", 3 << 10}, {"2M", 2 << 20},
                 {"2MB", 2 << 20}, {"1 GiB", 1 << 30}, {"", 4 << 20}};
    gp_settings_t settings;
    for (size_t i = 0; i < GP_COUNT(sizes); i++) {
        assert_int_equal(load_with("GPUPATH_CHUNK", sizes[i].text, &settings), GPUPATH_OK);
        assert_int_equal(settings.chunk, sizes[i].bytes);
    }
}

TEST(bad_values_are_named)
{
    static const char *const bad[][2] = {
        {"GPUPATH_CHUNK", "-1"},       {"GPUPATH_CHUNK", "1.5M"},
        {"GPUPATH_CHUNK", "0"},        {"GPUPATH_CHUNK", "4MX"},
        {"GPUPATH_EAGER", "65537"},    {"GPUPATH_MAP_BYTES", "18014398509481984K"},
        {"GPUPATH_MAP_ENTRIES", "1K"}, {"GPUPATH_MAP_BYTES", "99999999999999999999"},
        {"GPUPATH_PATH", "host"},      {"GPUPATH_SUMMARY", "maybe"}};
    gp_settings_t settings;
    for (size_t i = 0; i < GP_COUNT(bad); i++) {
        assert_int_equal(load_with(bad[i][0], bad[i][1], &settings), GPUPATH_ERR_INVALID);
        assert_non_null(strstr(gp_cause(), bad[i][0]));
    }
}

TEST(bus_ids_read_as_every_tool_writes_them)
{
    assert_string_equal(gp_bus_id_name(gp_bus_id_parse("00000000:3B:00.0")).text, "0000:3b:00.0");
    assert_string_equal(gp_bus_id_name(gp_bus_id_parse("10001:af:1f.7")).text, "10001:af:1f.7");
    static const char *const bad[] = {"", "FFFFFFFF:FF:FF.0", "0000:3b:00", "0:0:0.0 ", "-1:0:0.0"};
    for (size_t i = 0; i < GP_COUNT(bad); i++)
        assert_true(gp_bus_id_parse(bad[i]) == GP_BUS_ID_NONE);
}

TEST(nodes_differ_by_name)
{
    assert_true(gp_node_identify("").id == gp_node_identify("").id);
    assert_true(gp_node_identify("a").id != gp_node_identify("b").id);
}

TEST(intervals_agree_with_a_search_of_all)
{
    enum { COUNT = 200, SPACE = 3000 };
    static gp_interval_t all[COUNT];
    gp_interval_t *found[COUNT];
    bool present[COUNT] = {0};
    gp_intervals_t set = {0};
    unsigned dice = 1;
    for (int step = 0; step < 50000; step++) {
        int k = rand_r(&dice) % COUNT;
        if (present[k]) {
            gp_intervals_remove(&set, &all[k]);
        } else {
            all[k].from = (uintptr_t)rand_r(&dice) % SPACE / 10 * 10;
            all[k].to = all[k].from + 1 + (uintptr_t)rand_r(&dice) % (k % 20 ? 30 : 900);
            gp_intervals_add(&set, &all[k]);
        }
        present[k] = !present[k];
        uintptr_t address = (uintptr_t)rand_r(&dice) % SPACE;
        size_t holders = 0;
        for (int i = 0; i < COUNT; i++)
            holders += present[i] && all[i].from <= address && address < all[i].to;
        assert_int_equal(gp_intervals_at(&set, address, found, 2), gp_min(holders, 2));
        assert_int_equal(gp_intervals_at(&set, address, found, COUNT), holders);
        for (size_t i = 0; i < holders; i++)
            assert_true(present[found[i] - all] && found[i]->from <= address &&
                        address < found[i]->to);
    }
}

static void *if_heap_or_stack(void *address)
{
    return gp_is_heap_or_stack(address) ? address : NULL;
}

/* The driver maps device memory anywhere between another thread's stack and the first one's. */
TEST(a_mapping_is_never_taken_for_the_stack)
{
    pthread_t thread;
    void *answer, *mapped = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    gp_heap_find();
    assert_true(gp_is_heap_or_stack(__builtin_frame_address(0)));
    assert_false(gp_is_heap_or_stack(mapped));
    assert_int_equal(pthread_create(&thread, NULL, if_heap_or_stack, mapped), 0);
    assert_int_equal(pthread_join(thread, &answer), 0);
    assert_null(answer);
    munmap(mapped, 1);
}

RUN_TESTS(cmocka_unit_test(a_mapping_is_never_taken_for_the_stack),
          cmocka_unit_test(intervals_agree_with_a_search_of_all),
          cmocka_unit_test(map_agrees_with_an_array), cmocka_unit_test(sizes_take_units),
          cmocka_unit_test(bad_values_are_named),
          cmocka_unit_test(bus_ids_read_as_every_tool_writes_them),
          cmocka_unit_test(nodes_differ_by_name))
