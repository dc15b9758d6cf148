#include "engine/fallback/buffers.h"

#include "base/status.h"

#include <stdlib.h>

enum { MARKABLE = 64 };

static MPI_Count number_at(gp_numbers_t numbers, int i)
{
    return numbers.width == sizeof(int) ? ((const int *)numbers.at)[i]
                                        : ((const MPI_Count *)numbers.at)[i];
}

_Static_assert(sizeof(MPI_Aint) == sizeof(MPI_Count), "wide numbers are all read as counts");

/* False if they cannot be marked: there are too many, or the two sides of a graph differ. */
static bool find_walls(const gp_neighbours_t *neighbours, uint64_t *absent)
{
    const bool markable = neighbours->topology == MPI_CART && neighbours->source_count <= MARKABLE;
    for (int i = 0; i < neighbours->source_count; i++) {
        if (neighbours->sources[i] != MPI_PROC_NULL)
            continue;
        if (!markable)
            return false;
        *absent |= UINT64_C(1) << i;
    }
    return true;
}

/* Every rank gives the whole vector and gets its own share of the result. */
static void shape_reduce_scatter(gp_operation_t *o, const gp_comm_t *comm, bool in_place)
{
    gp_numbers_t counts = o->in.counts;
    MPI_Count whole = o->in.count * comm->size;
    for (int i = 0; counts.at && i < comm->size && whole >= 0; i++)
        whole = number_at(counts, i) < 0 ? -1 : whole + number_at(counts, i);
    o->shares = counts;
    o->out.count = whole;
    o->in.count = in_place ? whole : counts.at ? number_at(counts, comm->rank) : o->in.count;
    o->in.counts = (gp_numbers_t){0};
}

size_t *gp_share_ends(const gp_operation_t *o, int ranks)
{
    size_t *ends = gp_alloc((size_t)ranks * sizeof *ends);
    const size_t extent = (size_t)gp_type_extent(o->out.type);
    for (int i = 0; i < ranks; i++)
        ends[i] = (i ? ends[i - 1] : 0) +
                  extent * (size_t)(o->shares.at ? number_at(o->shares, i) : o->count);
    return ends;
}

uint64_t gp_vector_bytes(const gp_operation_t *o)
{
    return (uint64_t)o->out.count * (uint64_t)gp_type_extent(o->out.type);
}

gp_in_use_t gp_descriptors_shape(gp_operation_t *o, gp_comm_t *comm)
{
    bool in_place = o->out.buffer == MPI_IN_PLACE;
    bool root = comm && o->root == (comm->inter ? MPI_ROOT : comm->rank);
    bool leaf = o->root != MPI_ROOT && o->root != MPI_PROC_NULL;
    int peers = comm ? comm->peers : 0;
    int out = 1;
    int in = 1;
    bool keep = in_place;
    o->count = o->in.count;
    switch (comm ? o->pattern : GP_PATTERN_LOCAL) {
    case GP_PATTERN_BROADCAST:
        out = root;
        in = leaf && !root;
        break;
    case GP_PATTERN_GATHER:
    case GP_PATTERN_REDUCE:
        out = leaf;
        in = !root ? 0 : o->pattern == GP_PATTERN_GATHER ? peers : 1;
        break;
    case GP_PATTERN_SCATTER:
        out = root ? peers : 0;
        in = leaf;
        break;
    case GP_PATTERN_ALLGATHER:
    case GP_PATTERN_ALLTOALL:
        out = o->pattern == GP_PATTERN_ALLTOALL ? peers : 1;
        in = peers;
        break;
    case GP_PATTERN_NEIGHBOUR_ALLGATHER:
    case GP_PATTERN_NEIGHBOUR_ALLTOALL:
        if (!comm->neighbours)
            comm->neighbours = gp_neighbours_of(o->comm);
        in = comm->neighbours->source_count;
        out = comm->neighbours->destination_count;
        out = o->pattern == GP_PATTERN_NEIGHBOUR_ALLTOALL ? out : out > 0;
        keep = !find_walls(comm->neighbours, &o->in.absent);
        o->out.absent = o->pattern == GP_PATTERN_NEIGHBOUR_ALLTOALL ? o->in.absent : 0;
        break;
    case GP_PATTERN_REDUCE_SCATTER:
        shape_reduce_scatter(o, comm, in_place);
        break;
    case GP_PATTERN_BARRIER:
        out = in = 0;
        break;
    case GP_PATTERN_LOCAL:
        keep = true;
        break;
    case GP_PATTERN_ALLREDUCE:
    case GP_PATTERN_SCAN:
    case GP_PATTERN_EXSCAN:
        break;
    }
    o->out.blocks = in_place ? 0 : out;
    o->in.blocks = o->in.buffer == MPI_IN_PLACE ? 0 : in;
    bool ignored = o->pattern == GP_PATTERN_EXSCAN && comm && comm->rank == 0;
    return keep ? GP_IN_UPDATED : ignored ? GP_IN_IGNORED : GP_IN_WRITTEN;
}

