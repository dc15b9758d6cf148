/* Which NIC this rank uses for each of its GPUs. Needs the lock. */
#ifndef GP_ENGINE_ROUTE_NICS_H
#define GP_ENGINE_ROUTE_NICS_H

#include "topology/topo.h"
#include "transport/transport.h"

/* Within gdr's reach of that GPU, or with GP_NONE anywhere, whatever UCX_NET_DEVICES says. */
bool gp_nics_any_works(const gp_topo_t *topo, int gpu);
bool gp_nics_is_settled(int gpu);
/* Once for a GPU, puts into the topology what only a running job can know: whether the GPU and its
 * NIC can do GPUDirect RDMA, and which of the equally near NICs is this rank's.
 */
void gp_nics_settle(gp_topo_t *topo, int gpu, const gp_context_t *context);
/* Of a GPU that has been settled and has a NIC. */
gp_nic_id_t gp_nics_id(int gpu);
void gp_nics_close(void);

#endif
