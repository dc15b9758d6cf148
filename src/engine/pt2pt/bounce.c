#include "engine/pt2pt/bounce.h"

#include "base/status.h"
#include "base/sysfile.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* There are four classes of size to each doubling, so at most a fifth of a landing is waste. */
enum { SMALLEST = 256, STEPS = 4, CLASSES = 40 * STEPS, LARGEST_FROM_HEAP = 64 << 10 };
/* The kernel allows a process 65,530 mappings. */
enum { MOST_MAPPED = 16384, MOST_SPARE = 16384 };
/* Under `ulimit -v`, reserved landings take this part of what the program has left, at most. */
enum { PART_OF_ADDRESS_SPACE = 4 };
#define MOST_SPARE_TOUCHED ((size_t)512 << 20)
#define MOST_SPARE_BYTES   ((size_t)256 << 30)

static gp_landing_t *spare[CLASSES];
static size_t spare_count, spare_touched, spare_bytes;
static size_t mapped_count, held_bytes;
static MPI_Datatype gapped[CLASSES];

static size_t bytes_of(unsigned size_class)
{
    return (size_t)(SMALLEST + size_class % STEPS * SMALLEST / STEPS) << size_class / STEPS;
}

/* It leaves two bytes over, for gapped_type. CLASSES if none is so large. */
static unsigned class_for(size_t bytes)
{
    unsigned size_class = STEPS * (63 - (unsigned)__builtin_clzll(bytes / SMALLEST | 1));
    while (size_class < CLASSES && bytes_of(size_class) - 2 < bytes)
        size_class++;
    return (unsigned)gp_min(size_class, CLASSES);
}

static void destroy(gp_landing_t *landing)
{
    size_t bytes = bytes_of(landing->size_class);
    if (bytes > LARGEST_FROM_HEAP) {
        munmap(landing->data, bytes);
        mapped_count--;
    } else {
        free(landing->data);
    }
    held_bytes -= bytes;
    free(landing);
}

static gp_landing_t *take_spare(unsigned size_class)
{
    gp_landing_t *landing = spare[size_class];
    if (landing) {
        spare[size_class] = landing->next;
        spare_count--;
        spare_touched -= landing->touched;
        spare_bytes -= bytes_of(size_class);
    }
    return landing;
}

static void destroy_spares(void)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        for (gp_landing_t *landing; (landing = take_spare(size_class));)
            destroy(landing);
}

static bool leaves_enough(size_t bytes)
{
    struct rlimit most;
    if (bytes > LARGEST_FROM_HEAP && mapped_count >= MOST_MAPPED)
        return false;
    if (getrlimit(RLIMIT_AS, &most) != 0 || most.rlim_cur == RLIM_INFINITY)
        return true;
    size_t used = strtoull(gp_sysfile_read((gp_syspath_t){"/proc/self/statm"}).text, NULL, 10) *
                  (size_t)sysconf(_SC_PAGESIZE);
    size_t left = most.rlim_cur - gp_min(most.rlim_cur, used - gp_min(used, held_bytes));
    return held_bytes + bytes <= left / PART_OF_ADDRESS_SPACE;
}

static gp_landing_t *create(unsigned size_class, bool sparingly)
{
    size_t bytes = bytes_of(size_class);
    if (sparingly && !leaves_enough(bytes))
        return NULL;
    char *data = bytes <= LARGEST_FROM_HEAP
                     ? aligned_alloc(GP_LANDING_ALIGNMENT, bytes)
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!data || data == MAP_FAILED)
        return NULL;
    gp_landing_t *landing = gp_alloc(sizeof *landing);
    landing->data = data;
    landing->size_class = size_class;
    mapped_count += bytes > LARGEST_FROM_HEAP;
    held_bytes += bytes;
    return landing;
}

static gp_landing_t *take(size_t bytes, bool sparingly)
{
    unsigned size_class = class_for(bytes);
    if (size_class == CLASSES)
        return NULL;
    gp_landing_t *landing = take_spare(size_class);
    landing = landing ? landing : create(size_class, sparingly);
    if (landing || !spare_count)
        return landing;
    destroy_spares();
    return create(size_class, sparingly);
}

gp_landing_t *gp_landing_take(size_t bytes)
{
    return take(bytes, false);
}

gp_landing_t *gp_landing_reserve(size_t bytes)
{
    return take(bytes, true);
}

void gp_landing_give(gp_landing_t *landing, size_t bytes_landed)
{
    size_t bytes = bytes_of(landing->size_class);
    landing->touched = gp_max(landing->touched, bytes_landed);
    if (spare_count >= MOST_SPARE || spare_touched + landing->touched > MOST_SPARE_TOUCHED ||
        spare_bytes + bytes > MOST_SPARE_BYTES) {
        destroy(landing);
        return;
    }
    spare_count++;
    spare_touched += landing->touched;
    spare_bytes += bytes;
    landing->next = spare[landing->size_class];
    spare[landing->size_class] = landing;
}

/* The whole landing but for its last byte but one. */
static MPI_Datatype gapped_type(unsigned size_class)
{
    if (gapped[size_class])
        return gapped[size_class];
    gp_packed_t front = gp_packed(bytes_of(size_class) - 2);
    PMPI_Type_create_struct(2, (int[]){front.count, 1},
                            (MPI_Aint[]){0, (MPI_Aint)bytes_of(size_class) - 1},
                            (MPI_Datatype[]){front.type, MPI_PACKED}, &gapped[size_class]);
    PMPI_Type_commit(&gapped[size_class]);
    gp_packed_release(&front);
    return gapped[size_class];
}

/* match.c finds a truncation under Open MPI by the sender's size, so a longer receive will do. */
gp_packed_t gp_landing_post(const gp_landing_t *landing, size_t bytes)
{
    return gp_mpi_overruns_plain_receives() ? (gp_packed_t){1, gapped_type(landing->size_class)}
                                            : gp_packed(bytes);
}

void gp_landing_posted(const gp_landing_t *landing, gp_packed_t *packed)
{
    if (packed->type != gapped[landing->size_class])
        gp_packed_release(packed);
}

void gp_landings_close(void)
{
    destroy_spares();
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        if (gapped[size_class])
            PMPI_Type_free(&gapped[size_class]);
}
