/* What engines tell each other; doc/architecture.md has the rules. Every rank runs one release on
 * one architecture, so structs travel as they are. */
#ifndef GP_ENGINE_PROTOCOL_H
#define GP_ENGINE_PROTOCOL_H

#include "transport/transport.h"

typedef enum gp_note_kind {
    GP_NOTE_EMPTY,  /* the message really is empty */
    GP_NOTE_INLINE, /* the payload follows the note */
    GP_NOTE_OFFER   /* a gp_offer_t follows it */
} gp_note_kind_t;

/* Says what an empty message on one of the program's communicators stands for. */
typedef struct gp_note {
    uint64_t comm, bytes;
    uint64_t copy_ns; /* spent on copying an inline payload down, or on packing */
    int32_t source, tag;
    uint8_t kind, memory, gpu, flags;
    bool impatient; /* a small send, which may not wait long for its receive */
} gp_note_t;

/* The receiver's answer to an offer. It ends the send. */
typedef struct gp_result {
    gp_transfer_t *sender;
    uint64_t bytes;
    gp_outcome_t outcome;
    uint8_t memory, gpu;
} gp_result_t;

#endif
