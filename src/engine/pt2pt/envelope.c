#include "engine/pt2pt/envelope.h"

#include "engine/pt2pt/unexpected.h"

#include <stdlib.h>

static gp_map_t envelopes;
static GP_LIST_DEFINE(spares);

static gp_key_t key_of(uint64_t comm, int source, int tag)
{
    return gp_key(comm, (uint64_t)(uint32_t)source << 32 | (uint32_t)tag);
}

gp_envelope_t *gp_envelope_find(uint64_t comm, int source, int tag)
{
    return gp_map_get(&envelopes, key_of(comm, source, tag));
}

gp_envelope_t *gp_envelope_next(size_t *cursor)
{
    return gp_map_next(&envelopes, cursor);
}

gp_envelope_t *gp_envelope_for(uint64_t comm, int source, int tag)
{
    gp_envelope_t *envelope = gp_envelope_find(comm, source, tag);
    if (envelope)
        return envelope;
    envelope = GP_LIST_FIRST(&spares, gp_envelope_t, node);
    if (envelope)
        gp_list_remove(&envelope->node);
    else
        envelope = gp_alloc(sizeof *envelope);
    *envelope = (gp_envelope_t){.comm = comm, .source = source, .tag = tag};
    gp_list_init(&envelope->receives);
    gp_list_init(&envelope->unexpected);
    gp_list_init(&envelope->node);
    gp_map_put(&envelopes, key_of(comm, source, tag), envelope);
    return envelope;
}

void gp_envelope_release(gp_envelope_t *envelope)
{
    gp_map_remove(&envelopes, key_of(envelope->comm, envelope->source, envelope->tag));
    gp_list_append(&spares, &envelope->node);
}

static void destroy_envelope(void *data)
{
    gp_envelope_t *envelope = data;
    GP_LIST_EACH (node, &envelope->unexpected)
        gp_unexpected_destroy(GP_OWNER(node, gp_unexpected_t, node));
    free(envelope);
}

void gp_envelopes_close(void)
{
    gp_map_clear(&envelopes, destroy_envelope);
    GP_LIST_EACH (node, &spares)
        free(GP_OWNER(node, gp_envelope_t, node));
}
