#include "engine/collective/team.h"

#include "engine/calls/post.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/trace/receipt.h"

#include <limits.h>
#include <stdlib.h>

int gp_team_open(gp_team_t *team, const gp_operation_t *operation, gp_comm_t *comm,
                 const gp_receipt_t *receipt)
{
    int code = gp_comm_agree_on_tags(comm, operation->comm);
    if (code != MPI_SUCCESS)
        return code;
    *team = (gp_team_t){.operation = operation,
                        .comm = comm,
                        .rank = comm->rank,
                        .size = comm->size,
                        .error = GP_NO_ERROR,
                        .receipt = *receipt};
    /* Stands if this rank has nothing to send or receive. */
    team->receipt.path = GP_PATH_HOST;
    team->receipt.reason = GP_REASON_EMPTY;
    team->receipt.timing = GP_TIMING_INCLUDES_WAIT;
    gp_lock();
    team->tally = gp_tally_begin_collective(&team->receipt, operation->caller);
    gp_unlock();
    return MPI_SUCCESS;
}

/* Only the program's own communicator hears of an error, and only of the first. */
static void keep_error(gp_team_t *team, gp_error_t error)
{
    if (error.code == MPI_SUCCESS || team->error.code != MPI_SUCCESS) {
        free(error.why);
        return;
    }
    team->error = error;
    team->error.comm = team->operation->comm;
}

void gp_team_fail(gp_team_t *team, const char *doing, CUresult result)
{
    team->receipt.detail = (uint16_t)result;
    keep_error(team, gp_error_of(MPI_ERR_OTHER, team->operation->comm, team->operation->name,
                                 "%s failed with %s", doing, gp_driver_error(result)));
}

bool gp_team_is_sound(gp_team_t *team)
{
    int failed = team->error.code != MPI_SUCCESS ? team->rank : team->size;
    int code = PMPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, team->operation->comm);
    if (code != MPI_SUCCESS)
        keep_error(team, (gp_error_t){.code = code, .comm = MPI_COMM_NULL});
    else if (failed < team->size)
        keep_error(team, gp_error_of(MPI_ERR_OTHER, team->operation->comm, team->operation->name,
                                     "it failed on rank %d of the communicator", failed));
    return team->error.code == MPI_SUCCESS;
}

/* A rank that failed has passed on wrong data, so every rank must hear of it. */
int gp_team_close(gp_team_t *team)
{
    gp_team_wait(team);
    bool sound = team->agreed || gp_team_is_sound(team);
    gp_lock();
    gp_tally_end_collective(&team->receipt, team->tally, !sound);
    gp_unlock();
    return gp_error_raise(team->error);
}

/* A copy within the rank, or a small block, says least of how the data went. */
static unsigned slowness_of(const gp_receipt_t *part)
{
    static const unsigned of_path[GP_PATH_COUNT] = {
        [GP_PATH_HOST] = 3, [GP_PATH_PEER] = 4, [GP_PATH_GDR] = 5, [GP_PATH_STAGED] = 6};
    unsigned grade = part->peer == gp_engine.rank              ? 1
                     : part->reason == GP_REASON_SMALL_MESSAGE ? 2
                                                               : of_path[part->path];
    return (grade * 2 + gp_reason_info(part->reason)->fallback) << 8 | part->link.class_;
}

void gp_team_note(gp_team_t *team, const gp_receipt_t *part)
{
    gp_receipt_t *receipt = &team->receipt;
    receipt->flags |= part->flags & ~(GP_FLAG_AT_SENDER | GP_FLAG_IN_COLLECTIVE | GP_FLAG_COSTS);
    if (receipt->gpu == GP_NO_GPU)
        receipt->gpu = part->gpu;
    if (slowness_of(part) <= team->slowness)
        return;
    team->slowness = slowness_of(part);
    receipt->path = part->path;
    receipt->link = part->link;
    receipt->reason = part->reason;
    receipt->detail = (uint16_t)gp_receipt_error(part);
}

void gp_team_note_staging(gp_team_t *team, gp_reason_t reason, CUresult cause)
{
    team->slowness = UINT_MAX;
    team->receipt.path = GP_PATH_STAGED;
    team->receipt.link = (gp_link_t){GP_LINK_UNKNOWN, 0};
    team->receipt.reason = reason;
    team->receipt.detail = (uint16_t)cause;
}

void gp_team_wait(gp_team_t *team)
{
    gp_lock();
    for (int i = 0; i < team->posted_count; i++) {
        gp_request_wait(team->posted[i]);
        gp_team_note(team, &team->posted[i]->receipt);
        keep_error(team, gp_request_retire(team->posted[i]));
    }
    gp_unlock();
    team->posted_count = 0;
}

static void post(gp_team_t *team, gp_op_t op, int peer, gp_part_t part, bool from_copy)
{
    if (!gp_part_bytes(part))
        return;
    gp_lock();
    gp_message_t message = {team->operation->call,
                            team->operation->caller,
                            part.buffer,
                            (gp_count_t)part.count,
                            part.type,
                            gp_comm_world_rank(team->comm, peer),
                            team->comm->tags[op == GP_OP_SEND ? team->rank : peer],
                            gp_engine.comm};
    gp_unlock();
    gp_error_t error = GP_NO_ERROR;
    gp_request_t *request = gp_post_part(&message, op, from_copy, &error);
    if (!request) { /* an empty message keeps the other rank in step */
        keep_error(team, error);
        message.count = 0;
        message.type = MPI_BYTE;
        request = gp_post_part(&message, op, false, &error);
    }
    if (!request)
        gp_die("%s: MPI refused one of its messages", team->operation->name);
    team->posted[team->posted_count++] = request;
}

void gp_team_send(gp_team_t *team, int to, gp_part_t part)
{
    post(team, GP_OP_SEND, to, part, false);
}

void gp_team_receive(gp_team_t *team, int from, gp_part_t part)
{
    post(team, GP_OP_RECV, from, part, false);
}

void gp_team_swap(gp_team_t *team, int with, gp_part_t part)
{
    post(team, GP_OP_SEND, with, part, true);
    post(team, GP_OP_RECV, with, part, false);
}
