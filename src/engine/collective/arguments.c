#include "engine/collective/arguments.h"

#include "base/status.h"
#include "engine/fallback/buffers.h"

#include <stdlib.h>

static void *keep_array(gp_kept_arguments_t *kept, const void *array, size_t bytes)
{
    return kept->arrays[kept->array_count++] = memcpy(gp_alloc(bytes), array, bytes);
}

static void keep_numbers(gp_kept_arguments_t *kept, gp_numbers_t *numbers, int count)
{
    if (numbers->at)
        numbers->at = keep_array(kept, numbers->at, (size_t)count * numbers->width);
}

static void keep_type(gp_kept_arguments_t *kept, MPI_Datatype type)
{
    if (gp_type_is_null(type) || gp_type_plain_size(type) || !gp_type_is_derived(type))
        return;
    gp_type_hold(type);
    kept->types = gp_grow(kept->types, kept->type_count, sizeof(MPI_Datatype));
    kept->types[kept->type_count++] = type;
}

static void keep_side(gp_kept_arguments_t *kept, gp_descriptor_t *side)
{
    if (!side->blocks)
        return;
    keep_numbers(kept, &side->counts, side->blocks);
    keep_numbers(kept, &side->places, side->blocks);
    if (!side->types) {
        keep_type(kept, side->type);
        return;
    }
    side->types = keep_array(kept, side->types, (size_t)side->blocks * sizeof(MPI_Datatype));
    for (int i = 0; i < side->blocks; i++)
        keep_type(kept, side->types[i]);
}

void gp_arguments_keep(gp_operation_t *o, int ranks, gp_kept_arguments_t *kept)
{
    keep_side(kept, &o->out);
    keep_side(kept, &o->in);
    keep_numbers(kept, &o->shares, ranks);
}

void gp_arguments_release(gp_kept_arguments_t *kept)
{
    while (kept->array_count)
        free(kept->arrays[--kept->array_count]);
    while (kept->type_count)
        gp_type_release(kept->types[--kept->type_count]);
    free(kept->types);
}
