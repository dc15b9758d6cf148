/* UCP behind one table. It is opened on first use, so a job on one node never loads it. */
#ifndef GP_TRANSPORT_GDR_UCX_H
#define GP_TRANSPORT_GDR_UCX_H

#include "cuda/context.h"
#include "plan/reason.h"

#include <ucp/api/ucp.h>

/* clang-format off */
#define GP_UCP_CALLS(X)                                                                   \
    X(get_version) X(config_read) X(config_modify) X(config_release) X(init_version)      \
    X(context_query) X(cleanup) X(worker_create) X(worker_get_address)                    \
    X(worker_release_address) X(worker_progress) X(worker_destroy) X(mem_map) X(mem_unmap) \
    X(rkey_pack) X(rkey_buffer_release) X(ep_create) X(ep_close_nbx) X(ep_rkey_unpack)    \
    X(ep_flush_nbx) X(rkey_destroy) X(get_nbx) X(request_check_status) X(request_query)   \
    X(request_free)
/* clang-format on */

typedef struct gp_ucx {
#define GP_FIELD(name) __typeof__(ucp_##name) *(name);
    GP_UCP_CALLS(GP_FIELD)
#undef GP_FIELD
    __typeof__(ucs_status_string) *status_string;
    unsigned major, minor;
} gp_ucx_t;

extern gp_ucx_t gp_ucp;

/* A context that can use one port, such as "mlx5_0:1", and nothing else. A failure gives its
 * reason, and records the cause. */
gp_reason_t gp_ucx_open(const char *port, int ranks, ucp_context_h *context);

/* Around the calls in which UCX looks at GPU memory. It sets SYNC_MEMOPS on the current context,
 * and in doing so clears the program's other flags, such as blocking synchronisation. */
bool gp_ucx_enter(const gp_context_t *context, unsigned *flags);
void gp_ucx_leave(unsigned flags);
/* UCX sets SYNC_MEMOPS on a context that lacks it, which waits for every kernel there. One of those
 * may be waiting for this message. */
bool gp_ucx_may_enter(gp_context_t *context);

#endif
