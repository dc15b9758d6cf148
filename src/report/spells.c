/* A message is held against those of its size and link on the same rank, so no rate need be known.
 */
#include "report/spells.h"

#include <stdlib.h>

enum {
    LEAST_BYTES = 64 << 10,
    TIMES_SLOWER = 4,
    FEWEST_IN_A_ROW = 8,
    FEWEST_OF_A_KIND = 16,
    SCALE = 1 << 20
};

/* Messages of one path, link and class of size. */
typedef struct kind {
    uint64_t by_pace[UINT8_MAX + 1], count; /* as gp_cost_encode gives the time for SCALE bytes */
    double usual;                           /* ns a byte; 0 until it is asked for */
} kind_t;

typedef struct spell {
    uint64_t count, bytes, ns, usual_ns, from_ns, to_ns;
    gp_receipt_t worst;
} spell_t;

typedef struct search {
    gp_map_t kinds, running; /* the second has each peer's slow messages in a row */
    spell_t all;
} search_t;

static kind_t *kind_of(search_t *s, const gp_receipt_t *r)
{
    if (r->op != GP_OP_RECV || r->bytes < LEAST_BYTES || !gp_receipt_delivered(r) ||
        !gp_receipt_timed(r))
        return NULL;
    const gp_key_t key =
        gp_key((uint64_t)r->path << 32 | r->flags,
               (uint64_t)r->size_class << 16 | r->link.class_ << 8 | r->link.number);
    kind_t *kind = gp_map_get(&s->kinds, key);
    if (!kind)
        gp_map_put(&s->kinds, key, kind = gp_alloc(sizeof *kind));
    return kind;
}

static void count_pace(gp_source_t *source, const gp_receipt_t *r, void *search)
{
    kind_t *kind = kind_of(search, r);
    (void)source;
    if (kind) {
        kind->by_pace[gp_cost_encode(r->move_ns * SCALE / r->bytes)]++;
        kind->count++;
    }
}

/* The pace that a third of them reached. */
static double usual_pace(kind_t *kind)
{
    uint8_t code = 0;
    for (uint64_t seen = 0;
         !kind->usual && code < UINT8_MAX && (seen += kind->by_pace[code]) * 3 < kind->count;)
        code++;
    return kind->usual = kind->usual ? kind->usual : gp_cost_ns(code) / SCALE;
}

static void join(spell_t *to, const spell_t *more)
{
    to->from_ns = to->count ? gp_min(to->from_ns, more->from_ns) : more->from_ns;
    to->to_ns = gp_max(to->to_ns, more->to_ns);
    to->count += more->count;
    to->bytes += more->bytes;
    to->ns += more->ns;
    to->usual_ns += more->usual_ns;
    if (more->worst.move_ns > to->worst.move_ns)
        to->worst = more->worst;
}

static void end_spell(search_t *s, spell_t *spell)
{
    if (spell->count >= FEWEST_IN_A_ROW)
        join(&s->all, spell);
    *spell = (spell_t){0};
}

static void follow(gp_source_t *source, const gp_receipt_t *r, void *argument)
{
    search_t *s = argument;
    kind_t *kind = kind_of(s, r);
    (void)source;
    if (!kind || kind->count < FEWEST_OF_A_KIND)
        return;
    const double usual_ns = usual_pace(kind) * (double)r->bytes;
    const gp_key_t key = gp_key((uint64_t)r->peer, 0);
    spell_t *spell = gp_map_get(&s->running, key);
    if ((double)r->move_ns > TIMES_SLOWER * usual_ns) {
        if (!spell)
            gp_map_put(&s->running, key, spell = gp_alloc(sizeof *spell));
        join(spell, &(spell_t){1, r->bytes, r->move_ns, (uint64_t)usual_ns, r->start_ns,
                               gp_receipt_end(r), *r});
    } else if (spell && spell->count) {
        end_spell(s, spell);
    }
}

static void add_symptom(gp_source_t *source, const spell_t *spell, gp_symptoms_t *symptoms)
{
    const gp_file_header_t *header = &source->file->header;
    gp_symptom_t symptom = {.trouble = GP_TROUBLE_SLOW_SPELL,
                            .path = spell->worst.path,
                            .site = spell->worst.site,
                            .rank = source->rank,
                            .peer = spell->worst.peer,
                            .count = spell->count,
                            .bytes = spell->bytes,
                            .spent_ns = spell->ns,
                            .lost_ns = spell->ns - spell->usual_ns,
                            .run_ns = header->active_ns};
    gp_text_append(
        symptom.detail, sizeof symptom.detail,
        "on %.60s, from %s to %s, messages such as rank %d's over %s took %.0f times as long "
        "as at other times",
        header->host, gp_time_name(spell->from_ns).text, gp_time_name(spell->to_ns).text,
        symptom.peer, gp_link_name(spell->worst.link).text,
        (double)spell->ns / (double)gp_max(spell->usual_ns, 1));
    if (symptom.lost_ns >= gp_least_waiting_ns(header->active_ns))
        gp_symptoms_add(symptoms, &symptom);
}

static bool has_slow_messages(gp_map_t *kinds)
{
    size_t cursor = 0;
    for (kind_t *kind; (kind = gp_map_next(kinds, &cursor));)
        for (unsigned code = 0; code <= UINT8_MAX && kind->count >= FEWEST_OF_A_KIND; code++)
            if (kind->by_pace[code] &&
                gp_cost_ns((uint8_t)code) / SCALE > (TIMES_SLOWER - 1) * usual_pace(kind))
                return true;
    return false;
}

void gp_spells_find(gp_source_t *source, gp_symptoms_t *symptoms)
{
    search_t s = {0};
    gp_source_read_raw(source, GP_BLOCK_TRANSFERS, count_pace, &s);
    if (has_slow_messages(&s.kinds))
        gp_source_read_raw(source, GP_BLOCK_TRANSFERS, follow, &s);
    size_t cursor = 0;
    for (spell_t *spell; (spell = gp_map_next(&s.running, &cursor));)
        end_spell(&s, spell);
    add_symptom(source, &s.all, symptoms);
    gp_map_clear(&s.kinds, free);
    gp_map_clear(&s.running, free);
}
