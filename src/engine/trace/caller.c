/* Unwinding the stack takes longer than a small message does. So it is done once for each place in
 * the program, and after that the return address is read from where it was found. */
#include "engine/trace/caller.h"

#include "base/hash.h"
#include "base/status.h"
#include "engine/trace/script.h"
#include "loader/calls.h"
#include "loader/mpi_library.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <unwind.h>

enum { MOST_FRAMES = 12, DEEPEST_WORDS = 1 << 11, SLOTS = 1 << 14, MOST_PROBES = 32 };

/* Both tables are only ever added to, so they need no lock. The first has, for each address that a
 * wrapper returns to, how many words above the wrapper's frame the program's return address lay;
 * 0 if it is that address itself. The second has the pairs of addresses that an unwind confirmed.
 */
static _Atomic uint64_t depths[SLOTS], confirmed[SLOTS];
enum { DEPTH_BITS = 12, IN_MPI4PY = DEEPEST_WORDS };

/* The slot whose value, above its low `spare_bits`, is `key`; else a free one, or NULL. */
static _Atomic uint64_t *slot_for(_Atomic uint64_t *table, uint64_t key, int spare_bits,
                                  uint64_t *value)
{
    for (uint64_t at = gp_hash_mix(key), end = at + MOST_PROBES; at != end; at++) {
        *value = atomic_load_explicit(&table[at % SLOTS], memory_order_relaxed);
        if (!*value || *value >> spare_bits == key)
            return &table[at % SLOTS];
    }
    return NULL;
}

typedef struct trace {
    const void *first;
    size_t count;
    struct {
        const char *address;
        uintptr_t stack;
    } frames[MOST_FRAMES];
} trace_t;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    trace_t *trace = argument;
    const char *address =
        (const char *)_Unwind_GetIP(context); /* NOLINT(performance-no-int-to-ptr) */
    if (!trace->count && address != trace->first)
        return _URC_NO_REASON;
    trace->frames[trace->count].address = address;
    trace->frames[trace->count].stack = _Unwind_GetCFA(context);
    return ++trace->count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* A wrapped call's name, in C or as a Fortran binding spells it: mpi_send_, ompi_send_f,
 * pmpi_send_f08ts_. */
static bool is_mpi_function(const char *function)
{
#define NAME(name, arguments) #name,
    static const char *const names[] = {GP_WRAPPED_CALLS(NAME)};
    function += *function && strchr("Ppo", *function);
    for (size_t i = 0; i < GP_COUNT(names); i++) {
        if (strncasecmp(function, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = function + strlen(names[i]);
        rest += strspn(rest, "_");
        if (!*rest || strcmp(rest, "f") == 0 || strncmp(rest, "f08", strlen("f08")) == 0)
            return true;
    }
    return false;
}

static bool is_binding_or_gpupath(const char *file)
{
    static const char *const marks[] = {"libmpi_mpifh", "libmpi_usempi", "libmpifort",
                                        "libmpichfort", "libgpupath"};
    for (size_t i = 0; i < GP_COUNT(marks); i++)
        if (strncmp(file, marks[i], strlen(marks[i])) == 0)
            return true;
    return false;
}

/* A callback of the program's has MPI or the engine further out, and the tools that called those.
 */
static bool ends_the_call(const gp_object_t *object)
{
    return gp_object_holds(object, depths) || gp_object_defines(object, GP_MPI_MARK);
}

/* How many frames lie between the wrapper and the program. A tool may be part of the program, so
 * its functions are known by name. One that has left its own by a tail call is known by its file.
 */
static size_t frames_to_skip(const trace_t *trace)
{
    size_t named = 0, in_tools = 0;
    bool tool_is_named = false;
    for (size_t i = 0; i + 1 < trace->count; i++) {
        const char *inside_call = trace->frames[i].address - 1;
        gp_object_t object;
        Dl_info where;
        if (!gp_object_at(inside_call, &object) || ends_the_call(&object))
            break;
        if (is_binding_or_gpupath(basename(object.path))) {
            named = i + 1;
        } else if (dladdr(inside_call, &where) && where.dli_sname &&
                   is_mpi_function(where.dli_sname)) {
            named = i + 1;
            tool_is_named = true;
        } else if (*object.path && i == gp_max(named, in_tools) &&
                   gp_object_defines(&object, "MPI_Finalize")) {
            in_tools = i + 1;
        }
    }
    return tool_is_named ? named : gp_max(named, in_tools);
}

/* These read other functions' frames. */
#define UNCHECKED __attribute__((no_sanitize("address")))

/* 0 if the program called the wrapper itself, or its return address was not found. */
UNCHECKED __attribute__((noinline)) static size_t words_to_caller(const void *address,
                                                                  const void *const *frame)
{
    trace_t trace = {.first = address};
    _Unwind_Backtrace(add_frame, &trace);
    size_t skipped = frames_to_skip(&trace);
    size_t words = skipped ? (trace.frames[skipped].stack - (uintptr_t)frame) / sizeof *frame : 0;
    if (words >= DEEPEST_WORDS)
        return 0;
    while (words > 0 && frame[--words] != trace.frames[skipped].address)
        continue;
    return words;
}

static bool is_in_mpi4py(const void *address)
{
    gp_object_t object;
    return gp_object_at(address, &object) && strstr(object.path, "/mpi4py/");
}

static uint64_t pair_of(const void *address, const void *caller)
{
    return gp_hash_pair((uintptr_t)address, (uintptr_t)caller) | 1;
}

_Atomic(const void *) gp_direct_callers[GP_DIRECT_CALLERS];

UNCHECKED const void *gp_find_caller(const void *address, const void *wrapper_frame)
{
    const void *const *frame = wrapper_frame;
    uint64_t known = 0, seen = 0;
    _Atomic uint64_t *depth = slot_for(depths, (uintptr_t)address, DEPTH_BITS, &known);
    size_t words = known % (1 << DEPTH_BITS);
    if (known && !words)
        atomic_store_explicit(gp_direct_caller_slot(address), address, memory_order_relaxed);
    if (!depth || (known && !words))
        return address;
    if (words == IN_MPI4PY)
        return gp_script_caller(address);
    if (known && (!slot_for(confirmed, pair_of(address, frame[words]), 0, &seen) || seen))
        return seen ? frame[words] : address;
    words = words_to_caller(address, frame);
    if (is_in_mpi4py(words ? frame[words] : address))
        words = IN_MPI4PY;
    if (words || !known)
        atomic_store(depth, (uint64_t)(uintptr_t)address << DEPTH_BITS | words);
    if (words == IN_MPI4PY)
        return gp_script_caller(address);
    _Atomic uint64_t *pair =
        words ? slot_for(confirmed, pair_of(address, frame[words]), 0, &seen) : NULL;
    if (pair)
        atomic_store(pair, pair_of(address, frame[words]));
    return words ? frame[words] : address;
}
