/* The planner: which path a message takes, and why. Pure; equal inputs give equal answers. */
#ifndef GP_PLAN_PLAN_H
#define GP_PLAN_PLAN_H

#include "plan/reason.h"
#include "topology/topo.h"

typedef struct gp_plan_end {
    gp_memory_t memory;
    int gpu; /* index in the topology, or GP_NONE */
} gp_plan_end_t;

typedef struct gp_plan_request {
    gp_plan_end_t from, to;
    uint64_t bytes;
    bool same_node, same_process;
    bool same_device;         /* by UUID, which tells MIG slices of one GPU apart */
    gp_answer_t peer_access;  /* the driver's word; the topology's is used where this is unknown */
    gp_reason_t peer_failure; /* what went wrong when peer copy was tried between these two */
    gp_path_t preferred;
    gp_link_class_t reach;
    uint64_t eager_limit;
} gp_plan_request_t;

typedef struct gp_plan {
    gp_path_t path;
    gp_link_t link; /* between the two GPUs, whether or not the path uses it */
    /* For `path`, why it was taken; for each of the others, why it was not. */
    gp_reason_t reasons[GP_PATH_COUNT];
} gp_plan_t;

/* Whether a device message leaves at once, which its sender must decide alone. */
bool gp_plan_is_eager(uint64_t bytes, gp_path_t preferred, uint64_t eager_limit);

gp_plan_t gp_plan_choose(const gp_topo_t *topo, const gp_plan_request_t *request);

#endif
