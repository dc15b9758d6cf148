#include "engine/datatype/datatype.h"

#include "base/hash.h"
#include "base/status.h"
#include "engine/core/lock.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct hold {
    unsigned count;
    bool free_deferred;
} hold_t;

static gp_map_t holds;

static int layout_key = MPI_KEYVAL_INVALID;

static int forget_layout(MPI_Datatype type, int key, void *layout, void *extra)
{
    (void)type, (void)key, (void)extra;
    gp_layout_destroy(layout);
    return MPI_SUCCESS;
}

void gp_types_open(void)
{
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_layout, &layout_key, NULL);
}

GP_COLD static size_t learn_plain_size(MPI_Datatype type, _Atomic uint64_t *place, uint64_t handle)
{
    int size = 0;
    if (type == MPI_DATATYPE_NULL || !type || gp_type_is_derived(type) ||
        PMPI_Type_size(type, &size) != MPI_SUCCESS || gp_type_extent(type) != size ||
        size > UCHAR_MAX)
        return 0;
    atomic_store_explicit(place, handle | (uint64_t)size, memory_order_relaxed);
    return (size_t)size;
}

/* Such types never change, so the last few are kept, each in one word with its size. */
size_t gp_type_plain_size(MPI_Datatype type)
{
    static _Atomic uint64_t known[32];
    const uint64_t handle = (uint64_t)(uintptr_t)type << CHAR_BIT;
    _Atomic uint64_t *place = &known[gp_hash_mix(handle) % GP_COUNT(known)];
    const uint64_t size = atomic_load_explicit(place, memory_order_relaxed) ^ handle;
    return size <= UCHAR_MAX ? size : learn_plain_size(type, place, handle);
}

gp_layout_t *gp_type_layout(MPI_Datatype type)
{
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    gp_layout_t *layout = NULL;
    int found = 0;
    if (!gp_engine_running())
        return NULL;
    pthread_mutex_lock(&making);
    PMPI_Type_get_attr(type, layout_key, &layout, &found);
    if (!found && (layout = gp_type_flatten(type)))
        PMPI_Type_set_attr(type, layout_key, layout);
    pthread_mutex_unlock(&making);
    return layout;
}

gp_packed_t gp_packed(size_t bytes)
{
    enum { BLOCK = 1 << 30 };
    if (bytes <= INT_MAX)
        return (gp_packed_t){(int)bytes, MPI_PACKED};
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_PACKED};
    gp_packed_t packed = {.count = 1};
    PMPI_Type_contiguous(BLOCK, MPI_PACKED, &parts[0]);
    PMPI_Type_create_struct(2, (int[]){(int)(bytes / BLOCK), (int)(bytes % BLOCK)},
                            (MPI_Aint[]){0, (MPI_Aint)(bytes - bytes % BLOCK)}, parts,
                            &packed.type);
    PMPI_Type_commit(&packed.type);
    PMPI_Type_free(&parts[0]);
    return packed;
}

void gp_packed_release(gp_packed_t *packed)
{
    if (packed->type != MPI_PACKED)
        PMPI_Type_free(&packed->type);
}

void gp_type_hold(MPI_Datatype type)
{
    hold_t *hold = gp_map_get(&holds, GP_HANDLE_KEY(type));
    if (!hold) {
        hold = gp_alloc(sizeof *hold);
        gp_map_put(&holds, GP_HANDLE_KEY(type), hold);
    }
    hold->count++;
}

void gp_type_release(MPI_Datatype type)
{
    hold_t *hold = gp_map_get(&holds, GP_HANDLE_KEY(type));
    if (--hold->count)
        return;
    gp_map_remove(&holds, GP_HANDLE_KEY(type));
    if (hold->free_deferred)
        PMPI_Type_free(&type);
    free(hold);
}

int gp_engine_type_free(MPI_Datatype *type)
{
    gp_lock();
    hold_t *hold = type ? gp_map_get(&holds, GP_HANDLE_KEY(*type)) : NULL;
    /* MPI_Type_get_contents can hand out the same handle again; one deferred free keeps it alive.
     */
    bool deferred = hold && !hold->free_deferred;
    if (deferred)
        hold->free_deferred = true;
    gp_unlock();
    if (!deferred)
        return PMPI_Type_free(type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}
