#include "engine/core/comm.h"

#include "base/hash.h"
#include "base/status.h"
#include "engine/core/lock.h"

#include <pthread.h>
#include <stdlib.h>

static int key = MPI_KEYVAL_INVALID;
static gp_comm_hooks_t hooks;
static gp_comm_t *world, *private;
static atomic_uint proposals;
static _Atomic uint64_t frees = 1; /* after one, a handle may mean another communicator */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static GP_LIST_DEFINE(all);
static gp_map_t by_id;
/* Communicators that other members may know of, and this rank does not yet. */
static atomic_uint in_the_making;

static atomic_uint duplicates_held;
/* In Open MPI, making a communicator can deadlock with an MPI_Comm_idup that is pending. One is
 * taken to be so until its result is used or freed. */
static atomic_uint pending_idups;

/* The duplication that this thread is in. An attribute's copy callback can make others inside it.
 */
static _Thread_local gp_duplication_t *duplication;

/* MPI may delete gpupath's attribute before the program's, whose callbacks can still communicate.
 */
static _Thread_local struct dying {
    MPI_Comm handle;
    gp_comm_t *comm;
    struct dying *outer;
} * dying;

static gp_comm_t *describe(MPI_Comm handle, uint64_t id)
{
    gp_comm_t *comm = gp_alloc(sizeof *comm);
    int inter;
    comm->id = id;
    comm->handle = comm->duplicate = MPI_COMM_NULL;
    comm->holders = 1;
    gp_list_init(&comm->undecided);
    PMPI_Comm_rank(handle, &comm->rank);
    PMPI_Comm_test_inter(handle, &inter);
    PMPI_Comm_size(handle, &comm->size);
    comm->inter = inter;
    if (inter)
        PMPI_Comm_remote_group(handle, &comm->peer_group);
    else
        PMPI_Comm_group(handle, &comm->peer_group);
    PMPI_Group_size(comm->peer_group, &comm->peers);
    pthread_mutex_lock(&mutex);
    gp_list_append(&all, &comm->node);
    if (id != GP_COMM_FOREIGN)
        gp_map_put(&by_id, gp_key(id, 0), comm);
    pthread_mutex_unlock(&mutex);
    return comm;
}

static gp_comm_t *attach(MPI_Comm handle, uint64_t id)
{
    gp_comm_t *comm = describe(handle, id);
    comm->handle = handle;
    PMPI_Comm_set_attr(handle, key, comm);
    return comm;
}

void gp_comm_hold(gp_comm_t *comm)
{
    if (comm != world)
        comm->holders++;
}

static void forget(gp_comm_t *comm)
{
    PMPI_Group_free(&comm->peer_group);
    pthread_mutex_lock(&mutex);
    gp_list_remove(&comm->node);
    gp_map_remove(&by_id, gp_key(comm->id, 0));
    pthread_mutex_unlock(&mutex);
    if (comm->duplicate != MPI_COMM_NULL) {
        PMPI_Comm_free(&comm->duplicate);
        duplicates_held--;
    }
    free(comm->neighbours);
    free(comm->node_map);
    free(comm->world_ranks);
    free(comm);
}

void gp_comm_release(gp_comm_t *comm)
{
    if (comm != world && !--comm->holders)
        forget(comm);
}

/* MPI_Comm_idup's result cannot be given an attribute until it completes, but MPI copies attributes
 * to it during the call. No other copy counts: Open MPI also makes one in MPI_Comm_create_group,
 * which only some members call. */
static int on_copy(MPI_Comm handle, int keyval, void *extra, void *value, void *copy, int *copied)
{
    (void)keyval, (void)extra, (void)value;
    *copied = duplication && duplication->parent == handle && duplication->id != GP_COMM_FOREIGN;
    if (*copied) {
        gp_comm_t *made = *(void **)copy = describe(handle, duplication->id);
        made->may_be_pending = true;
        duplication->id = GP_COMM_FOREIGN;
    }
    return MPI_SUCCESS;
}

static int on_free(MPI_Comm handle, int keyval, void *value, void *extra)
{
    (void)keyval, (void)extra;
    gp_comm_t *comm = value;
    if (!gp_engine_recording())
        return MPI_SUCCESS; /* gp_comms_close has it */
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(handle, &handler);
    comm->errors_return = handler == MPI_ERRORS_RETURN;
    comm->freed = true;
    frees++;
    comm->handle = MPI_COMM_NULL;
    PMPI_Errhandler_free(&handler);
    gp_comm_release(comm);
    return MPI_SUCCESS;
}

static bool wants_duplicate(void)
{
    return gp_engine.settings.mover != GP_MOVE_BY_MPI && gp_engine.any_driver && !pending_idups &&
           duplicates_held < GP_MOST_DUPLICATES;
}

static void make_duplicate(gp_comm_t *comm, MPI_Comm like)
{
    comm->duplicate = comm->size > 1 && !comm->inter ? gp_comm_like(like) : MPI_COMM_NULL;
    duplicates_held += comm->duplicate != MPI_COMM_NULL;
}