bool gp_descriptor_is_valid(const gp_descriptor_t *descriptor)
{
    if (!descriptor->blocks)
        return true;
    if (!descriptor->counts.width)
        return descriptor->count >= 0 && (!descriptor->count || !gp_type_is_null(descriptor->type));
    if (!descriptor->counts.at || !descriptor->places.at)
        return false;
    for (int i = 0; i < descriptor->blocks; i++) {
        MPI_Count count = number_at(descriptor->counts, i);
        if (count < 0 ||
            (count && gp_type_is_null(descriptor->types ? descriptor->types[i] : descriptor->type)))
            return false;
    }
    return true;
}

gp_data_block_t gp_descriptor_block(const gp_descriptor_t *descriptor, int block)
{
    gp_data_block_t part = {descriptor->buffer,
                            descriptor->counts.at ? number_at(descriptor->counts, block)
                                                  : descriptor->count,
                            descriptor->types ? descriptor->types[block] : descriptor->type};
    if (!part.count || (block < MARKABLE && descriptor->absent >> block & 1))
        return (gp_data_block_t){descriptor->buffer, 0, MPI_BYTE};
    MPI_Count place =
        descriptor->places.at ? number_at(descriptor->places, block) : block * descriptor->count;
    part.buffer = gp_displaced(descriptor->buffer,
                               descriptor->types ? place : place * gp_type_extent(part.type));
    return part;
}

uint64_t gp_data_block_bytes(gp_data_block_t part)
{
    MPI_Count size = (MPI_Count)gp_type_plain_size(part.type);
    if (!size)
        PMPI_Type_size_x(part.type, &size);
    return (uint64_t)size * (uint64_t)part.count;
}

/* Blocks of one count lie end to end, so they are one part. */
static int part_count(const gp_descriptor_t *descriptor)
{
    return descriptor->counts.at || descriptor->absent ? descriptor->blocks
                                                       : descriptor->blocks && descriptor->count;
}

static gp_data_block_t joined_part(const gp_descriptor_t *descriptor, int i)
{
    return descriptor->counts.at || descriptor->absent
               ? gp_descriptor_block(descriptor, i)
               : (gp_data_block_t){descriptor->buffer, descriptor->count * descriptor->blocks,
                                   descriptor->type};
}

gp_interval_t gp_data_block_span(gp_data_block_t block)
{
    MPI_Count lowest = 0, length = (MPI_Count)gp_type_plain_size(block.type), step = length, unused;
    if (!length) {
        PMPI_Type_get_true_extent_x(block.type, &lowest, &length);
        PMPI_Type_get_extent_x(block.type, &unused, &step);
    }
    uintptr_t first = (uintptr_t)block.buffer + (uintptr_t)lowest;
    uintptr_t last = first + (uintptr_t)((block.count - 1) * step);
    return (gp_interval_t){.from = gp_min(first, last),
                           .to = gp_max(first, last) + (uintptr_t)length};
}

uint64_t gp_descriptor_bytes(const gp_descriptor_t *descriptor)
{
    uint64_t bytes = 0;
    for (int i = 0; i < part_count(descriptor); i++)
        bytes += gp_data_block_bytes(joined_part(descriptor, i));
    return bytes;
}

