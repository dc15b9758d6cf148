/* Where in the program a wrapper was called from. Thread-safe. */
#ifndef GP_ENGINE_TRACE_CALLER_H
#define GP_ENGINE_TRACE_CALLER_H

#define CALLER gp_caller(__builtin_return_address(0), __builtin_frame_address(0))

/* `address`; or if that is in a tool or in MPI's Fortran bindings, where those will return to; or
 * for mpi4py, as script.h has it. */
const void *gp_caller(const void *address, const void *frame);

#endif
