/* A program may call MPI on a thread with a stack of 32 KiB. Discovering the machine, opening UCX
 * or writing the summary needs more, so such rare work runs on a stack of its own. */
#ifndef GP_BASE_STACK_H
#define GP_BASE_STACK_H

/* On the calling thread. */
void gp_call_on_large_stack(void (*work)(void *argument), void *argument);

#endif
