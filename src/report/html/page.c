#include "report/html/page.h"

int gp_glossary_find(const gp_glossary_t *glossary, gp_key_t key)
{
    return (int)(uintptr_t)gp_map_get(&glossary->numbers, key) - 1;
}

int gp_glossary_add(gp_glossary_t *glossary, gp_key_t key, json_t *value)
{
    if (!glossary->list)
        glossary->list = json_array();
    json_array_append_new(glossary->list, value);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    gp_map_put(&glossary->numbers, key, (void *)json_array_size(glossary->list));
    return (int)json_array_size(glossary->list) - 1;
}

json_t *gp_glossary_close(gp_glossary_t *glossary)
{
    gp_map_clear(&glossary->numbers, NULL);
    return glossary->list ? glossary->list : json_array();
}

json_t *gp_page_add_table(gp_page_t *page, const char *name, const char *keys)
{
    json_t *values = json_array();
    json_object_set_new(page->data, name, json_pack("{ss so}", "keys", keys, "values", values));
    return values;
}

void gp_page_add_row(json_t *values, const int64_t *row, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(values, json_integer(row[i]));
}

bool gp_page_names(const gp_page_t *page, int rank)
{
    return rank >= 0 && rank < page->report->run.files[0].header.ranks && page->named[rank];
}
