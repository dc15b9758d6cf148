/* Failures and messages. A cause is recorded once, where it is known, and printed by whoever
 * decides that it matters. */
#ifndef GP_BASE_STATUS_H
#define GP_BASE_STATUS_H

#include <gpupath.h>
#include <stddef.h>

/* For the rare part of a function that every call of MPI's runs, which would slow the rest. */
#define GP_COLD              __attribute__((cold, noinline))
#define GP_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define GP_COUNT(array)      (sizeof(array) / sizeof((array)[0]))

/* Records this thread's cause. */
void gp_set_cause(const char *format, ...) GP_PRINTF(1);
const char *gp_cause(void);

/* Records the cause, and evaluates to `status`. */
#define gp_fail(status, ...) (gp_set_cause(__VA_ARGS__), (status))

/* One line on standard error, in one write so that ranks do not interleave. */
void gp_log(const char *format, ...) GP_PRINTF(1);
void gp_log_set_rank(int rank);
_Noreturn void gp_die(const char *format, ...) GP_PRINTF(1);

/* Zeroed memory for small bookkeeping. A rank that lost track of a message would hang the others,
 * so failure ends the process with a message. Payload-sized buffers use malloc and fail softly. */
void *gp_alloc(size_t bytes) __attribute__((returns_nonnull));
/* Makes room for item number `count` in an array that only this function has sized. */
void *gp_grow(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *gp_text_format(const char *format, ...) GP_PRINTF(1) __attribute__((returns_nonnull));
char *gp_text_copy(const char *text) __attribute__((returns_nonnull));
/* Adds to a text, cutting what does not fit. */
void gp_text_append(char *text, size_t room, const char *format, ...) GP_PRINTF(3);

static inline size_t gp_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t gp_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Of the programs. */
enum { GP_EXIT_OK = 0, GP_EXIT_FAILED = 1, GP_EXIT_USAGE = 2 };

#endif
