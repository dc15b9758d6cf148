/* What engines tell each other; doc/architecture.md has the rules. Every rank runs one release on
 * one architecture, so structs travel as they are. */
#ifndef GP_ENGINE_CONTROL_PROTOCOL_H
#define GP_ENGINE_CONTROL_PROTOCOL_H

#include "transport/transport.h"

typedef enum gp_note_kind {
    GP_NOTE_EMPTY,  /* the message really is empty */
    GP_NOTE_INLINE, /* the payload follows the note */
    GP_NOTE_OFFER,  /* a gp_offered_t follows it */
    GP_NOTE_FAILED  /* there will be no data; the cause follows, as text */
} gp_note_kind_t;

/* Says what an empty message on one of the program's communicators stands for. */
typedef struct gp_note {
    uint64_t comm, bytes;
    uint64_t copy_ns; /* spent on copying an inline payload down, or on packing */
    int32_t source, tag;
    uint8_t kind, memory, gpu, flags;
    /* A small send may not wait long for its receive. With a stake in the lane, its sender
     * withdraws it unless the receiver has taken that. Otherwise the receiver must buffer it. */
    uint32_t stake;
    bool impatient, blocking;
} gp_note_t;

typedef struct gp_offered {
    gp_offer_t offer;
    bool strided;
    gp_shape_t shape; /* sent only if it is strided */
} gp_offered_t;

static inline size_t gp_offered_bytes(const gp_offered_t *offered)
{
    return offered->strided ? sizeof *offered : offsetof(gp_offered_t, shape);
}

/* The payload follows. */
typedef struct gp_withdrawal {
    uint64_t copy_ns;
    uint32_t stake;
    CUresult error;
    uint8_t flags;
} gp_withdrawal_t;

/* The receiver cannot take the buffer as it lies, and asks for it packed in plain device memory. */
typedef struct gp_repack {
    gp_transfer_t *sender;
    struct gp_arrival *arrival;
} gp_repack_t;

/* The answer. If there was no such memory, it offers what there is. */
typedef struct gp_repacked {
    struct gp_arrival *arrival;
    gp_offer_t offer;
    uint64_t copy_ns;
    CUresult error;
    uint8_t flags;
} gp_repacked_t;

/* From this size on, a receiver with a device buffer asks for host messages to be offered too. */
enum { GP_HOST_OFFER_MIN = 256 << 10 };

/* The receiver's answer to an offer. It ends the send. */
typedef struct gp_result {
    gp_transfer_t *sender;
    uint64_t bytes;
    gp_outcome_t outcome;
    uint8_t memory, gpu;
} gp_result_t;

#endif
