#include "record/facts.h"

#include "base/safe_text.h"
#include "base/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const gp_fact_t *gp_facts_add(gp_facts_t *facts, const gp_fact_t *fact, const char *text)
{
    size_t length = strlen(text);
    size_t bytes = sizeof *fact + (length / 8 + 1) * 8;
    gp_fact_t *copy = gp_alloc(bytes);
    *copy = *fact;
    copy->bytes = (uint32_t)bytes;
    memcpy(copy->text, text, length + 1);
    facts->all = gp_grow(facts->all, facts->count, sizeof(gp_fact_t *));
    facts->all[facts->count++] = copy;
    gp_map_put(&facts->latest, gp_key(fact->kind, fact->key), copy);
    return copy;
}

const gp_fact_t *gp_facts_find(const gp_facts_t *facts, gp_fact_kind_t kind, uint64_t key)
{
    return gp_map_get(&facts->latest, gp_key(kind, key));
}

const char *gp_facts_text(const gp_facts_t *facts, gp_fact_kind_t kind, uint64_t key)
{
    const gp_fact_t *fact = gp_facts_find(facts, kind, key);
    return fact ? fact->text : "";
}

const char *gp_facts_nic(const gp_facts_t *facts, gp_link_t link)
{
    return link.class_ == GP_LINK_NIC ? gp_facts_text(facts, GP_FACT_NIC, link.number) : "";
}

void gp_facts_clear(gp_facts_t *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        free(facts->all[i]);
    free(facts->all);
    gp_map_clear(&facts->latest, NULL);
    *facts = (gp_facts_t){0};
}

bool gp_site_is_in_script(const gp_fact_t *site)
{
    return strncmp(site->text, GP_STAMP_OF_SCRIPT " ", sizeof GP_STAMP_OF_SCRIPT) == 0;
}

const char *gp_site_path(const gp_fact_t *site)
{
    const char *space = site ? strchr(site->text, ' ') : NULL;
    return space ? space + 1 : "";
}

gp_place_text_t gp_site_address(const gp_fact_t *site)
{
    gp_place_text_t place = {""};
    const char *path = gp_site_path(site);
    if (*path)
        snprintf(place.text, sizeof place.text,
                 gp_site_is_in_script(site) ? "%.70s:%" PRIu64 : "%.70s+0x%" PRIx64,
                 strrchr(path, '/') ? strrchr(path, '/') + 1 : path, site->a);
    gp_text_make_safe(place.text);
    return place;
}
