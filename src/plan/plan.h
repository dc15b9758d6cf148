/* The planner: which path a message takes, and why. Pure; equal inputs give equal answers. */
#ifndef GP_PLAN_PLAN_H
#define GP_PLAN_PLAN_H

#include "base/settings.h"
#include "plan/candidate.h"
#include "plan/reason.h"
#include "topology/topo.h"

/* On another node, `gpu` is the GPU of that number on a machine like this one. */
typedef struct gp_plan_end {
    gp_memory_t memory;
    int gpu; /* index in the topology, or GP_NONE */
} gp_plan_end_t;

typedef struct gp_plan_request {
    gp_plan_end_t from, to;
    uint64_t bytes;
    bool same_node, same_process;
    bool same_machine;       /* though not `same_node`: containers keep them apart */
    bool sender_unknown;     /* its machine may be unlike this one, and it judges its own end */
    bool same_device;        /* by UUID, which tells MIG slices of one GPU apart */
    gp_answer_t peer_access; /* the driver's word; the topology's is used where this is unknown */
    /* Whether another process may map the sender's memory; where unknown, if it is plain. */
    gp_answer_t shared;
    gp_reason_t failure; /* what went wrong when a direct path was tried between these two */
    gp_path_t preferred;
    gp_link_class_t reach, gdr_reach; /* unknown: by the rules for this machine */
    uint64_t eager_limit;
    const gp_costs_t *costs; /* of each gp_candidate_t, for messages like this; may be NULL */
} gp_plan_request_t;

typedef struct gp_plan {
    gp_path_t path;
    gp_link_t link; /* between the two GPUs, whether or not the path uses it */
    /* For `path`, why it was taken; for each of the others, why it was not. */
    gp_reason_t reasons[GP_PATH_COUNT];
} gp_plan_t;

/* A request for device memory on one node, with the user's settings. */
gp_plan_request_t gp_plan_request(const gp_settings_t *settings, int from_gpu, int to_gpu,
                                  uint64_t bytes);

/* The same for any two ends. */
gp_plan_request_t gp_plan_request_between(const gp_settings_t *settings, gp_plan_end_t from,
                                          gp_plan_end_t to, bool same_node, uint64_t bytes);

/* The limits that hold where no setting names one. */
gp_link_class_t gp_plan_peer_reach(const gp_topo_t *topo, gp_link_class_t setting);
gp_link_class_t gp_plan_gdr_reach(const gp_gpu_t *gpu, gp_link_class_t setting);

/* Whether a device message leaves at once, which its sender must decide alone. */
bool gp_plan_is_eager(uint64_t bytes, gp_path_t preferred, uint64_t eager_limit);

/* What rules gdr out at one end, be it the sender's or the receiver's. */
gp_reason_t gp_plan_against_gdr(const gp_topo_t *topo, const gp_plan_request_t *request,
                                bool sending);

gp_plan_t gp_plan_choose(const gp_topo_t *topo, const gp_plan_request_t *request);

typedef struct gp_fix {
    char text[400];
} gp_fix_t;

/* What to change so that the request takes a path that it was refused. Unlike a reason's own fix,
 * this names only GPUs that the machine has, and settings with which the planner would agree. */
gp_fix_t gp_plan_advise(const gp_topo_t *topo, const gp_plan_request_t *request, gp_path_t path);

/* The gdr path needs UCX 1.16. Before that, the protocols that describe themselves were
 * experimental, and the others finish small reads with the CPU. */
enum { GP_OLDEST_UCX = 1016 };

#endif
