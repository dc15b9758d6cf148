/* An operation that MPI runs on host copies. Functions need the lock unless they say not. */
#ifndef GP_ENGINE_FALLBACK_HOST_OP_H
#define GP_ENGINE_FALLBACK_HOST_OP_H

#include "engine/fallback/buffers.h"
#include "engine/fallback/host_copy.h"
#include "engine/pt2pt/request.h"

typedef struct gp_host_op {
    const char *name;
    gp_form_t form;
    MPI_Comm handle;
    MPI_File file;
    gp_comm_t *comm; /* of a collective; nothing else leaves a receipt */
    uint64_t number; /* among the communicator's collectives */
    gp_host_copy_t out, in;
    gp_in_use_t in_use;
    bool active;
    gp_receipt_t blank, receipt;
    gp_receipt_handle_t receipt_handle;
    const void *caller;
} gp_host_op_t;

/* These two let go of the lock while the GPU is stalled. The first copies down, and opens the
 * receipt. After an error it is not active. */
gp_error_t gp_host_op_start(gp_host_op_t *host_op);
/* The second copies up, and closes the receipt; does nothing unless it is active. `code` is MPI's.
 */
gp_error_t gp_host_op_finish(gp_host_op_t *host_op, int code);
gp_error_t gp_host_op_error(const gp_host_op_t *host_op, int code, const char *why);
void gp_host_op_destroy(gp_host_op_t *host_op);

/* The program holds MPI's own request, since Open MPI's Fortran bindings write inside it. Take the
 * host operation out before a call that may free the request: another thread can get its handle at
 * once.
 */
void gp_host_op_put(MPI_Request request, gp_host_op_t *host_op);
gp_host_op_t *gp_host_op_take(MPI_Request request);
void gp_host_ops_close(void);

/* Call the rest without the lock. */
bool gp_host_op_is_kept(MPI_Request request);
/* As the MPI calls, for requests that are MPI's own. */
int gp_host_op_start_request(MPI_Request *request);
int gp_host_op_request_status(MPI_Request request, int *flag, MPI_Status *status);
int gp_host_op_free_request(MPI_Request *request);

#endif
