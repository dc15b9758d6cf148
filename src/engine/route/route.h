/* Gathers what the planner needs to know about a live transfer. Needs the lock. */
#ifndef GP_ENGINE_ROUTE_ROUTE_H
#define GP_ENGINE_ROUTE_ROUTE_H

#include "base/estimator.h"
#include "topology/topo.h"
#include "transport/transport.h"

/* The GPU's number in `gpupath topo`, or GP_NO_GPU. The first call discovers the machine, which a
 * job without device buffers never pays for. */
uint8_t gp_route_gpu_number(const gp_gpu_id_t *gpu);
/* The same for a GPU on which this rank has a buffer. */
uint8_t gp_route_own_gpu(gp_context_t *context);
/* The same by the driver's ordinal, for a watcher, which has no context. */
uint8_t gp_route_device_number(int ordinal);
/* NULL if nothing has needed it. */
gp_topo_t *gp_route_machine(void);

/* The path, reason and link for a transfer that is ready to start. `costs` may be NULL. */
gp_outcome_t gp_route_plan(gp_transfer_t *transfer, const gp_costs_t *costs);
/* Keeps the planner off the path that has just failed, for a while; returns the fallback. */
gp_outcome_t gp_route_failed(const gp_transfer_t *transfer);
/* The channel's `choose_nic`. */
gp_reason_t gp_route_nic(const gp_transfer_t *transfer, bool sending, gp_path_t preferred,
                         gp_nic_id_t *nic);
/* The link of a NIC that MPI was seen to use for that GPU; unknown if the machine lacks it. */
gp_link_t gp_route_nic_named(const char *device, uint8_t gpu);
/* Whether a working RDMA NIC is within gdr's reach of that GPU; or with GP_NO_GPU, in the node. */
bool gp_route_has_nic(uint8_t gpu);
void gp_routes_close(void);

#endif
