/* The links that a path crosses, and the bandwidth to expect of it for large messages. Pure. */
#ifndef GP_PLAN_ESTIMATE_H
#define GP_PLAN_ESTIMATE_H

#include "plan/plan.h"

typedef enum gp_hop_kind {
    GP_HOP_NVLINK,
    GP_HOP_PCIE,
    GP_HOP_C2C,
    GP_HOP_SOCKET, /* between NUMA nodes */
    GP_HOP_NETWORK
} gp_hop_kind_t;

typedef struct gp_stop {
    char name[48]; /* "GPU0", "switch 0000:11:00.0", "remote:NIC2" */
} gp_stop_t;

typedef struct gp_hop {
    gp_stop_t from, to;
    gp_hop_kind_t kind;
    int nvlinks;
    double peak; /* GB/s on the wire; 0 if unknown */
    /* GB/s of payload. Where the link's speed is unknown they differ, and span today's hardware. */
    double low, high;
} gp_hop_t;

enum { GP_MOST_GUESSES = 8 };

typedef struct gp_estimate {
    gp_hop_t *hops; /* none if the data stays in one memory; free them */
    int count;
    double low, high; /* of the slowest hop; 0 if there is none */
    /* What was assumed of the links where the topology is silent, as sentences; then NULLs. */
    const char *guesses[GP_MOST_GUESSES];
} gp_estimate_t;

const char *gp_hop_kind_name(gp_hop_kind_t kind);

/* `from_remote` only names the stops: it is the sender that is on the other node. */
gp_estimate_t gp_estimate_path(const gp_topo_t *topo, const gp_plan_request_t *request,
                               gp_path_t path, bool from_remote);
/* GB/s of the slowest NVLink or PCIe link directly between two devices; 0 if any is unknown. */
double gp_estimate_peak(const gp_topo_t *topo, int device_a, int device_b);

#endif
