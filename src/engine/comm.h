/* What gpupath keeps about a communicator. It lives on after MPI_Comm_free while requests use it.
 */
#ifndef GP_ENGINE_COMM_H
#define GP_ENGINE_COMM_H

#include "base/list.h"
#include "engine/state.h"

#include <stdatomic.h>

typedef struct gp_comm {
    gp_list_t node;
    uint64_t id; /* the same on every member; GP_COMM_FOREIGN if they could not agree on one */
    _Atomic MPI_Comm handle; /* null until it is first used, and once it is being freed */
    int rank, size, peers;
    bool inter;
    int *tags; /* with which each member sends its collectives' messages; NULL until one needs them
                */
    struct gp_cards *cards; /* of its last collective by kernels alone; one allocation */
    bool any_news;          /* some member's card has changed since */
    MPI_Group peer_group;   /* the remote group of an intercommunicator */
    int *world_ranks;       /* plus one; filled as they are asked for */
    atomic_uint holders, duplicates;
    atomic_bool freed, errors_return; /* the second is set when it is freed */
    unsigned persistent;              /* requests that will need the handle again */
    bool free_deferred;
    size_t deferred; /* receives; see deferred.h */
    /* Collectives are numbered from 1. The second is the last that was given to MPI. */
    uint64_t collectives_begun;
    _Atomic uint64_t collectives_entered;
} gp_comm_t;

void gp_comms_open(void);
/* Once the engine has stopped, and nothing holds one. */
void gp_comms_close(void);

/* Call without the engine's lock: MPI holds one of its own while it runs attribute callbacks. */
gp_comm_t *gp_comm_of(MPI_Comm handle);
/* NULL unless its handle is known and valid, which lasts while the caller holds the lock. */
gp_comm_t *gp_comm_with_id(uint64_t id);
void gp_comm_hold(gp_comm_t *comm);
void gp_comm_release(gp_comm_t *comm);

/* Collective. Call without the lock. */
int gp_comm_agree_on_tags(gp_comm_t *comm, MPI_Comm handle);
/* Whose error handler stands for its own, which is gone once it is freed; null for none. */
MPI_Comm gp_comm_to_raise_on(const gp_comm_t *comm, MPI_Comm handle);

/* GP_NO_RANK for a wildcard, or for a process of another job. Needs the lock. */
int gp_comm_world_rank(gp_comm_t *comm, int peer);

/* A persistent request keeps the handle valid even if the program frees it. Call without the lock.
 */
void gp_comm_pin(gp_comm_t *comm);
void gp_comm_unpin(gp_comm_t *comm, MPI_Comm handle);

#endif
