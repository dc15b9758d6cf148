#include "engine/datatype.h"

#include "base/status.h"
#include "engine/progress.h"

#include <stdlib.h>

typedef struct hold {
    unsigned count;
    bool free_deferred;
} hold_t;

static gp_map_t holds;

bool gp_type_is_derived(MPI_Datatype type)
{
    int integers, addresses, types, combiner;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    /* The Fortran kinds have a recipe, yet count as predefined and may not be freed. */
    return combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_REAL &&
           combiner != MPI_COMBINER_F90_COMPLEX && combiner != MPI_COMBINER_F90_INTEGER;
}

static bool cpu_cannot_touch(const gp_buffer_t *buffer)
{
    return gp_memory_on_gpu(buffer->memory) && buffer->memory != GP_MEMORY_MANAGED;
}

/* Returns whether the CPU would fault. A struct of absolute addresses can join host and device
 * memory, so both ends of a derived type are looked at. */
static bool locate(const void *buffer, int count, MPI_Datatype type, gp_view_t *view)
{
    MPI_Count size;
    MPI_Aint extent = 0;
    PMPI_Type_size_x(type, &size);
    view->bytes = (size_t)size * (size_t)count;
    view->derived = gp_type_is_derived(type);
    view->first_byte = 0;
    if (view->derived && view->bytes)
        PMPI_Type_get_true_extent(type, &view->first_byte, &extent);
    gp_buffer_classify(gp_displaced(buffer, view->first_byte), &view->buffer);
    if (cpu_cannot_touch(&view->buffer) || extent <= size)
        return view->bytes && cpu_cannot_touch(&view->buffer);
    gp_buffer_t last;
    gp_buffer_classify(view->buffer.address + extent - 1, &last);
    return cpu_cannot_touch(&last);
}

bool gp_view_of(const void *buffer, int count, MPI_Datatype type, gp_view_t *view)
{
    bool faults = locate(buffer, count, type, view);
    view->by_gpu =
        view->bytes && gp_memory_on_gpu(view->buffer.memory) && gp_type_is_dense(type, count);
    return view->by_gpu || !faults;
}

bool gpupath_engine_on_device(const void *buffer, int count, MPI_Datatype type)
{
    gp_view_t view;
    if (count <= 0 || buffer == MPI_IN_PLACE)
        return false;
    return locate(buffer, count, type == MPI_DATATYPE_NULL ? MPI_BYTE : type, &view);
}

/* MPI counts in ints. */
static MPI_Datatype run_of_bytes(size_t bytes)
{
    enum { BLOCK = 1 << 30 };
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_PACKED};
    MPI_Datatype run;
    PMPI_Type_contiguous(BLOCK, MPI_PACKED, &parts[0]);
    PMPI_Type_create_struct(2, (int[]){(int)(bytes / BLOCK), (int)(bytes % BLOCK)},
                            (MPI_Aint[]){0, (MPI_Aint)(bytes - bytes % BLOCK)}, parts, &run);
    PMPI_Type_commit(&run);
    PMPI_Type_free(&parts[0]);
    return run;
}

/* MPI_Unpack takes only whole elements, and less than 2 GiB; a message to this rank takes any. */
void gp_type_unpack(const void *packed, size_t bytes, void *buffer, int count, MPI_Datatype type)
{
    MPI_Datatype run = run_of_bytes(bytes);
    MPI_Request requests[2];
    PMPI_Irecv(buffer, count, type, gp_engine.rank, GP_TAG_UNPACK, gp_engine.comm, &requests[0]);
    PMPI_Isend(packed, 1, run, gp_engine.rank, GP_TAG_UNPACK, gp_engine.comm, &requests[1]);
    /* Not Waitall: inside MPI's progress hook that could sleep for good. */
    for (int done = 0; !done;)
        PMPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    PMPI_Type_free(&run);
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

int gpupath_engine_type_free(MPI_Datatype *type)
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
