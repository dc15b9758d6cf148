/* A stay is one thread's time inside one call of MPI's, or inside a tight loop of tests. */
#ifndef GP_RECORD_STAY_H
#define GP_RECORD_STAY_H

#include "record/format.h"

/* Every stay is in a total. A single one is kept only if it has a flag, or is this long. */
enum { GP_SHORTEST_STAY_NS = 20000 };

enum gp_stay_flag {
    GP_STAY_IS_COLLECTIVE = 1, /* a blocking one that has no receipt */
    GP_STAY_RETURNS = 2        /* it completes requests, after a long time outside MPI */
};

/* In their blocks they follow one another from the second slot on. */
typedef struct gp_stay {
    union {
        uint64_t start_ns; /* of a single one */
        uint64_t count;    /* of a total, which holds one thread's calls from one site */
    };
    uint64_t ns;
    uint32_t comm; /* of a collective, as gp_comm_brief gives it */
    int32_t number;
    uint16_t site, thread;
    uint8_t call, flags, unused;
    uint8_t state; /* written last */
} gp_stay_t;

_Static_assert(sizeof(gp_stay_t) == 32, "a stay's layout is part of the format");

/* The two halves of an id that the ranks agreed on are small numbers. */
static inline uint32_t gp_comm_brief(uint64_t id)
{
    return (uint32_t)id + (uint32_t)(id >> 32) * UINT32_C(0x9e3779b1);
}

#endif
