#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 768 };

static _Thread_local char cause[LINE_BYTES];
static int log_rank = -1;

void gp_set_cause(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
}

const char *gp_cause(void)
{
    return cause;
}

const char *gpupath_last_error(void)
{
    return cause;
}

void gp_log_set_rank(int rank)
{
    log_rank = rank;
}

__attribute__((format(printf, 1, 0))) static void log_line(const char *format, va_list args)
{
    char line[2 * LINE_BYTES];
    vsnprintf(line, sizeof line, format, args);
    if (log_rank >= 0)
        fprintf(stderr, "gpupath: rank %d: %s\n", log_rank, line);
    else
        fprintf(stderr, "gpupath: %s\n", line);
}

void gp_log(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_line(format, args);
    va_end(args);
}

void gp_die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_line(format, args);
    va_end(args);
    abort();
}

void *gp_alloc(size_t bytes)
{
    /* glibc's calloc passes over the thread's cache, and the compiler makes one of a memset. */
    enum { LARGEST_CACHED = 1024 };
    void *memory = bytes <= LARGEST_CACHED ? malloc(bytes ? bytes : 1) : calloc(1, bytes);
    if (!memory)
        gp_die("out of memory: could not allocate %zu bytes", bytes);
    if (bytes <= LARGEST_CACHED)
        explicit_bzero(memory, bytes);
    return memory;
}

void *gp_grow(void *items, size_t count, size_t item_bytes)
{
    if (items && count & (count - 1)) /* the room doubles at each power of two */
        return items;
    size_t bytes = gp_max(2 * count, 1) * item_bytes;
    items = realloc(items, bytes);
    if (!items)
        gp_die("out of memory: could not allocate %zu bytes", bytes);
    return items;
}

void gp_text_append(char *text, size_t room, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, room - used, format, args);
    va_end(args);
}

char *gp_text_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        gp_die("out of memory: could not allocate a text");
    va_end(args);
    return text;
}

char *gp_text_copy(const char *text)
{
    size_t bytes = strlen(text) + 1;
    return memcpy(gp_alloc(bytes), text, bytes);
}
