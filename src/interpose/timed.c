/* Calls that can wait for other ranks, and of which gpupath needs only the time, and a chance to
 * make progress. */
#include "engine/progress/progress.h"
#include "interpose/wrap.h"

#define ONLY_TIMED_AS(name, c, parameters, arguments) \
    DEFINE(MPI_##name##c, parameters)                 \
    {                                                 \
        TIMED(name);                                  \
        gp_progress_in_passing();                     \
        return PMPI_##name##c arguments;              \
    }
#define ONLY_TIMED(name, parameters, arguments) ONLY_TIMED_AS(name, , parameters, arguments)

/* The hint blocking_fence has Open MPI sleep in MPI_Win_fence, where messages to other nodes would
 * stop. Returns a copy without it, or `info` itself. */
static MPI_Info keeping_fences_awake(MPI_Info info)
{
    static const char hint[] = "blocking_fence";
    int length, found = 0;
    if (gp_engine_running() && gp_engine.spans_nodes && info && info != MPI_INFO_NULL)
        PMPI_Info_get_valuelen(info, hint, &length, &found);
    if (found && PMPI_Info_dup(info, &info) == MPI_SUCCESS)
        PMPI_Info_delete(info, hint);
    return info;
}

#define ALLOCATES(name, c, place)                                                                \
    DEFINE(MPI_##name##c,                                                                        \
           (MPI_Aint bytes, place unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win)) \
    {                                                                                            \
        TIMED(name);                                                                             \
        gp_progress_in_passing();                                                                \
        MPI_Info hints = keeping_fences_awake(info);                                             \
        const int code = PMPI_##name##c(bytes, unit, hints, comm, base, win);                    \
        if (hints != info)                                                                       \
            PMPI_Info_free(&hints);                                                              \
        return code;                                                                             \
    }
#define WITH_SIZES(c, number, place)         \
    ALLOCATES(Win_allocate, c, place)        \
    ALLOCATES(Win_allocate_shared, c, place) \
    ONLY_TIMED_AS(Buffer_detach, c, (void *buffer, number *bytes), (buffer, bytes))

EACH_WIDTH(WITH_SIZES)

ONLY_TIMED(Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win), (info, comm, win))
ONLY_TIMED(Win_free, (MPI_Win * win), (win))
ONLY_TIMED(Win_fence, (int claims, MPI_Win win), (claims, win))
ONLY_TIMED(Win_start, (MPI_Group group, int claims, MPI_Win win), (group, claims, win))
ONLY_TIMED(Win_complete, (MPI_Win win), (win))
ONLY_TIMED(Win_wait, (MPI_Win win), (win))
ONLY_TIMED(Win_lock, (int kind, int rank, int claims, MPI_Win win), (kind, rank, claims, win))
ONLY_TIMED(Win_unlock, (int rank, MPI_Win win), (rank, win))
ONLY_TIMED(Win_lock_all, (int claims, MPI_Win win), (claims, win))
ONLY_TIMED(Win_unlock_all, (MPI_Win win), (win))
ONLY_TIMED(Win_flush, (int rank, MPI_Win win), (rank, win))
ONLY_TIMED(Win_flush_all, (MPI_Win win), (win))
ONLY_TIMED(Win_flush_local, (int rank, MPI_Win win), (rank, win))
ONLY_TIMED(Win_flush_local_all, (MPI_Win win), (win))

/* Programs poll with these, too often to time them. */
#define POLLED(name, parameters, arguments) \
    DEFINE(MPI_##name, parameters)          \
    {                                       \
        gp_progress_in_passing();           \
        return PMPI_##name arguments;       \
    }
POLLED(Win_test, (MPI_Win win, int *flag), (win, flag))
POLLED(Win_sync, (MPI_Win win), (win))

ONLY_TIMED(File_open, (MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file),
           (comm, name, mode, info, file))
ONLY_TIMED(File_close, (MPI_File * file), (file))
ONLY_TIMED(File_sync, (MPI_File file), (file))
ONLY_TIMED(File_set_size, (MPI_File file, MPI_Offset bytes), (file, bytes))
ONLY_TIMED(File_set_view,
           (MPI_File file, MPI_Offset at, MPI_Datatype unit, MPI_Datatype type, const char *form,
            MPI_Info info),
           (file, at, unit, type, form, info))
