#include "base/status.h"

#include <stdarg.h>
#include <stdbool.h>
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
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        gp_die("out of memory: could not allocate %zu bytes", bytes);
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

void gp_text_make_printable(char *text)
{
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            *text = '?';
}

/* The length of the character there, or 0 if it is malformed, a control or a change of direction.
 */
static size_t harmless_length(const unsigned char *at)
{
    static const unsigned least[] = {0, ' ', 0xa0, 0x800, 0x10000};
    size_t length = *at < 0x7f                 ? 1
                    : *at < 0xc0 || *at > 0xf4 ? 0
                                               : 2 + (*at >= 0xe0) + (*at >= 0xf0);
    unsigned code = length == 1 ? *at : *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool steers = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool no_character = (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
    return code < least[length] || steers || no_character ? 0 : length;
}

void gp_text_make_safe(char *text)
{
    while (*text) {
        size_t length = harmless_length((unsigned char *)text);
        if (!length)
            *text = '?';
        text += gp_max(length, 1);
    }
}
