#include "base/stack.h"
#include "base/status.h"
#include "transport/gdr/gdr.h"

#include <stdlib.h>

static gp_rail_t *rails;

static gp_reason_t open_worker(gp_rail_t *rail)
{
    /* Any thread may hold the engine's lock. */
    const ucp_worker_params_t wanted = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    gp_reason_t reason = gp_ucx_open(rail->nic.port, gp_gdr.channel->ranks, &rail->context);
    if (reason)
        return reason;
    ucs_status_t status = gp_ucp.worker_create(rail->context, &wanted, &rail->worker);
    if (status == UCS_OK) {
        status = gp_ucp.worker_get_address(rail->worker, &rail->address, &rail->address_bytes);
        if (status == UCS_OK)
            return GP_REASON_NONE;
        gp_ucp.worker_destroy(rail->worker);
    }
    gp_ucp.cleanup(rail->context);
    return gp_fail(GP_REASON_NIC_UNUSABLE, "making a worker: %s", gp_ucp.status_string(status));
}

static void equip(void *argument)
{
    gp_rail_t *rail = argument;
    unsigned flags;
    rail->failure = GP_REASON_NIC_UNUSABLE;
    if (!gp_ucx_enter(rail->gpu, &flags))
        return;
    rail->failure = open_worker(rail);
    gp_ucx_leave(flags);
    /* The other reasons say it all. */
    if (rail->failure == GP_REASON_NIC_UNUSABLE)
        gp_log("cannot use %s for GPUDirect RDMA: %s", rail->nic.port, gp_cause());
}

gp_reason_t gp_rail_for(const gp_transfer_t *transfer, bool sending, gp_path_t preferred,
                        gp_rail_t **rail)
{
    gp_nic_id_t nic;
    gp_reason_t reason = gp_gdr.channel->choose_nic(transfer, sending, preferred, &nic);
    if (reason)
        return reason;
    if (!gp_ucx_may_enter(transfer->context))
        return GP_REASON_GPU_BUSY;
    for (*rail = rails; *rail && (*rail)->nic.number != nic.number;)
        *rail = (*rail)->next;
    if (!*rail) {
        *rail = gp_alloc(sizeof **rail);
        **rail = (gp_rail_t){.next = rails, .nic = nic, .gpu = transfer->context};
        rails = *rail;
        gp_call_on_large_stack(equip, rails);
    }
    (*rail)->gpu = transfer->context;
    (*rail)->nic.forced = nic.forced;
    return (*rail)->failure;
}

void gp_rails_progress(void)
{
    for (gp_rail_t *rail = rails; rail; rail = rail->next) {
        if (rail->failure)
            continue;
        /* Before 1.21, UCX may emulate a read by copying, which needs a context. */
        bool entered = gp_ucp.major == 1 && gp_ucp.minor < 21 && gp_context_alive(rail->gpu) &&
                       gp_context_enter(rail->gpu) == CUDA_SUCCESS;
        gp_ucp.worker_progress(rail->worker);
        if (entered)
            gp_context_leave();
    }
}

void gp_rails_close(void)
{
    for (gp_rail_t *rail; (rail = rails); free(rail)) {
        rails = rail->next;
        if (rail->failure || rail->stuck)
            continue;
        gp_ucp.worker_release_address(rail->worker, rail->address);
        gp_ucp.worker_destroy(rail->worker);
        gp_ucp.cleanup(rail->context);
    }
}
