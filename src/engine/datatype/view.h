/* What a buffer, count and datatype come to in memory. */
#ifndef GP_ENGINE_DATATYPE_VIEW_H
#define GP_ENGINE_DATATYPE_VIEW_H

#include "cuda/spread.h"
#include "engine/datatype/datatype.h"

typedef struct gp_view {
    gp_buffer_t buffer; /* of the first byte of a run; otherwise of some byte, on a GPU if any is */
    size_t bytes;
    size_t beyond;      /* of those, how many lie past the end of a GPU's allocation */
    gp_spread_t spread; /* has no layout for one run, nor where host memory was left unread */
    bool derived;
    bool by_gpu; /* gpupath must copy it; else it may be left to MPI and the CPU */
} gp_view_t;

#define GP_UNREADABLE_TYPE "gpupath cannot follow how this datatype was made"

/* False for a type that cannot be read, on a GPU. Call without the lock. */
bool gp_view_of(const void *buffer, MPI_Count count, MPI_Datatype type, gp_view_t *view);
/* These may be called with it. The first gives a view of host memory the layout that it lacks, if
 * it needs one; the caller owns `made`, which is NULL until then. */
bool gp_view_read_host_type(gp_view_t *view, MPI_Datatype type, gp_layout_t **made);
void gp_view_of_spread(const gp_spread_t *spread, gp_view_t *view);

typedef struct gp_overrun_text {
    char text[160];
} gp_overrun_text_t;

/* For a view that has bytes `beyond` its allocation. */
gp_overrun_text_t gp_view_overrun(const gp_view_t *view);

/* Moves the first `bytes` between the view and `packed`, which must be host memory if the view is.
 * Needs the lock. */
CUresult gp_view_move(gp_view_t *view, gp_context_t *context, gp_direction_t direction,
                      const gp_buffer_t *packed, size_t bytes);
/* The same between a view on a GPU and scratch there, but only queued. False if it cannot be. */
bool gp_view_queue(const gp_view_t *view, gp_context_t *context, gp_direction_t direction,
                   char *scratch, size_t bytes, gp_event_t **ended);
/* Its datatype as a shape, and the address that goes with it. False if it needs more. */
bool gp_view_shape(const gp_view_t *view, gp_shape_t *shape, char **lowest);
/* The receipt's flags for what that did. */
uint8_t gp_view_flags(const gp_view_t *view);

static inline gp_buffer_t gp_host_buffer(const void *address)
{
    return (gp_buffer_t){.address = (char *)address, .memory = GP_MEMORY_PAGEABLE};
}

static inline bool gp_type_is_null(MPI_Datatype type)
{
    return type == MPI_DATATYPE_NULL || !type;
}

#endif
