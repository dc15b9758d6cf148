#include "base/stack.h"

#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

/* The guard is as large as a page on any machine. */
enum { STACK_BYTES = 4 << 20, GUARD_BYTES = 64 << 10 };

typedef struct call {
    void (*work)(void *argument);
    void *argument;
} call_t;

/* makecontext passes only ints. */
static _Thread_local const call_t *starting;

static void start(void)
{
    starting->work(starting->argument);
}

void gp_call_on_large_stack(void (*work)(void *argument), void *argument)
{
    call_t call = {work, argument};
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) { /* most stacks are large enough */
        work(argument);
        return;
    }
    mprotect(memory, GUARD_BYTES, PROT_NONE);
    ucontext_t *caller = (ucontext_t *)(void *)(memory + GUARD_BYTES + STACK_BYTES) - 2;
    ucontext_t *callee = caller + 1;
    getcontext(callee);
    callee->uc_stack =
        (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES - GUARD_BYTES};
    callee->uc_link = caller;
    makecontext(callee, start, 0);
    starting = &call;
    swapcontext(caller, callee);
    starting = NULL;
    munmap(memory, GUARD_BYTES + STACK_BYTES);
}
