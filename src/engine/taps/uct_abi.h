/* The little of UCX's transport layer, UCT, that the taps need, so that they build without its
 * headers. tests/unit/uct_abi.c holds it to those. */
#ifndef GP_ENGINE_TAPS_UCT_ABI_H
#define GP_ENGINE_TAPS_UCT_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* 1000 times the major number, plus the minor. UCT promises no stable layout. */
enum { GP_UCT_FIRST_RELEASE = 1013, GP_UCT_LAST_RELEASE = 1022 };

typedef int8_t gp_uct_status_t; /* negative for an error, or for "try again" */

typedef struct gp_uct_iov {
    void *buffer;
    size_t length;
    void *registration;
    size_t stride;
    unsigned count;
} gp_uct_iov_t;

/* An interface begins with its table of operations, and an endpoint with its interface. */
typedef struct gp_uct_ops gp_uct_ops_t;
typedef struct gp_uct_endpoint {
    gp_uct_ops_t *interface;
} gp_uct_endpoint_t;

#define GP_UCT_SHORT \
    (gp_uct_endpoint_t * endpoint, void *buffer, unsigned bytes, uint64_t remote, uintptr_t key)
#define GP_UCT_ZCOPY                                                                       \
    (gp_uct_endpoint_t * endpoint, const gp_uct_iov_t *iov, size_t count, uint64_t remote, \
     uintptr_t key, void *completion)
#define GP_UCT_PUT_BCOPY \
    (gp_uct_endpoint_t * endpoint, void *pack, void *argument, uint64_t remote, uintptr_t key)
#define GP_UCT_AM_BCOPY \
    (gp_uct_endpoint_t * endpoint, uint8_t id, void *pack, void *argument, unsigned flags)
#define GP_UCT_AM_ZCOPY                                                                   \
    (gp_uct_endpoint_t * endpoint, uint8_t id, const void *header, unsigned header_bytes, \
     const gp_uct_iov_t *iov, size_t count, unsigned flags, void *completion)

struct gp_uct_ops {
    gp_uct_status_t(*ep_put_short) GP_UCT_SHORT;
    ssize_t(*ep_put_bcopy) GP_UCT_PUT_BCOPY;
    gp_uct_status_t(*ep_put_zcopy) GP_UCT_ZCOPY;
    gp_uct_status_t(*ep_get_short) GP_UCT_SHORT;
    void *ep_get_bcopy;
    gp_uct_status_t(*ep_get_zcopy) GP_UCT_ZCOPY;
    void *ep_am_short, *ep_am_short_iov;
    ssize_t(*ep_am_bcopy) GP_UCT_AM_BCOPY;
    gp_uct_status_t(*ep_am_zcopy) GP_UCT_AM_ZCOPY;
};

enum { GP_UCT_OPENS_DEVICE = 1 };

/* The start of what uct_iface_open is given. */
typedef struct gp_uct_parameters {
    uint64_t fields;
    uint64_t cpus[16];
    uint64_t open_mode;
    const char *transport, *device;
} gp_uct_parameters_t;

#endif
