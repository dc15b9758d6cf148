#include "engine/pt2pt/state.h"

#include "base/status.h"

#define TO GP_STATE_BIT

const uint16_t gp_state_moves[GP_KINDS][GP_REQ_STATES] = {
    [GP_KIND_SEND] = {[GP_REQ_FREE] = TO(NEW),
                      [GP_REQ_NEW] = TO(IN_MPI) | TO(WAIT_FIN) | TO(DONE),
                      [GP_REQ_WAIT_FIN] = TO(IN_MPI) | TO(PACKING),
                      [GP_REQ_PACKING] = TO(WAIT_FIN),
                      [GP_REQ_IN_MPI] = TO(DONE),
                      [GP_REQ_DONE] = TO(FREE)},
    [GP_KIND_RECEIVE] = {[GP_REQ_FREE] = TO(NEW),
                         /* Straight to FREE if MPI refuses it. */
                         [GP_REQ_NEW] =
                             TO(POSTED) | TO(DEFERRED) | TO(PROBED) | TO(WAIT_HEADER) | TO(FREE),
                         [GP_REQ_DEFERRED] = TO(POSTED),
                         [GP_REQ_PROBED] = TO(POSTED) | TO(MOVING) | TO(WAIT_GPU),
                         [GP_REQ_POSTED] = TO(WAIT_HEADER) | TO(WAIT_GPU) | TO(DONE),
                         [GP_REQ_WAIT_HEADER] = TO(MOVING) | TO(WAIT_GPU),
                         [GP_REQ_MOVING] = TO(WAIT_REPACK) | TO(WAIT_EAGER) | TO(DONE),
                         [GP_REQ_WAIT_REPACK] = TO(MOVING),
                         [GP_REQ_WAIT_EAGER] = TO(MOVING) | TO(WAIT_GPU),
                         [GP_REQ_WAIT_GPU] = TO(MOVING) | TO(DONE),
                         [GP_REQ_DONE] = TO(FREE)},
    [GP_KIND_PAIR] = {[GP_REQ_FREE] = TO(NEW), [GP_REQ_NEW] = TO(FREE)},
    [GP_KIND_COLLECTIVE] = {[GP_REQ_FREE] = TO(NEW),
                            [GP_REQ_NEW] = TO(MOVING),
                            [GP_REQ_MOVING] = TO(DONE),
                            [GP_REQ_DONE] = TO(FREE)},
    [GP_KIND_PERSISTENT] = {[GP_REQ_FREE] = TO(NEW), [GP_REQ_NEW] = TO(FREE)},
};

void gp_state_refuse(gp_request_state_t from, gp_request_state_t to)
{
#define TEXT(name) #name,
    static const char *const names[] = {GP_REQUEST_STATES(TEXT)};
    gp_die("internal error: a request cannot go from %s to %s", names[from], names[to]);
}
