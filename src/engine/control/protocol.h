/* What engines tell each other; doc/architecture.md has the rules. Every rank runs one release on
 * one architecture, so structs travel as they are. */
#ifndef GP_ENGINE_CONTROL_PROTOCOL_H
#define GP_ENGINE_CONTROL_PROTOCOL_H

#include "transport/transport.h"

typedef enum gp_header_kind {
    GP_HEADER_EMPTY, /* the message really is empty */
    GP_HEADER_EAGER, /* the payload follows the header */
    GP_HEADER_RTS,   /* a gp_rts_t follows it */
    GP_HEADER_FAILED /* there will be no data; the cause follows, as text */
} gp_header_kind_t;

/* Says what an empty message on one of the program's communicators stands for. */
typedef struct gp_header {
    uint64_t comm, bytes;
    uint64_t copy_ns; /* spent on copying an eager payload down, or on packing */
    int32_t source, tag;
    uint8_t kind, memory, gpu, flags;
    /* A small send may not wait long for its receive. With a claim word in the shared-memory queue,
     * its sender revokes it unless the receiver has taken that. Otherwise the receiver must buffer
     * it. */
    uint32_t claim;
    bool prefetch, blocking;
} gp_header_t;

typedef struct gp_rts {
    gp_offer_t offer;
    bool strided;
    gp_shape_t shape; /* sent only if it is strided */
} gp_rts_t;

static inline size_t gp_rts_bytes(const gp_rts_t *rts)
{
    return rts->strided ? sizeof *rts : offsetof(gp_rts_t, shape);
}

/* The payload follows. */
typedef struct gp_revocation {
    uint64_t copy_ns;
    uint32_t claim;
    CUresult error;
    uint8_t flags;
} gp_revocation_t;

/* The receiver cannot take the buffer as it lies, and asks for it packed in plain device memory. */
typedef struct gp_repack {
    gp_transfer_t *sender;
    struct gp_unexpected *unexpected;
} gp_repack_t;

/* The answer. If there was no such memory, it offers what there is. */
typedef struct gp_repacked {
    struct gp_unexpected *unexpected;
    gp_offer_t offer;
    uint64_t copy_ns;
    CUresult error;
    uint8_t flags;
} gp_repacked_t;

/* From this size on, a receiver with a device buffer asks for host messages to be offered too. */
enum { GP_HOST_OFFER_MIN = 256 << 10 };

/* The receiver's answer to an offer. It ends the send. */
typedef struct gp_fin {
    gp_transfer_t *sender;
    uint64_t bytes;
    gp_outcome_t outcome;
    uint8_t memory, gpu;
} gp_fin_t;

#endif
