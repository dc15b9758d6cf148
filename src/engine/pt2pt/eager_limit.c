#include "engine/pt2pt/eager_limit.h"

#include "base/status.h"
#include "cuda/scratch.h"
#include "engine/control/control.h"
#include "engine/core/job.h"
#include "engine/route/costs.h"
#include "engine/taps/trust.h"

#include <stdlib.h>

/* Of one class of size, to one rank. The class is its probes' tag. */
typedef struct limit {
    int rank, tag;
    size_t eager_bytes, probe_bytes;
    MPI_Request probe;
    uint64_t asked; /* how often, while that probe has been waiting */
} limit_t;

static MPI_Comm comm;
static gp_map_t limits;
/* By context. MPI may read a probe at any later time, so it is never the program's buffer. */
static gp_map_t sources;

void gp_eager_limits_open(void)
{
    PMPI_Comm_dup(gp_engine.comm, &comm);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

static limit_t *limit_of(int rank, size_t bytes)
{
    const unsigned size_class = gp_cost_size_class(bytes);
    const gp_key_t key = gp_key((uint64_t)rank, size_class);
    limit_t *limit = gp_map_get(&limits, key);
    if (!limit) {
        gp_map_put(&limits, key, limit = gp_alloc(sizeof *limit));
        *limit = (limit_t){.rank = rank, .tag = (int)size_class, .probe = MPI_REQUEST_NULL};
    }
    return limit;
}

static const void *source_in(gp_context_t *context)
{
    const gp_key_t key = gp_key(context->id, 0);
    gp_scratch_t *source = gp_map_get(&sources, key);
    if (!source && (source = gp_scratch_take(context, GP_EAGER_MAX)))
        gp_map_put(&sources, key, source);
    return source && gp_trust_memory(source->buffer.address, GP_EAGER_MAX) ? source->buffer.address
                                                                           : NULL;
}

static bool send_probe(limit_t *limit, size_t bytes, gp_context_t *context)
{
    const void *source = source_in(context);
    limit->probe_bytes = bytes;
    limit->asked = 0;
    return source && PMPI_Isend(source, (int)bytes, MPI_BYTE, limit->rank, limit->tag, comm,
                                &limit->probe) == MPI_SUCCESS;
}

bool gp_mpi_is_eager(int rank, size_t bytes, gp_context_t *context)
{
    if (!gp_trust_truncation()) /* a probe that waits could not be dropped */
        return false;
    limit_t *limit = limit_of(rank, bytes);
    if (bytes <= limit->eager_bytes)
        return true;
    if (limit->probe == MPI_REQUEST_NULL && !send_probe(limit, bytes, context))
        return false;
    /* A rendezvous waits until MPI_Finalize, so a probe is tested ever more rarely. */
    int ended = 0;
    const uint64_t asked = ++limit->asked;
    if ((asked & (asked - 1)) == 0 &&
        PMPI_Test(&limit->probe, &ended, MPI_STATUS_IGNORE) == MPI_SUCCESS && ended) {
        limit->eager_bytes = limit->probe_bytes;
        gp_control_send(rank, GP_MSG_PROBE, &limit->tag, sizeof limit->tag, NULL);
    }
    return bytes <= limit->eager_bytes;
}

void gp_eager_limit_on_probe(int rank, const void *message)
{
    static char ignored[GP_EAGER_MAX];
    MPI_Request receive;
    if (PMPI_Irecv(ignored, sizeof ignored, MPI_BYTE, rank, *(const int *)message, comm,
                   &receive) == MPI_SUCCESS)
        PMPI_Request_free(&receive);
}

/* The probes that still wait are truncated to nothing. The program may have reset its GPU by now,
 * and a rendezvous that moves no data leaves their memory alone. */
static void drop_waiting_probes(void)
{
    int *to_rank = gp_alloc((size_t)gp_engine.ranks * sizeof *to_rank), to_this_rank = 0;
    limit_t *limit;
    for (size_t cursor = 0; (limit = gp_map_next(&limits, &cursor));)
        to_rank[limit->rank] += limit->probe != MPI_REQUEST_NULL;
    PMPI_Reduce_scatter_block(to_rank, &to_this_rank, 1, MPI_INT, MPI_SUM, comm);
    free(to_rank);
    while (to_this_rank--)
        PMPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    for (size_t cursor = 0; (limit = gp_map_next(&limits, &cursor));)
        PMPI_Wait(&limit->probe, MPI_STATUS_IGNORE);
}

static void give_back(void *source)
{
    gp_scratch_give(source);
}

void gp_eager_limits_close(void)
{
    drop_waiting_probes();
    gp_map_clear(&limits, free);
    gp_map_clear(&sources, give_back);
    PMPI_Comm_free(&comm);
}
