/* The peer path is trusted between two GPUs once a test pattern has crossed it, by each means that
 * will move messages: a copy engine's requests and a kernel's differ, and so do reads and writes.
 */
#ifndef GP_TRANSPORT_PEER_CHECK_H
#define GP_TRANSPORT_PEER_CHECK_H

#include "transport/peer/peer.h"

/* `mapped` tells a sender that its test pattern is mapped here. */
void gp_peer_check_open(const gp_settings_t *settings, int rank,
                        void (*mapped)(int rank, uint64_t id));
/* False, with the outcome's error and reason set, if the path must not be used. It clears
 * `by_kernel` if only a copy engine could be tested so far. */
bool gp_peer_check(gp_transfer_t *transfer, gp_map_use_t use, bool *by_kernel);
/* Says so, once, if a copy has been under way for too long. Nothing can take it back. */
void gp_peer_check_overdue(const gp_transfer_t *transfer, uint64_t ns);
void gp_peer_check_close(void);

#endif
