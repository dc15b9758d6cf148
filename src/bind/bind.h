/* Gives this rank a GPU, and the cores, memory and NIC nearest to it. Ranks do not talk: each works
 * out the whole node's shares from the same facts, and takes its own. */
#ifndef GP_BIND_BIND_H
#define GP_BIND_BIND_H

#include "base/settings.h"
#include "topology/topo.h"

/* Before CUDA and MPI start. It prints what it chose, and sets GPUPATH_BIND to done, for whatever
 * this process runs. It fails only for a launcher's variable that is malformed. */
gpupath_status_t gp_bind(gp_bind_mode_t mode, bool in_program);

typedef struct gp_launch {
    int rank, ranks; /* on this node */
    gp_cpus_t cpus;  /* that this rank may choose from */
    enum {
        GP_CPUS_UNSURE,
        GP_CPUS_COMMON,
        GP_CPUS_OWN
    } sharing;     /* whether the others have the same */
    bool own_gpus; /* the other ranks see others, which are not known here */
} gp_launch_t;

/* From the launcher's variables, and from `affinity`, the CPUs that this process was started on. */
gpupath_status_t gp_launch_read(const gp_cpus_t *affinity, gp_launch_t *launch);

typedef struct gp_grant {
    const gp_topo_t *topo;
    int ranks;
    bool by_rank;    /* the program takes GPU `rank % gpu_count` itself */
    const int *gpus; /* by CUDA's ordinal: the index in the topology, or GP_NONE */
    int gpu_count;
    const gp_cpus_t *cores; /* the granted CPUs of each core */
    int core_count;
    const bool *nic_usable;
    bool cores_are_common; /* if not, they can have no say in who gets which GPU */
} gp_grant_t;

typedef struct gp_share {
    int ordinal, gpu, nic; /* each may be GP_NONE */
    gp_cpus_t cpus;
} gp_share_t;

/* Pure. */
gp_share_t gp_share_choose(const gp_grant_t *grant, int rank);

#endif
