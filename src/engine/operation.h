/* What the interposer calls for everything but sends and receives. As engine.h, except that only
 * gpupath_engine_split_end needs a running engine. */
#ifndef GP_ENGINE_OPERATION_H
#define GP_ENGINE_OPERATION_H

#include "engine/engine.h"

/* An array of ints or of wider numbers. */
typedef struct gp_numbers {
    const void *at;
    size_t width;
} gp_numbers_t;

/* What a call sends or receives, as the program gave it. With `types`, places are in bytes. */
typedef struct gp_side {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    gp_numbers_t counts, places;
    const MPI_Datatype *types;
    /* Set by the engine. */
    int blocks;
    uint64_t absent; /* a bit for each block whose neighbour is MPI_PROC_NULL */
} gp_side_t;

typedef enum gp_pattern {
    GP_PATTERN_LOCAL, /* no collective: `out` is read, and `in` updated */
    GP_PATTERN_BROADCAST,
    GP_PATTERN_GATHER,
    GP_PATTERN_SCATTER,
    GP_PATTERN_ALLGATHER,
    GP_PATTERN_ALLTOALL,
    GP_PATTERN_NEIGHBOUR_ALLGATHER,
    GP_PATTERN_NEIGHBOUR_ALLTOALL,
    GP_PATTERN_REDUCE,
    GP_PATTERN_ALLREDUCE,
    GP_PATTERN_REDUCE_SCATTER,
    GP_PATTERN_SCAN,
    GP_PATTERN_EXSCAN
} gp_pattern_t;

typedef enum gp_form {
    GP_FORM_BLOCKING,
    GP_FORM_NONBLOCKING,
    GP_FORM_PERSISTENT,
    GP_FORM_SPLIT /* a file's collective, between its _begin and its _end */
} gp_form_t;

/* A collective, a transfer with a file, or a local operation on two buffers. */
typedef struct gp_operation {
    const char *name;
    gp_call_t call; /* of a collective */
    const void *caller;
    gp_pattern_t pattern;
    gp_form_t form;
    gp_side_t out, in;
    MPI_Op op;
    int root;
    MPI_Comm comm;
    MPI_File file;
    /* Set by the engine. */
    int code;
    struct gp_staging *staging;
} gp_operation_t;

/* True if the caller is to make MPI's own call, on the buffers that the sides now have, and then,
 * if there is a `staging`, to call the second. False if all is over, with `code`. */
bool gpupath_engine_operation_begin(gp_operation_t *operation);
int gpupath_engine_operation_end(const gp_operation_t *operation, int code,
                                 const MPI_Request *request);
/* After MPI's own _end, which returned `code`. */
int gpupath_engine_split_end(MPI_File file, int code);
/* Packs device data, or unpacks to it, at byte `at` of the other side's buffer. False if it is no
 * such case; else the operation's `code` is set. */
bool gpupath_engine_pack(gp_operation_t *operation, bool unpack, MPI_Count room, MPI_Count at,
                         MPI_Count *bytes);

/* Returns whether there is one. */
bool gpupath_engine_load_driver(void);
/* Whether the CPU would fault on this buffer. */
bool gpupath_engine_on_device(const void *buffer, MPI_Count count, MPI_Datatype type);
/* MPI_SUCCESS if `call` may be given device memory. Else it says why not, and returns the code to
 * raise; or with no engine running, ends the process. The second is collective. */
int gpupath_engine_admit(const char *call);
int gpupath_engine_admit_window(const char *call, bool on_device, MPI_Comm comm);
bool gp_below_takes_device_memory(void);

#endif
