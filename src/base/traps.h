/* A program may trap floating-point exceptions, which hwloc's and UCX's libraries raise freely. */
#ifndef GP_BASE_TRAPS_H
#define GP_BASE_TRAPS_H

#include <fenv.h>

static inline fenv_t gp_traps_hold(void)
{
    fenv_t before;
    feholdexcept(&before);
    return before;
}

/* To the end of the block, nothing traps; and the program sees no flag that was raised there. */
#define GP_HOLD_TRAPS __attribute__((cleanup(fesetenv), unused)) fenv_t traps = gp_traps_hold()

#endif
