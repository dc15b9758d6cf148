/* From what was seen of a transfer that MPI moved, to its receipt. Needs the lock. */
#ifndef GP_ENGINE_TAPS_VERDICT_H
#define GP_ENGINE_TAPS_VERDICT_H

#include "engine/taps/sightings.h"
#include "record/format.h"

/* Sets its path, reason, link and evidence. `strided` says that its datatype has gaps. */
void gp_verdict_give(const gp_sighting_t *seen, bool strided, gp_receipt_t *receipt);
void gp_verdicts_close(void);

#endif
