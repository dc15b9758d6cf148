/* What engines tell each other; doc/architecture.md has the rules. Every rank runs one release on
 * one architecture, so structs travel as they are. */
#ifndef GP_ENGINE_CONTROL_PROTOCOL_H
#define GP_ENGINE_CONTROL_PROTOCOL_H

#include "transport/transport.h"

typedef enum gp_header_kind {
    GP_HEADER_EMPTY,  /* the message really is empty */
    GP_HEADER_EAGER,  /* the payload follows the header */
    GP_HEADER_RTS,    /* a gp_rts_t follows it */
    GP_HEADER_OUTBOX, /* a gp_outbox_place_t follows it */
    GP_HEADER_FAILED  /* there will be no data; the cause follows, as text */
} gp_header_kind_t;

/* Why gpupath moves a message, and not MPI. */
typedef enum gp_handover {
    GP_HANDOVER_NEVER, /* it is not of a kind that MPI is given */
    GP_HANDOVER_NOT_CHOSEN,
    GP_HANDOVER_REFUSED /* MPI was chosen, but cannot be trusted with this one */
} gp_handover_t;

/* Says what an empty message on one of the program's communicators stands for. */
typedef struct gp_header {
    uint64_t comm, bytes;
    uint64_t copy_ns; /* spent on copying an eager payload down, or on packing */
    int32_t source, tag;
    uint8_t kind, memory, gpu, flags;
    /* A small send must not wait long for its receive. If its RTS has a claim word, the sender
     * revokes it unless the receiver has claimed it. If it has `prefetch` instead, the receiver
     * fetches it into a buffer of its own. */
    uint32_t claim;
    bool prefetch, blocking;
    uint8_t handover; /* gp_handover_t */
} gp_header_t;

/* RTS, ready to send: the payload is still in the sender's buffer, which the offer describes. */
typedef struct gp_rts {
    gp_offer_t offer;
    bool strided;
    gp_shape_t shape; /* sent only if it is strided */
} gp_rts_t;

static inline size_t gp_rts_bytes(const gp_rts_t *rts)
{
    return rts->strided ? sizeof *rts : offsetof(gp_rts_t, shape);
}

/* Where a stream-ordered message lies: see pt2pt/outbox.h. */
typedef struct gp_outbox_place {
    struct gp_outbox *outbox; /* in the sender's process */
    uint64_t offset;
} gp_outbox_place_t;

/* REVOKE: the sender has won a small message's claim word, and the payload follows this. */
typedef struct gp_revocation {
    uint64_t copy_ns;
    uint32_t claim;
    CUresult error;
    uint8_t flags;
} gp_revocation_t;

/* REPACK: the receiver cannot take the buffer as it lies, and asks for it packed in plain device
 * memory. */
typedef struct gp_repack {
    gp_transfer_t *sender;
    struct gp_unexpected *unexpected;
    bool cannot_open; /* it has tried the VMM or pool memory that was offered */
} gp_repack_t;

/* REPACKED: the sender's new offer. If it had no such memory, it offers what it has. */
typedef struct gp_repacked {
    struct gp_unexpected *unexpected;
    gp_offer_t offer;
    uint64_t copy_ns;
    CUresult error;
    uint8_t flags;
} gp_repacked_t;

/* From this size on, a receiver with a device buffer asks for host messages to be offered too. */
enum { GP_HOST_OFFER_MIN = 256 << 10 };

/* ADVICE: who is to move plain device messages of one size to the rank that sends this. */
typedef struct gp_advice {
    uint8_t size_class;
    bool by_mpi;
} gp_advice_t;

/* PROBE has an int: the tag of a probe that MPI has sent eagerly, which may now be received. */

/* FIN: the receiver's answer to an RTS, which ends the send. */
typedef struct gp_fin {
    gp_transfer_t *sender;
    uint64_t bytes;
    gp_outcome_t outcome;
    uint8_t memory, gpu;
} gp_fin_t;

#endif
