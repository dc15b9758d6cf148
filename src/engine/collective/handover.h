/* Collectives that the MPI below runs on the program's own buffers, with NCCL, SHARP or whatever
 * else its UCC has. The choice rests on the call and its buffers, and never on timing. */
#ifndef GP_ENGINE_COLLECTIVE_HANDOVER_H
#define GP_ENGINE_COLLECTIVE_HANDOVER_H

#include "engine/collective/context.h"
#include "engine/taps/sightings.h"

/* Whether this rank would hand it over, which happens only if all would. If so, it sets the
 * sighting's ranges. Call without the lock. */
bool gp_coll_suits_mpi(gp_coll_t *coll, gp_sighting_t *sighting);
/* Makes the program's call, and says in the receipt what was seen of it. Needs the lock, and lets
 * go of it meanwhile. */
void gp_coll_hand_over(gp_coll_t *coll, gp_sighting_t *sighting);

#endif