uint64_t gp_operation_block_bytes(const gp_operation_t *o)
{
    const bool by_out = gp_pattern_reduces(o->pattern) ? o->out.blocks : !o->in.blocks;
    const gp_descriptor_t *side = by_out ? &o->out : &o->in;
    int used = side->counts.at ? 0 : side->blocks;
    for (int i = 0; side->counts.at && i < side->blocks; i++)
        used += gp_data_block_bytes(gp_descriptor_block(side, i)) > 0;
    return used ? gp_descriptor_bytes(side) / (uint64_t)used : 0;
}

bool gp_descriptor_on_gpu(const gp_descriptor_t *descriptor, gp_buffer_t *found)
{
    uintptr_t last_asked = 0;
    *found = (gp_buffer_t){0};
    for (int i = 0; i < part_count(descriptor); i++) {
        gp_data_block_t part = joined_part(descriptor, i);
        gp_view_t view;
        uintptr_t place = (uintptr_t)part.buffer / GP_ISLAND_BYTES;
        if (!part.count || (found->memory && !descriptor->types && place == last_asked))
            continue;
        last_asked = place;
        gp_view_of(part.buffer, part.count, part.type, &view);
        if (view.by_gpu || !found->memory)
            *found = view.buffer;
        if (view.by_gpu)
            return true;
    }
    return false;
}

static bool lies_within(gp_data_block_t part, const gp_buffer_t *known)
{
    return gp_type_plain_size(part.type) &&
           gp_buffer_holds(known, gp_address(part.buffer), gp_data_block_bytes(part));
}

bool gp_descriptor_overruns(const gp_descriptor_t *descriptor, const gp_buffer_t *known,
                            gp_view_t *view)
{
    for (int i = 0; i < part_count(descriptor); i++) {
        gp_data_block_t part = joined_part(descriptor, i);
        if (part.count && !lies_within(part, known) &&
            gp_view_of(part.buffer, part.count, part.type, view) && view->beyond)
            return true;
    }
    return false;
}

bool gp_descriptor_is_plain(const gp_descriptor_t *descriptor, int blocks)
{
    if (!descriptor->types)
        return gp_type_plain_size(descriptor->type);
    for (int i = 0; i < blocks; i++)
        if (number_at(descriptor->counts, i) && !gp_type_plain_size(descriptor->types[i]))
            return false;
    return true;
}

bool gp_operation_is_plain(const gp_operation_t *o)
{
    return (!o->out.blocks || gp_descriptor_is_plain(&o->out, o->out.blocks)) &&
           (!o->in.blocks || gp_descriptor_is_plain(&o->in, o->in.blocks));
}

bool gp_descriptor_is_one_run(const gp_descriptor_t *descriptor)
{
    return !descriptor->counts.at && !descriptor->absent && gp_type_plain_size(descriptor->type);
}

gp_layout_t *gp_descriptor_flatten(const gp_descriptor_t *descriptor)
{
    gp_layout_t *layout = gp_alloc(sizeof *layout);
    size_t count = (size_t)part_count(descriptor);
    gp_piece_t *pieces = gp_alloc(count * sizeof *pieces);
    gp_piece_t element = {0};
    MPI_Datatype described = MPI_DATATYPE_NULL;
    bool known = true;
    for (size_t i = 0; i < count && known; i++) {
        gp_data_block_t part = joined_part(descriptor, (int)i);
        if (!part.count)
            continue;
        known = part.type == described || gp_type_describe(part.type, layout, &element);
        described = part.type;
        pieces[i] = gp_piece_shift(
            gp_piece_repeat(layout, element, (uint64_t)part.count, gp_type_extent(part.type)),
            (int64_t)((uintptr_t)part.buffer - (uintptr_t)descriptor->buffer));
    }
    if (known)
        gp_layout_finish(layout, gp_piece_join(layout, pieces, count), 0);
    else
        gp_layout_destroy(layout);
    free(pieces);
    return known ? layout : NULL;
}
