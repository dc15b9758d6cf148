/* Where in the program a wrapper was called from. Thread-safe. */
#ifndef GP_ENGINE_TRACE_CALLER_H
#define GP_ENGINE_TRACE_CALLER_H

#include <stdatomic.h>
#include <stdint.h>

#define CALLER gp_caller(__builtin_return_address(0), __builtin_frame_address(0))

/* Return addresses that were lately found to be the program's own. */
enum { GP_DIRECT_CALLERS = 509 };
extern _Atomic(const void *) gp_direct_callers[GP_DIRECT_CALLERS];

static inline _Atomic(const void *) *gp_direct_caller_slot(const void *address)
{
    return &gp_direct_callers[(uint32_t)(uintptr_t)address % GP_DIRECT_CALLERS];
}

const void *gp_find_caller(const void *address, const void *frame);

/* `address`; or if that is in a tool or in MPI's Fortran bindings, where those will return to; or
 * for mpi4py, as script.h has it. */
static inline const void *gp_caller(const void *address, const void *frame)
{
    return atomic_load_explicit(gp_direct_caller_slot(address), memory_order_relaxed) == address
               ? address
               : gp_find_caller(address, frame);
}

#endif
