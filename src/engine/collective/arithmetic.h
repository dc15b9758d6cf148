/* MPI's predefined operations, on a GPU or on the CPU, with the same bits from both. */
#ifndef GP_ENGINE_COLLECTIVE_ARITHMETIC_H
#define GP_ENGINE_COLLECTIVE_ARITHMETIC_H

#include "cuda/kernel_bodies.h"
#include "engine/collective/context.h"

typedef struct gp_arithmetic {
    gp_number_t number;
    gp_operator_t operation;
    size_t width; /* of one number or pair, with its padding; a complex one counts as two */
    size_t alignment;
} gp_arithmetic_t;

/* False if there is no kernel for it, or MPI does not allow it. */
bool gp_arithmetic_find(MPI_Op op, MPI_Datatype type, gp_arithmetic_t *found);
bool gp_reduction_is_known(MPI_Op op, MPI_Datatype type);
/* All three are in the context's memory, or with no context in the host's. Tells the context of
 * fallbacks and failures. Needs the lock. */
void gp_arithmetic_apply(gp_coll_t *coll, const gp_arithmetic_t *arithmetic, gp_context_t *context,
                         void *result, const void *left, const void *right, size_t bytes);

#endif