void gp_comms_open(gp_comm_hooks_t given)
{
    hooks = given;
    PMPI_Comm_create_keyval(on_copy, on_free, &key, NULL);
    world = attach(MPI_COMM_WORLD, GP_COMM_WORLD);
    attach(MPI_COMM_SELF, GP_COMM_SELF);
    private = attach(gp_engine.comm, GP_COMM_PRIVATE);
    if (wants_duplicate())
        make_duplicate(world, gp_engine.comm);
}

void gp_comms_close(void)
{
    GP_LIST_EACH (node, &all)
        forget(GP_OWNER(node, gp_comm_t, node));
    gp_map_clear(&by_id, NULL);
    world = NULL;
    frees++;
}

/* Asking MPI takes a tenth of a small message's time, and the next call mostly names the same. */
static gp_comm_t *attached_to(MPI_Comm handle)
{
    static _Thread_local struct answer {
        MPI_Comm handle;
        gp_comm_t *comm;
        uint64_t frees;
    } last;
    struct answer *cached = &last;
    uint64_t so_far = frees;
    gp_comm_t *comm;
    int found = 0;
    if (cached->handle == handle && cached->frees == so_far)
        return cached->comm;
    for (const struct dying *d = dying; d; d = d->outer)
        if (d->handle == handle)
            return d->comm;
    PMPI_Comm_get_attr(handle, key, &comm, &found);
    if (found && comm->handle != handle) /* MPI_Comm_idup made it */
        comm->handle = handle;
    if (found && comm->may_be_pending && atomic_exchange(&comm->may_be_pending, false))
        pending_idups--;
    if (found)
        *cached = (struct answer){handle, comm, so_far};
    return found ? comm : NULL;
}

gp_comm_t *gp_comm_private(void)
{
    return private;
}

gp_comm_t *gp_comm_with_id(uint64_t id)
{
    pthread_mutex_lock(&mutex);
    gp_comm_t *comm = gp_map_get(&by_id, gp_key(id, 0));
    comm = comm && comm->handle != MPI_COMM_NULL ? comm : NULL;
    pthread_mutex_unlock(&mutex);
    return comm;
}

bool gp_comm_has_decided(uint64_t id, uint64_t collective)
{
    pthread_mutex_lock(&mutex);
    const gp_comm_t *comm = gp_map_get(&by_id, gp_key(id, 0));
    const bool decided = comm ? comm->collectives_decided >= collective : !in_the_making;
    pthread_mutex_unlock(&mutex);
    return decided;
}

void gp_comm_note_asked(uint64_t id)
{
    enum { CALLS = 256 };
    pthread_mutex_lock(&mutex);
    gp_comm_t *comm = gp_map_get(&by_id, gp_key(id, 0));
    if (comm) {
        comm->asked = true;
        comm->declines_left = CALLS;
    }
    pthread_mutex_unlock(&mutex);
}

GP_COLD static gp_comm_t *adopt(MPI_Comm handle)
{
    static pthread_mutex_t adopting = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&adopting);
    gp_comm_t *comm = attached_to(handle);
    if (!comm)
        comm = attach(handle, GP_COMM_FOREIGN);
    pthread_mutex_unlock(&adopting);
    return comm;
}

gp_comm_t *gp_comm_of(MPI_Comm handle)
{
    gp_comm_t *comm = handle == MPI_COMM_WORLD ? world : attached_to(handle);
    return comm ? comm : adopt(handle);
}

bool gp_comm_is_compact(gp_comm_t *comm)
{
    if (!comm->compact) {
        bool compact = comm->size <= GP_COMPACT_RANKS;
        gp_lock();
        for (int peer = 0; compact && peer < comm->size; peer++)
            compact = gp_engine.nodes[gp_comm_world_rank(comm, peer)] == gp_engine.node.id;
        gp_unlock();
        comm->compact = compact ? GP_YES : GP_NO;
    }
    return comm->compact == GP_YES;
}

void gp_comm_mirror_handler(const gp_comm_t *comm, MPI_Comm handle)
{
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(handle, &handler);
    PMPI_Comm_set_errhandler(comm->duplicate, handler);
    PMPI_Errhandler_free(&handler);
}

MPI_Comm gp_comm_to_raise_on(const gp_comm_t *comm, MPI_Comm handle)
{
    if (!comm->freed)
        return handle;
    return comm->errors_return ? MPI_COMM_NULL : MPI_COMM_WORLD;
}

int gp_comm_world_rank(gp_comm_t *comm, int peer)
{
    if (peer < 0 || peer >= comm->peers)
        return GP_NO_RANK;
    if (comm == world)
        return peer;
    if (!comm->world_ranks)
        comm->world_ranks = gp_alloc((size_t)comm->peers * sizeof *comm->world_ranks);
    if (!comm->world_ranks[peer]) {
        int rank;
        PMPI_Group_translate_ranks(comm->peer_group, 1, &peer, world->peer_group, &rank);
        comm->world_ranks[peer] = rank == MPI_UNDEFINED ? 0 : rank + 1;
    }
    return comm->world_ranks[peer] - 1;
}

