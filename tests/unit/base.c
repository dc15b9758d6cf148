#include "unit.h"

#include "base/bus_id.h"
#include "base/map.h"
#include "base/node.h"
#include "base/settings.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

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

RUN_TESTS(cmocka_unit_test(map_agrees_with_an_array), cmocka_unit_test(sizes_take_units),
          cmocka_unit_test(bad_values_are_named),
          cmocka_unit_test(bus_ids_read_as_every_tool_writes_them),
          cmocka_unit_test(nodes_differ_by_name))
