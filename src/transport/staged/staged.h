/* The staged path: the payload goes down to pinned memory in chunks and up again, both at once.
 *
 * Inside a node the receiver reads the sender's ring. Between nodes, or where that ring cannot be
 * mapped, MPI carries each chunk to a ring of the receiver's.
 *
 * Nothing is staged before its receive has matched, and the two directions have a ring each. Ranks
 * that are away from MPI can still hold all of one, so a pair that is kept out of it goes on
 * through ordinary memory, a chunk at a time. Every byte is accounted for by a chunk, even a failed
 * one, so neither end finishes while the other still refers to it. Private to this folder. */
#ifndef GP_TRANSPORT_STAGED_STAGED_H
#define GP_TRANSPORT_STAGED_STAGED_H

#include "base/clock.h"
#include "transport/transport.h"

/* A pipeline that nobody tends for this long has run dry, and its time includes waiting. */
#define GP_STAGED_STALL (2 * GP_MILLISECOND)

/* A message this large passes through the CPU's caches to no purpose. */
enum { GP_BEYOND_CACHE = 8 << 20 };

/* Whether a pair that has nothing in a ring, and finds no room, has waited long enough. The caller
 * clears `since` when it gets some. */
bool gp_staged_is_starved(uint64_t *since);

typedef struct gp_staged_message {
    enum {
        GP_STAGED_PULL,  /* receiver: send me this much */
        GP_STAGED_CHUNK, /* sender: this piece is in my ring, or on its way through MPI */
        GP_STAGED_FREED  /* receiver: I am done with that piece of your ring */
    } type;
    CUresult error;
    /* Each is an address in one of the two processes, which the other only hands back. */
    gp_transfer_t *sender;
    struct gp_inflow *inflow;
    struct gp_outchunk *chunk;

    uint64_t bytes, offset, ring_offset, chunk_limit, held_limit, copy_ns;
    bool shared, unpinned, stalled;
} gp_staged_message_t;

typedef struct gp_staged {
    const gp_channel_t *channel;
    const gp_settings_t *settings;
    uint64_t last_stall; /* when this rank last came back to a pipeline that it had left waiting */
} gp_staged_t;

extern gp_staged_t gp_staged;

void gp_staged_tell(int rank, const gp_staged_message_t *message);

/* Made on first use, near the GPU of `context`; NULL if there is no memory for it. */
gp_ring_t *gp_staged_outbound_ring(const gp_context_t *context);
void gp_staged_on_pull(int rank, const gp_staged_message_t *pull);
void gp_staged_on_freed(const gp_staged_message_t *freed);
bool gp_staged_send_progress(void);
void gp_staged_send_close(void);

void gp_staged_start(gp_transfer_t *transfer);
void gp_staged_on_chunk(const gp_staged_message_t *announced);
bool gp_staged_receive_progress(void);
void gp_staged_receive_close(void);

#endif
