#include "engine/landing.h"

#include "base/status.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Open MPI's ob1 writes past the end of a truncated receive, so a page that
 * stops it follows each landing. Each guard costs two of the kernel's 65,530 mappings. */
enum { MOST_GUARDED = 8192, MOST_SPARE = 16384, CLASSES = 48 };
#define MOST_SPARE_TOUCHED ((size_t)512 << 20)

static gp_landing_t *spare[CLASSES];
static size_t spare_count, spare_touched, guarded;

static size_t page_bytes(void)
{
    static size_t bytes;
    if (!bytes)
        bytes = (size_t)sysconf(_SC_PAGESIZE);
    return bytes;
}

static size_t mapped_bytes(unsigned size_class)
{
    return (page_bytes() << size_class) + page_bytes();
}

static void destroy(gp_landing_t *landing)
{
    munmap(landing->data, mapped_bytes(landing->size_class));
    guarded -= landing->guarded;
    free(landing);
}

static gp_landing_t *take_spare(unsigned size_class)
{
    gp_landing_t *landing = spare[size_class];
    if (landing) {
        spare[size_class] = landing->next;
        spare_count--;
        spare_touched -= landing->touched;
    }
    return landing;
}

gp_landing_t *gp_landing_take(size_t bytes)
{
    unsigned size_class = 0;
    while (page_bytes() << size_class < bytes)
        if (++size_class == CLASSES)
            return NULL;
    gp_landing_t *landing = take_spare(size_class);
    if (landing)
        return landing;

    char *data = mmap(NULL, mapped_bytes(size_class), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    landing = gp_alloc(sizeof *landing);
    landing->data = data;
    landing->size_class = size_class;
    landing->guarded = guarded < MOST_GUARDED &&
                       mprotect(data + (page_bytes() << size_class), page_bytes(), PROT_NONE) == 0;
    guarded += landing->guarded;
    return landing;
}

void gp_landing_give(gp_landing_t *landing, size_t bytes_landed)
{
    landing->touched = gp_max(landing->touched, bytes_landed);
    if (spare_count >= MOST_SPARE || spare_touched + landing->touched > MOST_SPARE_TOUCHED) {
        destroy(landing);
        return;
    }
    spare_count++;
    spare_touched += landing->touched;
    landing->next = spare[landing->size_class];
    spare[landing->size_class] = landing;
}

void gp_landings_close(void)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        for (gp_landing_t *landing; (landing = take_spare(size_class));)
            destroy(landing);
}
