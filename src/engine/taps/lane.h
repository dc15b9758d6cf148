/* A lane is a transport and a device of MPI's own, such as rc_mlx5/mlx5_0:1. Lanes are never freed.
 */
#ifndef GP_ENGINE_TAPS_LANE_H
#define GP_ENGINE_TAPS_LANE_H

#include <stdbool.h>

/* In the order in which a receipt's evidence lists them. */
typedef enum gp_lane_kind {
    GP_LANE_COPY, /* within this process */
    GP_LANE_IPC,
    GP_LANE_NIC, /* by RDMA */
    GP_LANE_TCP,
    GP_LANE_OTHER
} gp_lane_kind_t;

typedef struct gp_lane {
    const char *name;
    gp_lane_kind_t kind;
    bool above_transports;     /* it is MPI's general code, which copies for the CPU's sake */
    const struct gp_lane *ipc; /* of a copy: its lane if one end is another process's memory */
} gp_lane_t;

#endif
