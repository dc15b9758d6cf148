/* What a buffer, count and datatype come to in memory. */
#ifndef GP_ENGINE_DATATYPE_H
#define GP_ENGINE_DATATYPE_H

#include "cuda/buffer.h"
#include "engine/state.h"

typedef struct gp_view {
    gp_buffer_t buffer; /* of the first byte */
    size_t bytes;
    MPI_Aint first_byte; /* from the program's pointer */
    bool derived;
    bool by_gpu; /* gpupath must copy it; else it may be left to MPI and the CPU */
} gp_view_t;

/* By integers, since `buffer` may be MPI_BOTTOM. */
static inline void *gp_displaced(const void *buffer, MPI_Aint by)
{
    return (void *)((uintptr_t)buffer + (uintptr_t)by); /* NOLINT(performance-no-int-to-ptr) */
}

/* False for a layout in device memory that cannot be moved. Needs no lock. */
bool gp_view_of(const void *buffer, int count, MPI_Datatype type, gp_view_t *view);
/* Whether the message is one run of bytes, in order. */
bool gp_type_is_dense(MPI_Datatype type, int count);
bool gp_type_is_derived(MPI_Datatype type);
/* Spreads packed bytes over a host buffer. They may stop short, even inside an element. */
void gp_type_unpack(const void *packed, size_t bytes, void *buffer, int count, MPI_Datatype type);

/* Keeps a derived type valid even if the program frees it. These need the lock. */
void gp_type_hold(MPI_Datatype type);
void gp_type_release(MPI_Datatype type);

#endif
