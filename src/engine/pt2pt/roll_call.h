/* Getting past a wildcard receive that MPI has matched and cannot yet complete, as when its sender
 * is busy. Needs the lock.
 *
 * Such a receive might have a placeholder, and so a right to the next header. To find out, the
 * receiver counts the placeholders that later receives have, and sends the sender a word to return.
 * That comes back behind every header of those and of earlier placeholders. If there are then just
 * as many headers, the wildcard receive has none. */
#ifndef GP_ENGINE_PT2PT_ROLL_CALL_H
#define GP_ENGINE_PT2PT_ROLL_CALL_H

#include "engine/pt2pt/envelope.h"

/* Does nothing if one is under way, or could not succeed. Success sets the envelope's `accounted`.
 */
void gp_roll_call_begin(gp_envelope_t *envelope);
void gp_roll_call_on_question(int rank, const void *message);
void gp_roll_call_on_answer(int rank, const void *message);

#endif
