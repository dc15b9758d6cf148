/* The buffers of an operation, as lists of blocks. Call these without the lock. */
#ifndef GP_ENGINE_FALLBACK_BUFFERS_H
#define GP_ENGINE_FALLBACK_BUFFERS_H

#include "base/intervals.h"
#include "engine/core/comm.h"
#include "engine/core/operation.h"
#include "engine/datatype/view.h"

typedef struct gp_data_block {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
} gp_data_block_t;

typedef enum gp_in_use {
    GP_IN_WRITTEN,
    GP_IN_UPDATED, /* MPI reads it, or may leave some of it alone */
    GP_IN_IGNORED  /* the program's is not touched, but some MPIs want one */
} gp_in_use_t;

/* Sets each descriptor's `blocks`, to 0 where MPI ignores it on this rank, and its `absent`. */
gp_in_use_t gp_descriptors_shape(gp_operation_t *operation, gp_comm_t *comm);
/* False for arguments that MPI will reject. */
bool gp_descriptor_is_valid(const gp_descriptor_t *descriptor);

/* The rest need a valid descriptor. */
gp_data_block_t gp_descriptor_block(const gp_descriptor_t *descriptor, int block);
/* These two count the padding of a reduction's numbers. The second gives where each rank's share of
 * a reduce-scatter's vector ends, and the caller frees it. */
uint64_t gp_vector_bytes(const gp_operation_t *operation);
size_t *gp_share_ends(const gp_operation_t *operation, int ranks);
uint64_t gp_data_block_bytes(gp_data_block_t part);
/* From its lowest byte to its highest. */
gp_interval_t gp_data_block_span(gp_data_block_t block);
uint64_t gp_descriptor_bytes(const gp_descriptor_t *descriptor);
/* The vector of a reduction; otherwise one of the blocks, or the mean of those that are not empty.
 */
uint64_t gp_operation_block_bytes(const gp_operation_t *operation);
/* Whether any of it is on a GPU. `found` describes such a byte if so, or else the first. */
bool gp_descriptor_on_gpu(const gp_descriptor_t *descriptor, gp_buffer_t *found);
/* Whether a block runs past its allocation on a GPU. If so, `view` is of that block. The driver is
 * not asked about those in the allocation of `known`. */
bool gp_descriptor_overruns(const gp_descriptor_t *descriptor, const gp_buffer_t *known,
                            gp_view_t *view);
/* Whether the datatypes of its first blocks are predefined, and have no gaps. */
bool gp_descriptor_is_plain(const gp_descriptor_t *descriptor, int blocks);
bool gp_operation_is_plain(const gp_operation_t *operation);
/* Whether it is plain to see that it is one run of bytes. If so it begins at its buffer. */
bool gp_descriptor_is_one_run(const gp_descriptor_t *descriptor);
/* All its blocks as one element, at the descriptor's buffer. The caller owns it; NULL if
 * unreadable. */
gp_layout_t *gp_descriptor_flatten(const gp_descriptor_t *descriptor);

#endif
