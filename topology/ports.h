/* The network ports of an RDMA device on this machine. */
#ifndef GP_TOPOLOGY_PORTS_H
#define GP_TOPOLOGY_PORTS_H

#include "topology/topo.h"

typedef struct gp_ports {
    gp_answer_t up;  /* whether any port is active */
    bool locked;     /* the device is there, but this process may not open it */
    int first;       /* the first active port; 1 if there is none */
    bool infiniband; /* that one is not Ethernet */
    double gb_per_s; /* of all the active ones */
} gp_ports_t;

gp_ports_t gp_ports_read(const char *device);

/* Which NICs can carry a job's traffic: those that are up, on the one fabric that is nearest to the
 * GPUs. A rank on Ethernet would not reach the ranks on InfiniBand. Left out are those that only
 * manage NVSwitches, and those that a faster one outdoes for every GPU. Free the result. */
bool *gp_ports_usable(const gp_topo_t *topo);

/* The two ways in which the kernel lets a NIC register GPU memory. */
bool gp_peer_memory_is_loaded(void);
gp_answer_t gp_kernel_has_dma_buf(void);

#endif
