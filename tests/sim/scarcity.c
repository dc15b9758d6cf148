/* Preloaded, it fails the FAIL_ALLOCATION'th request for memory or a file that gpupath makes. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static uintptr_t code_from, code_bytes;
static atomic_long left;

static int find_engine(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(info->dlpi_name, "libgpupath-engine.so") && i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_flags & PF_X) {
            code_from = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
            code_bytes = info->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    left = number ? strtol(number, NULL, 10) : 0;
}

static bool fails(const char *call, const void *caller)
{
    if (left > 0 && !code_bytes) /* the engine is opened at the first MPI call */
        dl_iterate_phdr(find_engine, NULL);
    if ((uintptr_t)caller - code_from >= code_bytes || --left != 0)
        return false;
    fprintf(stderr, "simulated fault: %s\n", call);
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define SCARCE(type, name, parameters, arguments, failure)                                    \
    __attribute__((visibility("default"))) type name parameters                               \
    {                                                                                         \
        static union {                                                                        \
            void *symbol;                                                                     \
            __typeof__(name) *function;                                                       \
        } next;                                                                               \
        if (!next.symbol)                                                                     \
            next.symbol = dlsym(RTLD_NEXT, #name);                                            \
        return fails(#name, __builtin_return_address(0)) ? failure : next.function arguments; \
    }

SCARCE(void *, malloc, (size_t bytes), (bytes), NULL)
SCARCE(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL)
SCARCE(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), NULL)
SCARCE(void *, realloc, (void *old, size_t bytes), (old, bytes), NULL)
SCARCE(void *, mmap, (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
       (at, bytes, access, flags, fd, offset), MAP_FAILED)
SCARCE(int, memfd_create, (const char *name, unsigned flags), (name, flags), -1)
SCARCE(int, posix_fallocate, (int fd, off_t offset, off_t bytes), (fd, offset, bytes), ENOSPC)
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
