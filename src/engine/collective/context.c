#include "engine/collective/context.h"

#include <limits.h>
#include <stdlib.h>

static gp_view_t *views_of(const gp_descriptor_t *side, int blocks)
{
    if (!blocks || gp_descriptor_is_plain(side, blocks))
        return NULL;
    gp_view_t *views = gp_alloc((size_t)blocks * sizeof *views);
    for (int i = 0; i < blocks; i++) {
        const gp_data_block_t block = gp_descriptor_block(side, i);
        if (block.count && !gp_view_of(block.buffer, block.count, block.type, &views[i]))
            views[i].bytes = 0;
    }
    return views;
}

void gp_coll_open(gp_coll_t *coll, const gp_operation_t *o, const gp_inspection_t *seen)
{
    gp_comm_t *comm = seen->comm;
    *coll = (gp_coll_t){.operation = *o,
                        .seen = *seen,
                        .comm = comm,
                        .shape = {comm->rank, comm->size, o->root, gp_operation_is_in_place(o)},
                        .small = gp_operation_block_bytes(o) < gp_engine.settings.collective_min,
                        .error = GP_NO_ERROR,
                        .receipt = gp_inspection_receipt(o, seen, GP_REASON_NONE)};
    if (o->pattern == GP_PATTERN_REDUCE_SCATTER)
        coll->shape.share_ends = gp_share_ends(o, comm->size);
    if (gp_pattern_is_among_neighbours(o->pattern)) {
        const gp_neighbours_t *n = comm->neighbours;
        coll->shape.sources = (gp_rank_list_t){n->sources, n->source_count};
        coll->shape.destinations = (gp_rank_list_t){n->destinations, n->destination_count};
        coll->shape.cartesian = n->topology == MPI_CART;
        /* MPIs pair such blocks in ways of their own, and a program must see only one way. */
        coll->small &= !n->repeats || o->pattern != GP_PATTERN_NEIGHBOUR_ALLTOALL;
    }
    if (!gp_pattern_reduces(o->pattern)) {
        coll->views[GP_AREA_OUT] = views_of(&o->out, o->out.blocks);
        coll->views[GP_AREA_IN] =
            views_of(&o->in, o->pattern == GP_PATTERN_BROADCAST ? 1 : o->in.blocks);
    } else if (!gp_type_plain_size(o->out.type)) {
        coll->padded = gp_type_layout(o->out.type);
    }
    /* Stands if this rank has nothing to send or receive. */
    gp_receipt_through_mpi(&coll->receipt, GP_PATH_HOST, GP_REASON_EMPTY);
}

void gp_coll_close(gp_coll_t *coll)
{
    free((void *)coll->shape.share_ends);
    free(coll->views[GP_AREA_OUT]);
    free(coll->views[GP_AREA_IN]);
}

const gp_node_map_t *gp_coll_node_map(const gp_coll_t *coll)
{
    gp_comm_t *comm = coll->comm;
    if (!comm->node_map) {
        uint64_t *nodes = gp_alloc((size_t)comm->size * sizeof *nodes);
        for (int rank = 0; rank < comm->size; rank++)
            nodes[rank] = gp_engine.nodes[gp_comm_world_rank(comm, rank)];
        comm->node_map = gp_node_map_of(nodes, comm->size);
        free(nodes);
    }
    return comm->node_map;
}

gp_data_block_t gp_coll_block(const gp_coll_t *coll, gp_operand_t place)
{
    const gp_operation_t *o = &coll->operation;
    return gp_descriptor_block(place.area == GP_AREA_OUT ? &o->out : &o->in, (int)place.at);
}

bool gp_coll_view(const gp_coll_t *coll, gp_operand_t place, gp_view_t *view)
{
    if (coll->views[place.area])
        return (*view = coll->views[place.area][place.at]).bytes;
    const gp_data_block_t block = gp_coll_block(coll, place);
    return gp_view_of(block.buffer, block.count, block.type, view);
}

void gp_coll_keep_error(gp_coll_t *coll, gp_error_t error)
{
    if (error.code == MPI_SUCCESS || coll->error.code != MPI_SUCCESS) {
        free(error.why);
        return;
    }
    coll->error = error;
    coll->error.comm = coll->operation.comm;
}

void gp_coll_fail(gp_coll_t *coll, const char *doing, CUresult result)
{
    coll->receipt.error = (uint16_t)result;
    gp_coll_keep_error(coll, gp_error_of(MPI_ERR_OTHER, MPI_COMM_NULL, coll->operation.name,
                                         "%s failed with %s", doing, gp_driver_error(result)));
}

void gp_coll_vote(gp_coll_t *coll, unsigned verdict, int voter)
{
    const int failed = coll->error.code == MPI_SUCCESS ? 0 : coll->comm->size - coll->comm->rank;
    gp_round_begin(coll->agreement, (gp_votes_t){.verdict = verdict, .failed = (uint32_t)failed},
                   voter, NULL, 0);
}

bool gp_coll_has_voted(gp_coll_t *coll, unsigned *verdict)
{
    gp_votes_t votes;
    if (gp_round_test(coll->agreement, &votes) != GP_ROUND_AGREED)
        return false;
    if (votes.failed)
        gp_coll_keep_error(coll, gp_error_of(MPI_ERR_OTHER, MPI_COMM_NULL, coll->operation.name,
                                             "it failed on rank %d of the communicator",
                                             coll->comm->size - (int)votes.failed));
    if (verdict)
        *verdict = votes.verdict;
    return true;
}

/* A copy within the rank, or a small block, says least of how the data went. */
static unsigned slowness_of(const gp_receipt_t *part)
{
    unsigned grade = part->path == GP_PATH_HOST ? 3 : 0;
    for (unsigned i = 0; i < GP_TRANSPORT_COUNT; i++)
        if (part->path == gp_paths[i])
            grade = 4 + i;
    if (part->peer == gp_engine.rank)
        grade = 1;
    else if (part->reason == GP_REASON_SMALL_MESSAGE)
        grade = 2;
    return (grade * 2 + gp_reason_info(part->reason)->fallback) << 8 | part->link.class_;
}

void gp_coll_note(gp_coll_t *coll, const gp_receipt_t *part)
{
    gp_receipt_t *receipt = &coll->receipt;
    receipt->flags |= part->flags & ~(GP_FLAG_AT_SENDER | GP_FLAG_IN_COLLECTIVE);
    if (receipt->gpu == GP_NO_GPU)
        receipt->gpu = part->gpu;
    if (slowness_of(part) <= coll->slowness)
        return;
    coll->slowness = slowness_of(part);
    receipt->path = part->path;
    receipt->link = part->link;
    receipt->reason = part->reason;
    receipt->error = part->error;
}

void gp_coll_note_staged(gp_coll_t *coll, gp_reason_t reason, CUresult cause)
{
    coll->slowness = UINT_MAX;
    coll->receipt.path = GP_PATH_STAGED;
    coll->receipt.link = (gp_link_t){GP_LINK_UNKNOWN, 0};
    coll->receipt.reason = reason;
    coll->receipt.error = (uint16_t)cause;
}

void gp_coll_note_no_kernel(gp_coll_t *coll, CUresult refusal)
{
    const bool held = gp_queues_are_held();
    gp_coll_note_staged(coll, held ? GP_REASON_QUEUES_HELD : GP_REASON_NO_KERNEL,
                        held ? CUDA_SUCCESS : refusal);
}
