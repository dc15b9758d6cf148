/* One rank's part in a collective, as a list of steps. Builders are pure: they know nothing of MPI,
 * CUDA or memory, so a test can run those of a thousand ranks against each other. */
#ifndef GP_SCHEDULE_SCHEDULE_H
#define GP_SCHEDULE_SCHEDULE_H

#include "schedule/node_map.h"

#include <stdbool.h>
#include <stddef.h>

enum { GP_MOST_POSTED = 64 }; /* between two fences */

typedef enum gp_area {
    GP_AREA_OUT, /* the call's send buffer; in place, a reduction's is its receive buffer */
    GP_AREA_IN,
    GP_AREA_SUMS, /* this and the next are a reduction's working memory */
    GP_AREA_ARRIVING,
    GP_AREAS
} gp_area_t;

typedef struct gp_operand {
    gp_area_t area;
    size_t at; /* in bytes for a reduction, and otherwise the number of a block */
} gp_operand_t;

typedef enum gp_step_kind {
    /* These three are only posted. Between two ranks they match in order. */
    GP_STEP_SEND,
    GP_STEP_SEND_COPY, /* its source may be overwritten at once */
    GP_STEP_RECEIVE,
    GP_STEP_FENCE, /* waits for all that are posted */
    GP_STEP_COPY,
    GP_STEP_REDUCE /* `to` = `from` op `right`, and may be either of them */
} gp_step_kind_t;

typedef struct gp_coll_step {
    gp_step_kind_t kind;
    int peer;
    gp_operand_t to, from, right;
    size_t bytes; /* of a reduction's step */
} gp_coll_step_t;

/* Zero it to begin with. The last step is followed by a fence. */
typedef struct gp_schedule {
    gp_coll_step_t *steps;
    size_t count;
    size_t reach[GP_AREAS]; /* how many bytes of each a reduction uses */
    int posted;
    bool unbounded; /* it may post any number at once */
} gp_schedule_t;

/* A negative rank is none. */
typedef struct gp_rank_list {
    const int *ranks;
    int count;
} gp_rank_list_t;

/* A call, as one rank sees it. */
typedef struct gp_coll_shape {
    int rank, ranks, root;
    bool in_place;
    /* Of a reduction: its vector, one number, and the most that is worked on at once. */
    size_t bytes, width, segment;
    const size_t *share_ends; /* of a reduce-scatter, in bytes, for each rank */
    /* Whether it can be sent, or be an operand, where it lies. Only this rank's local steps depend
     * on that. */
    bool out_is_workable, in_is_workable;
    /* Of a neighbourhood call. */
    gp_rank_list_t sources, destinations;
    bool cartesian;
    /* With it, a broadcast, an allgather and the reductions but for the scans cross the network as
     * little as they can. */
    const gp_node_map_t *nodes;
} gp_coll_shape_t;

typedef void gp_builder_t(gp_schedule_t *schedule, const gp_coll_shape_t *shape);

gp_builder_t gp_build_broadcast, gp_build_gather, gp_build_scatter, gp_build_allgather,
    gp_build_alltoall, gp_build_neighbour_allgather, gp_build_neighbour_alltoall;
/* Unlike the tree and the ring, these pass no block on, and so one kernel can do all their steps.
 */
gp_builder_t gp_build_linear_broadcast, gp_build_linear_allgather;
gp_builder_t gp_build_reduce, gp_build_allreduce, gp_build_reduce_scatter, gp_build_scan,
    gp_build_exscan;

void gp_schedule_clear(gp_schedule_t *schedule);

/* For builders. A message that would be one too many is preceded by a fence. */
void gp_schedule_add(gp_schedule_t *schedule, gp_coll_step_t step);

static inline void gp_schedule_send(gp_schedule_t *s, int to, gp_operand_t from, size_t bytes)
{
    gp_schedule_add(s, (gp_coll_step_t){GP_STEP_SEND, to, .from = from, .bytes = bytes});
}

static inline void gp_schedule_receive(gp_schedule_t *s, int from, gp_operand_t to, size_t bytes)
{
    gp_schedule_add(s, (gp_coll_step_t){GP_STEP_RECEIVE, from, .to = to, .bytes = bytes});
}

static inline void gp_schedule_fence(gp_schedule_t *s)
{
    gp_schedule_add(s, (gp_coll_step_t){.kind = GP_STEP_FENCE});
}

#endif