static bool in_world(int (*get_group)(MPI_Comm, MPI_Group *), MPI_Comm handle)
{
    MPI_Group group;
    MPI_Group outside;
    int strangers;
    get_group(handle, &group);
    PMPI_Group_difference(group, world->peer_group, &outside);
    PMPI_Group_size(outside, &strangers);
    if (outside != MPI_GROUP_EMPTY)
        PMPI_Group_free(&outside);
    PMPI_Group_free(&group);
    return strangers == 0;
}

/* Processes of another job may not have gpupath, and would not join in. If one member sees a
 * stranger then every member does, so all decide alike. */
static bool all_can_agree(MPI_Comm parent, MPI_Comm comm, bool inter)
{
    if (inter)
        return in_world(PMPI_Comm_group, comm) && in_world(PMPI_Comm_remote_group, comm);
    return (parent != MPI_COMM_NULL && gp_comm_of(parent)->id != GP_COMM_FOREIGN) ||
           in_world(PMPI_Comm_group, comm);
}

void gp_engine_comm_created(MPI_Comm parent, MPI_Comm comm)
{
    int inter;
    if (comm == MPI_COMM_NULL)
        return;
    PMPI_Comm_test_inter(comm, &inter);
    if (!all_can_agree(parent, comm, inter))
        return;

    /* No two proposals are ever equal. An intercommunicator reduces the other side's values, so
     * it takes a second round to hear its own. */
    enum { ID, NO_DUPLICATE, VALUES };
    uint64_t agreed[VALUES] = {(uint64_t)(gp_engine.rank + 1) << 32 | proposals++,
                               !wants_duplicate() || !gp_engine.interposed};
    in_the_making++;
    for (int round = 0; round < (inter ? 2 : 1); round++) {
        uint64_t heard[VALUES] = {0};
        PMPI_Allreduce(agreed, heard, VALUES, MPI_UINT64_T, MPI_MAX, comm);
        for (int i = 0; i < VALUES; i++)
            agreed[i] = gp_max(agreed[i], heard[i]);
    }
    gp_comm_t *known = attach(comm, agreed[ID]);
    in_the_making--;
    if (!agreed[NO_DUPLICATE])
        make_duplicate(known, comm);
}

/* Every member starts these in the same order, so all derive the same id without a word. The top
 * bit keeps it apart from agreed ids. */
static uint64_t derived_id(MPI_Comm parent)
{
    gp_comm_t *known = parent == MPI_COMM_NULL ? NULL : gp_comm_of(parent);
    return known && known->id != GP_COMM_FOREIGN
               ? gp_hash_pair(known->id, known->duplicates++) | UINT64_C(1) << 63
               : GP_COMM_FOREIGN;
}

void gp_engine_comm_copy_begin(gp_duplication_t *frame, MPI_Comm parent, bool nonblocking)
{
    *frame = (gp_duplication_t){parent, nonblocking ? derived_id(parent) : GP_COMM_FOREIGN,
                                nonblocking, duplication};
    in_the_making += nonblocking;
    pending_idups += nonblocking;
    duplication = frame;
}

int gp_engine_comm_copy_end(int code)
{
    in_the_making -= duplication->nonblocking;
    duplication = duplication->outer;
    return code;
}

static int destroy(gp_comm_t *known, MPI_Comm *handle, int (*by)(MPI_Comm *))
{
    if (!known)
        return by(handle);
    struct dying entry = {*handle, known, dying};
    gp_lock();
    if (hooks.audit)
        hooks.audit(known);
    known->handle = MPI_COMM_NULL;
    gp_unlock();
    gp_comm_hold(known);
    dying = &entry;
    int code = by(handle);
    dying = entry.outer;
    gp_comm_release(known);
    return code;
}

void gp_comm_pin(gp_comm_t *comm)
{
    gp_lock();
    comm->persistent++;
    gp_unlock();
}

void gp_comm_unpin(gp_comm_t *comm, MPI_Comm handle)
{
    gp_lock();
    bool last = --comm->persistent == 0 && comm->free_deferred;
    gp_unlock();
    if (last)
        destroy(comm, &handle, PMPI_Comm_free);
}

/* NULL for what MPI will refuse to free. */
static gp_comm_t *freeable(const MPI_Comm *comm)
{
    bool made = comm && *comm != MPI_COMM_NULL && *comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF;
    return made ? attached_to(*comm) : NULL;
}

int gp_engine_comm_free(MPI_Comm *comm)
{
    gp_comm_t *known = freeable(comm);
    gp_lock();
    if (known && known->deferred)
        hooks.release(known);
    bool deferred = known && known->persistent;
    if (deferred)
        known->free_deferred = true;
    gp_unlock();
    if (!deferred)
        return destroy(known, comm, PMPI_Comm_free);
    *comm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int gp_engine_comm_disconnect(MPI_Comm *comm)
{
    return destroy(freeable(comm), comm, PMPI_Comm_disconnect);
}
