/* An operation that MPI runs on mirrors. Functions need the lock unless they say not. */
#ifndef GP_ENGINE_FALLBACK_HOST_OP_H
#define GP_ENGINE_FALLBACK_HOST_OP_H

#include "engine/fallback/buffers.h"
#include "engine/fallback/host_copy.h"
#include "engine/pt2pt/request.h"

typedef struct gp_staging {
    const char *name;
    gp_form_t form;
    MPI_Comm handle;
    MPI_File file;
    gp_comm_t *comm; /* of a collective; nothing else leaves a receipt */
    uint64_t number; /* among the communicator's collectives */
    gp_mirror_t out, in;
    gp_in_use_t in_use;
    bool active;
    gp_receipt_t blank, receipt;
    gp_tally_t tally;
    const void *caller;
} gp_staging_t;

/* Copies down, and opens the receipt. After an error it is not active. */
gp_error_t gp_staging_start(gp_staging_t *staging);
/* Copies up, and closes the receipt; does nothing unless it is active. `code` is MPI's. */
gp_error_t gp_staging_finish(gp_staging_t *staging, int code);
gp_error_t gp_staging_error(const gp_staging_t *staging, int code, const char *why);
void gp_staging_destroy(gp_staging_t *staging);

/* The program holds MPI's own request, since Open MPI's Fortran bindings write inside it. Take the
 * staging out before a call that may free the request: another thread can get its handle at once.
 */
void gp_staging_put(MPI_Request request, gp_staging_t *staging);
gp_staging_t *gp_staging_take(MPI_Request request);
void gp_stagings_close(void);

/* Call the rest without the lock. */
bool gp_staging_is_kept(MPI_Request request);
/* As the MPI calls, for requests that are MPI's own. */
int gp_staging_start_request(MPI_Request *request);
int gp_staging_request_status(MPI_Request request, int *flag, MPI_Status *status);
int gp_staging_free_request(MPI_Request *request);

#endif
