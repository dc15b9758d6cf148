/* What gpupath keeps about a communicator. It lives on after MPI_Comm_free while requests use it.
 */
#ifndef GP_ENGINE_CORE_COMM_H
#define GP_ENGINE_CORE_COMM_H

#include "base/list.h"
#include "engine/core/job.h"
#include "engine/core/neighbours.h"

#include <stdatomic.h>

/* A communicator is compact if it has no more ranks than this, and they share a node. */
enum { GP_COMPACT_RANKS = 16 };

typedef struct gp_comm {
    gp_list_t node;
    uint64_t id; /* the same on every member; GP_COMM_FOREIGN if they could not agree on one */
    _Atomic MPI_Comm handle; /* null until it is first used, and once it is being freed */
    int rank, size, peers;
    bool inter;
    _Atomic gp_answer_t compact;
    gp_neighbours_t *neighbours;  /* NULL until a neighbourhood call needs them */
    struct gp_node_map *node_map; /* NULL until a collective needs it */
    MPI_Group peer_group;         /* the remote group of an intercommunicator */
    int *world_ranks;             /* plus one; filled as they are asked for */
    atomic_uint holders, duplicates;
    atomic_bool freed, errors_return; /* the second is set when it is freed */
    atomic_bool may_be_pending;       /* MPI_Comm_idup made it, and it has not been used */
    unsigned persistent;              /* requests that will need the handle again */
    bool free_deferred;
    size_t deferred;               /* receives; see deferred.h */
    unsigned collectives_recorded; /* with barriers, and whether or not the engine looks at them */
    /* Collectives are numbered from 1. The second is the last for which this rank has opened an
     * agreement or passed, and the third the last that was given to MPI. */
    uint64_t collectives_begun;
    _Atomic uint64_t collectives_decided, collectives_entered;
    atomic_bool asked;         /* this rank has had to decline an agreement */
    atomic_uint declines_left; /* how many more it is to decline without being asked */
    /* A nonblocking collective may be given to MPI only after its agreement. On the program's own
     * communicator that could be out of order with its other calls, so such collectives use this
     * duplicate. Null if there is none, and then they make no agreement. */
    MPI_Comm duplicate;
    gp_list_t undecided; /* those that may yet be given to it, in order */
    atomic_uint undecided_count;
} gp_comm_t;

/* What must happen to a communicator's messages when the program frees it. Both get the lock, and
 * are NULL while gpupath only watches. */
typedef struct gp_comm_hooks {
    void (*release)(const gp_comm_t *comm); /* gives up the pins that need not wait */
    void (*audit)(const gp_comm_t *comm);   /* the last use of its handle */
} gp_comm_hooks_t;

void gp_comms_open(gp_comm_hooks_t hooks);
/* Once the engine has stopped, and nothing holds one. */
void gp_comms_close(void);

/* Call without the engine's lock: MPI holds one of its own while it runs attribute callbacks. */
gp_comm_t *gp_comm_of(MPI_Comm handle);
gp_comm_t *gp_comm_private(void);
/* NULL unless its handle is known and valid, which lasts while the caller holds the lock. */
gp_comm_t *gp_comm_with_id(uint64_t id);
void gp_comm_hold(gp_comm_t *comm);
void gp_comm_release(gp_comm_t *comm);

/* The two ends of an agreement's ballot, which names a communicator that may be gone, or still in
 * the making. */
bool gp_comm_has_decided(uint64_t id, uint64_t collective);
void gp_comm_note_asked(uint64_t id);
/* Sets `compact`. It takes the lock the first time. */
bool gp_comm_is_compact(gp_comm_t *comm);
/* Gives `duplicate` the error handler that `handle` has now. */
void gp_comm_mirror_handler(const gp_comm_t *comm, MPI_Comm handle);
/* Whose error handler stands for its own, which is gone once it is freed; null for none. */
MPI_Comm gp_comm_to_raise_on(const gp_comm_t *comm, MPI_Comm handle);

/* GP_NO_RANK for a wildcard, or for a process of another job. Needs the lock. */
int gp_comm_world_rank(gp_comm_t *comm, int peer);

/* A persistent request keeps the handle valid even if the program frees it. Call without the lock.
 */
void gp_comm_pin(gp_comm_t *comm);
void gp_comm_unpin(gp_comm_t *comm, MPI_Comm handle);

/* Collective over a communicator just made from `parent`, which may be null: agrees on its id. */
void gp_engine_comm_created(MPI_Comm parent, MPI_Comm comm);

typedef struct gp_duplication {
    MPI_Comm parent;
    uint64_t id; /* for its copy, until that is made */
    bool nonblocking;
    struct gp_duplication *outer;
} gp_duplication_t;

/* Around any call of MPI's that may copy attributes. The second returns `code`. */
void gp_engine_comm_copy_begin(gp_duplication_t *frame, MPI_Comm parent, bool nonblocking);
int gp_engine_comm_copy_end(int code);
int gp_engine_comm_free(MPI_Comm *comm);
int gp_engine_comm_disconnect(MPI_Comm *comm);

#endif
