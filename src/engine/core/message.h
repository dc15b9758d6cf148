/* One side of a message, as the program gave it. */
#ifndef GP_ENGINE_CORE_MESSAGE_H
#define GP_ENGINE_CORE_MESSAGE_H

#include "engine/core/mpi_compat.h"
#include "record/format.h"

/* The call decides the send mode. */
typedef struct gp_message {
    gp_call_t call;
    const void *caller; /* where it returns to in the program */
    const void *buffer;
    gp_count_t count;
    MPI_Datatype type;
    int peer, tag;
    MPI_Comm comm;
} gp_message_t;

#endif
