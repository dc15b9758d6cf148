/* Waking the helper thread of a rank that is away from MPI while this one waits for it. A rank that
 * is in MPI pays nothing for this. Needs the lock. */
#ifndef GP_ENGINE_CONTROL_DOORBELL_H
#define GP_ENGINE_CONTROL_DOORBELL_H

#include "engine/control/endpoint.h"

/* One rendezvous, as this rank's endpoint counts it. Zeroed, it is not counted. */
typedef struct gp_errand {
    gp_endpoint_t *endpoint;
    gp_errand_kind_t kind;
} gp_errand_t;

/* It may have begun already, as another kind. A rank on another node has no endpoint. */
void gp_errand_begin(gp_errand_t *errand, int rank, gp_errand_kind_t kind);
void gp_errand_end(gp_errand_t *errand);

void gp_doorbells_progress(void);

#endif
