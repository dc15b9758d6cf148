#include "base/memory.h"

#include "base/status.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The C library's own note of the heap's end. Where UCX is loaded, sbrk(0) makes system calls. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern void *__curbrk __attribute__((weak));

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern void *__libc_stack_end;

static uintptr_t heap_start = UINTPTR_MAX;

void gp_heap_find(void)
{
    enum { NAME_FIELD = 2, START_BRK_FIELD = 47 };
    char line[2048];
    FILE *file = fopen("/proc/self/stat", "re");
    const char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_BRK_FIELD; field++)
        at = strchr(at + 1, ' ');
    uintptr_t start = at ? strtoull(at, NULL, 10) : 0;
    /* Under an emulator or valgrind, that is another program's heap. */
    if (start && &__curbrk && (uintptr_t)__curbrk - start < UINT32_MAX)
        heap_start = start;
    if (file)
        fclose(file);
}

/* Linux maps nothing else within 128 MiB below the top of that stack. */
bool gp_is_heap_or_stack(const void *address)
{
    enum { DEEPEST = 8 << 20 };
    const uintptr_t at = (uintptr_t)address, top = (uintptr_t)__libc_stack_end;
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    return (at >= heap_start && at < (uintptr_t)__curbrk) ||
           (top - frame < DEEPEST && at - frame < top - frame);
}

void gp_copy_past_cache(void *to, const void *from, size_t bytes)
{
    size_t at = 0;
#ifdef __SSE2__
    /* Several pages at once keep the prefetchers busy. */
    enum { LINE = 64, PAGE = 4096, BLOCK = 4 * PAGE, AHEAD = 4 * LINE };
    at = gp_min(bytes, -(uintptr_t)to % LINE);
    memcpy(to, from, at);
    for (; bytes - at >= BLOCK + AHEAD; at += BLOCK) {
        for (size_t line = at; line < at + PAGE; line += LINE) {
            for (size_t place = line; place < at + BLOCK; place += PAGE) {
                const __m128i *source = (const void *)((const char *)from + place);
                __m128i *target = (void *)((char *)to + place);
                __builtin_prefetch((const char *)source + AHEAD);
                for (size_t i = 0; i < LINE / sizeof *source; i++)
                    _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
            }
        }
    }
    _mm_sfence();
#endif
    memcpy((char *)to + at, (const char *)from + at, bytes - at);
}

void gp_populate(void *mapping, size_t bytes)
{
#ifdef MADV_POPULATE_WRITE
    madvise(mapping, bytes, MADV_POPULATE_WRITE);
#else
    (void)mapping, (void)bytes;
#endif
}
