/* Where a transport is registered. */
#include "transport/transport.h"

#define TRANSPORTS(X)                \
    X(GP_PATH_STAGED, gp_staged_ops) \
    X(GP_PATH_PEER, gp_peer_ops)     \
    X(GP_PATH_GDR, gp_gdr_ops)

#define DECLARE(path, ops) extern const gp_transport_ops_t ops;
#define ENTRY(path, ops)   [path] = &(ops),

TRANSPORTS(DECLARE)

const gp_transport_ops_t *const gp_transports[GP_PATH_COUNT] = {TRANSPORTS(ENTRY)};
