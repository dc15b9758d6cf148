/* What crossed each node's NVLinks, PCIe links and NICs, and why some carried nothing. It is about
 * the whole run, whatever the filter. */
#ifndef GP_REPORT_NODES_H
#define GP_REPORT_NODES_H

#include "output/topo.h"
#include "report/rows.h"
#include "report/words.h"

/* The reason of the largest total that was staged instead. */
typedef struct gp_excuse {
    uint64_t bytes;
    uint8_t reason;
} gp_excuse_t;

typedef struct gp_node_use {
    const char *host;
    const gp_topo_t *topo;
    gp_traffic_t traffic;
    bool any_unplaced; /* so none of its links is known to be idle */
    struct gp_gpu_use *gpus;
    gp_excuse_t *excuses; /* for each pair of GPUs, and last for the network */
} gp_node_use_t;

/* Those whose machine is known, in the order of their first ranks. Zeroed, it is empty. */
typedef struct gp_nodes {
    gp_node_use_t **all;
    size_t count;
    gp_map_t by_machine;
    uint64_t device_bytes, nvlink_bytes; /* from GPU to GPU */
    uint64_t unplaced_bytes; /* of a GPU's, which MPI moved over a link that was not seen */
    /* Of a GPU's between nodes: all, those by gdr, and those whose way is not known. */
    uint64_t network_bytes, gdr_bytes, unseen_bytes;
    gp_excuse_t network_excuse;
} gp_nodes_t;

extern const gp_column_t gp_idle_columns[], gp_counter_columns[];

/* Returns its node, or NULL. */
gp_node_use_t *gp_nodes_add_rank(gp_nodes_t *nodes, gp_source_t *source);
void gp_nodes_add_total(gp_nodes_t *nodes, gp_node_use_t *node, gp_source_t *source,
                        const gp_receipt_t *total);

json_t *gp_nodes_idle(const gp_nodes_t *nodes);
json_t *gp_nodes_counters(const gp_nodes_t *nodes);
/* Was NVLink used? It is given the two tables above. */
gp_sentence_t gp_nodes_verdict(const gp_nodes_t *nodes, const json_t *idle, const json_t *counters);
/* Was GPUDirect RDMA used? */
gp_sentence_t gp_nodes_gdr_verdict(const gp_nodes_t *nodes);
void gp_nodes_clear(gp_nodes_t *nodes);

#endif
