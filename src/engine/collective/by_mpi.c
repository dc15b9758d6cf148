#include "engine/collective/by_mpi.h"

#include "engine/control/absence.h"
#include "engine/fallback/substitute.h"

#include <stdlib.h>

void gp_by_mpi_prepare(gp_by_mpi_t *m, const gp_coll_t *coll)
{
    if (m->prepared || coll->error.code != MPI_SUCCESS)
        return;
    m->operation = coll->operation;
    m->refusal = coll->operation.form == GP_FORM_PERSISTENT
                     ? GP_NO_ERROR
                     : gp_substitute_host_buffers(&m->operation, &coll->seen);
    m->prepared = true;
}

/* The host operation has timed the copies. */
static void take_receipt(gp_coll_t *coll, const gp_host_op_t *host_op)
{
    coll->receipt.move_ns = host_op->receipt.move_ns;
    coll->receipt.gpu = host_op->receipt.gpu;
    coll->receipt.flags |= host_op->receipt.flags;
    coll->receipt.error = host_op->receipt.error;
}

static void copy_down(gp_by_mpi_t *m, gp_coll_t *coll)
{
    gp_host_op_t *host_op = m->operation.host_op;
    gp_coll_keep_error(coll, m->refusal);
    m->refusal = GP_NO_ERROR;
    if (host_op) {
        host_op->blank = coll->receipt;
        gp_coll_keep_error(coll, gp_host_op_start(host_op));
        take_receipt(coll, host_op);
    } else if (gp_inspection_found_gpu(&coll->seen)) { /* MPI is given the device buffers */
        gp_receipt_through_mpi(&coll->receipt, GP_PATH_NONE, GP_REASON_UNOBSERVED);
        coll->receipt.mover = GP_MOVER_MPI;
        coll->receipt.timing = GP_TIMING_INCLUDES_WAIT;
    }
}

bool gp_by_mpi_enter(gp_by_mpi_t *m, gp_coll_t *coll, gp_reason_t reason)
{
    const gp_receipt_t way = gp_inspection_receipt(&coll->operation, &coll->seen, reason);
    gp_receipt_through_mpi(&coll->receipt, way.path, way.reason);
    coll->receipt.algorithm = GP_ALGORITHM_MPI;
    gp_by_mpi_prepare(m, coll);
    if (coll->error.code == MPI_SUCCESS)
        copy_down(m, coll);
    if (coll->error.code != MPI_SUCCESS)
        gp_absence_announce(coll->comm, coll->seen.number, coll->error.why);
    else if (coll->comm->collectives_entered < coll->seen.number)
        coll->comm->collectives_entered = coll->seen.number;
    return coll->error.code == MPI_SUCCESS;
}

int gp_by_mpi_call(gp_by_mpi_t *m, const gp_coll_t *coll)
{
    if (m->operation.form == GP_FORM_PERSISTENT)
        return GP_ERROR_OF(PMPI_Start(&m->request));
    if (m->operation.form == GP_FORM_NONBLOCKING)
        m->operation.comm = coll->comm->duplicate;
    return GP_ERROR_OF(m->operation.call_mpi(&m->operation, &m->request));
}

void gp_by_mpi_leave(gp_by_mpi_t *m, gp_coll_t *coll, int code)
{
    if (m->operation.host_op) {
        gp_coll_keep_error(coll, gp_host_op_finish(m->operation.host_op, code));
        take_receipt(coll, m->operation.host_op);
    }
    if (code != MPI_SUCCESS) /* MPI has called the handler already */
        coll->error = (gp_error_t){.code = code, .comm = MPI_COMM_NULL};
}

void gp_by_mpi_close(gp_by_mpi_t *m)
{
    free(m->refusal.why);
    if (m->operation.host_op && m->operation.form != GP_FORM_PERSISTENT)
        gp_host_op_destroy(m->operation.host_op);
}
