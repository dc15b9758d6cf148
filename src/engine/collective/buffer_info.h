/* What a rank of a compact communicator tells the others of its buffers, so that a kernel of theirs
 * can use them. */
#ifndef GP_ENGINE_COLLECTIVE_BUFFER_INFO_H
#define GP_ENGINE_COLLECTIVE_BUFFER_INFO_H

#include "engine/collective/context.h"

enum { GP_SIDES = GP_AREA_SUMS, GP_MOST_INFO_BLOCKS = 64 };

/* Between two ranks, blocks match in order. */
typedef struct gp_info_block {
    uint64_t offset, bytes; /* from its side's address */
    uint8_t peer, side;
    bool is_sent;
} gp_info_block_t;

typedef struct gp_buffer_info {
    bool usable; /* if not, nothing follows */
    int rank;    /* in MPI_COMM_WORLD */
    uint32_t count;
    gp_offer_t sides[GP_SIDES];                  /* one that it lacks has no address */
    gp_info_block_t blocks[GP_MOST_INFO_BLOCKS]; /* a reduction has none */
} gp_buffer_info_t;

/* Returns how many of its bytes are to be sent, and sets the buffers' context. Needs the lock. */
size_t gp_buffer_info_make(const gp_coll_t *coll, gp_buffer_info_t *info, gp_context_t **context);

#endif
