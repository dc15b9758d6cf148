/* Takes a collective from its agreement to its end, by whichever back end the ranks agree on. The
 * progress loop advances it, so its three forms differ only in who waits. Call these without the
 * lock, unless they say otherwise. */
#ifndef GP_ENGINE_COLLECTIVE_RUN_H
#define GP_ENGINE_COLLECTIVE_RUN_H

#include "engine/collective/agreement.h"
#include "engine/fallback/inspect.h"
#include "engine/pt2pt/request.h"

/* These return the call's code, having raised it. With `refusal`, this rank only tells the others
 * that it cannot take part. */
int gp_run_blocking(const gp_operation_t *operation, const gp_inspection_t *seen,
                    gp_error_t refusal);
/* One that has `passed` its agreement only waits for its turn to be given to MPI, for that reason.
 */
int gp_run_nonblocking(const gp_operation_t *operation, const gp_inspection_t *seen,
                       gp_error_t refusal, gp_reason_t passed);
/* The run becomes the part of the `persistent` request. */
int gp_run_persistent(const gp_operation_t *operation, const gp_inspection_t *seen,
                      gp_agreement_t *agreement, gp_request_t *persistent);

/* The error of a rank that hears of another's refusal. */
gp_error_t gp_error_of_refusal(const gp_operation_t *operation);

/* These need the lock. The first returns whether data is moving. */
bool gp_runs_progress(void);
void gp_runs_close(void);

#endif
