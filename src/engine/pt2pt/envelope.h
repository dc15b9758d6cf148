/* Listed receives and unmatched headers, by communicator, source and tag. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_ENVELOPE_H
#define GP_ENGINE_PT2PT_ENVELOPE_H

#include "engine/pt2pt/request.h"

/* Source and tag may be wildcards; such an envelope has receives only. */
typedef struct gp_envelope {
    uint64_t comm;
    int source, tag;
    gp_list_t receives;   /* in the order posted */
    gp_list_t unexpected; /* in the order sent */
    gp_list_t node;       /* in a list that progress watches, if it may have work */
    unsigned doubts;      /* see bypass.c */
    unsigned covered;     /* with a wildcard: how many envelopes that it covers have headers left */
    bool is_counted;      /* it is one of those */
    uint64_t roll_call;   /* see roll_call.h; 0 while none is under way */
    size_t accounted;     /* so many of its headers are known to be for receives that it lists */
} gp_envelope_t;

/* The envelopes whose receives can match one message: its own is the first. */
enum { GP_PATTERNS = 4 };
#define GP_PATTERN(envelope, number)                                    \
    (envelope)->comm, (number)&1 ? MPI_ANY_SOURCE : (envelope)->source, \
        (number)&2 ? MPI_ANY_TAG : (envelope)->tag

gp_envelope_t *gp_envelope_find(uint64_t comm, int source, int tag);
/* Makes it if need be. */
gp_envelope_t *gp_envelope_for(uint64_t comm, int source, int tag);
/* For one that is empty, and in no list. */
void gp_envelope_release(gp_envelope_t *envelope);
void gp_envelopes_close(void);
/* Visits each, as gp_map_next. */
gp_envelope_t *gp_envelope_next(size_t *cursor);

/* The first-posted listed receive that could have matched a message with this envelope.
 * Headers pair with placeholders in matching order, so it alone may take the next header. */
gp_request_t *gp_envelope_first_receive(const gp_envelope_t *envelope);

#endif
