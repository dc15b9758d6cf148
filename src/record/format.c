#include "record/format.h"

#include "base/status.h"

#include <string.h>

const char *gp_state_name(unsigned state)
{
    static const char *const names[] = {NULL,        "pending",   "done",
                                        "truncated", "cancelled", "failed"};
    return gp_name_in(names, GP_COUNT(names), state);
}

const char *gp_op_name(unsigned op)
{
    static const char *const names[] = {"send", "recv", "collective", "call"};
    return gp_name_in(names, GP_COUNT(names), op);
}

const char *gp_mover_name(unsigned mover)
{
    static const char *const names[] = {"gpupath", "mpi"};
    return gp_name_in(names, GP_COUNT(names), mover);
}

const char *gp_algorithm_name(unsigned algorithm)
{
    static const char *const names[] = {"",
                                        "mpi",
                                        "direct",
                                        "linear",
                                        "binomial_tree",
                                        "ring",
                                        "pairwise",
                                        "recursive_halving",
                                        "recursive_doubling",
                                        "hierarchical"};
    return gp_name_in(names, GP_COUNT(names), algorithm);
}

const char *gp_timing_name(unsigned timing)
{
    static const char *const names[] = {"whole", "gpu_copies", "shared", "includes_wait"};
    return gp_name_in(names, GP_COUNT(names), timing);
}

char gp_timing_mark(const char *name)
{
    if (name && !strcmp(name, gp_timing_name(GP_TIMING_INCLUDES_WAIT)))
        return '*';
    return name && !strcmp(name, gp_timing_name(GP_TIMING_GPU_COPIES)) ? '+' : ' ';
}

const char *gp_delay_name(unsigned delay)
{
    static const char *const names[] = {NULL, "late_sender", "setup", "gpu_queue"};
    return gp_name_in(names, GP_COUNT(names), delay);
}

const char *gp_call_name(unsigned call)
{
#define NAME(name)     "MPI_" #name,
#define OWN_NAME(name) "gpupath_" #name,
    static const char *const names[] = {GP_CALLS(NAME, OWN_NAME)};
    _Static_assert(GP_COUNT(names) <= UINT8_MAX, "a call's number takes a byte");
    return gp_name_in(names, GP_COUNT(names), call);
}

enum { IS_KNOWN = 1, NEVER_WAITS = 2, IS_PERSISTENT = 4, AWAITS_ALL = 8 };

static bool mentions(const char *name, const char *word)
{
    return strcasestr(name, word) != NULL;
}

/* MPI's names are regular enough to tell. Not thread-safe. */
static unsigned traits_of(uint8_t call)
{
    static uint8_t known[UINT8_MAX + 1];
    const char *name = known[call] ? NULL : gp_call_name(call);
    if (!name)
        return known[call];
    const bool persistent = mentions(name, "_init");
    const bool begins = persistent || mentions(name, "MPI_Start") ||
                        (mentions(name, "MPI_I") && !mentions(name, "Intercomm"));
    const bool awaits_all = mentions(name, "barrier") || mentions(name, "allreduce") ||
                            mentions(name, "allgather") || mentions(name, "alltoall") ||
                            mentions(name, "reduce_scatter");
    const bool is_sparse =
        mentions(name, "neighbor") || mentions(name, "alltoallv") || mentions(name, "alltoallw");
    return known[call] = IS_KNOWN | (begins || gp_call_polls(call) ? NEVER_WAITS : 0) |
                         (persistent ? IS_PERSISTENT : 0) |
                         (awaits_all && !is_sparse ? AWAITS_ALL : 0);
}

bool gp_call_never_waits(unsigned call)
{
    return traits_of((uint8_t)call) & NEVER_WAITS;
}

bool gp_call_is_persistent(unsigned call)
{
    return traits_of((uint8_t)call) & IS_PERSISTENT;
}

bool gp_call_awaits_all(unsigned call)
{
    return traits_of((uint8_t)call) & AWAITS_ALL;
}

enum { STEPS_TO_DOUBLE = 12, LEAST_POWER = 6 };

uint8_t gp_cost_encode(uint64_t ns)
{
    ns = gp_max(ns, 1 << LEAST_POWER);
    unsigned power = 63 - (unsigned)__builtin_clzll(ns);
    uint64_t step =
        ((ns >> (power - LEAST_POWER)) * STEPS_TO_DOUBLE >> LEAST_POWER) - STEPS_TO_DOUBLE;
    return (uint8_t)gp_min(1 + (power - LEAST_POWER) * STEPS_TO_DOUBLE + step, UINT8_MAX);
}

double gp_cost_ns(uint8_t code)
{
    unsigned steps = code ? code - 1U : 0;
    return (double)(UINT64_C(1) << (LEAST_POWER + steps / STEPS_TO_DOUBLE)) *
           (STEPS_TO_DOUBLE + steps % STEPS_TO_DOUBLE + 0.5) / STEPS_TO_DOUBLE;
}
