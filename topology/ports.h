/* The network ports of an RDMA device on this machine. */
#ifndef GP_TOPOLOGY_PORTS_H
#define GP_TOPOLOGY_PORTS_H

#include "base/terms.h"

typedef struct gp_ports {
    gp_answer_t up;  /* whether any port is active */
    int first;       /* the first active port; 1 if there is none */
    bool infiniband; /* that one is not Ethernet */
    double gb_per_s; /* of all the active ones */
} gp_ports_t;

gp_ports_t gp_ports_read(const char *device);

#endif
