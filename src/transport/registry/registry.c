/* Where a transport is registered. */
#include "transport/transport.h"

extern const gp_transport_ops_t gp_peer_ops, gp_staged_ops, gp_gdr_ops;

const gp_transport_ops_t *const gp_transports[GP_PATH_COUNT] = {
    [GP_PATH_STAGED] = &gp_staged_ops,
    [GP_PATH_PEER] = &gp_peer_ops,
    [GP_PATH_GDR] = &gp_gdr_ops,
};
