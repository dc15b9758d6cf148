/* The algorithms for each pattern of collective. */
#ifndef GP_ENGINE_COLLECTIVE_METHODS_H
#define GP_ENGINE_COLLECTIVE_METHODS_H

#include "engine/core/operation.h"
#include "record/format.h"
#include "schedule/schedule.h"

typedef struct gp_methods {
    gp_builder_t *by_messages;
    gp_algorithm_t algorithm; /* of that builder */
    bool knows_nodes;         /* it is another, given a map of them */
    gp_builder_t *by_kernel;  /* the blocks that a kernel copies, unless it reduces */
} gp_methods_t;

extern const gp_methods_t gp_methods[];

#endif
