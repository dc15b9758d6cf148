#include "engine/pt2pt/bounce.h"

#include "base/status.h"
#include "base/sysfile.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* There are four classes of size to each doubling, so at most a fifth of a bounce buffer is waste.
 */
enum { SMALLEST = 256, STEPS = 4, CLASSES = 40 * STEPS, LARGEST_FROM_HEAP = 64 << 10 };
/* The kernel allows a process 65,530 mappings. */
enum { MOST_MAPPED = 16384, MOST_SPARE = 16384 };
/* Under `ulimit -v`, reserved bounce buffers take this part of what the program has left, at most.
 */
enum { PART_OF_ADDRESS_SPACE = 4 };
#define MOST_SPARE_TOUCHED ((size_t)512 << 20)
#define MOST_SPARE_BYTES   ((size_t)256 << 30)

static gp_bounce_t *spare[CLASSES];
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

static void destroy(gp_bounce_t *bounce)
{
    size_t bytes = bytes_of(bounce->size_class);
    if (bytes > LARGEST_FROM_HEAP) {
        munmap(bounce->data, bytes);
        mapped_count--;
    } else {
        free(bounce->data);
    }
    held_bytes -= bytes;
    free(bounce);
}

static gp_bounce_t *take_spare(unsigned size_class)
{
    gp_bounce_t *bounce = spare[size_class];
    if (bounce) {
        spare[size_class] = bounce->next;
        spare_count--;
        spare_touched -= bounce->touched;
        spare_bytes -= bytes_of(size_class);
    }
    return bounce;
}

static void destroy_spares(void)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        for (gp_bounce_t *bounce; (bounce = take_spare(size_class));)
            destroy(bounce);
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

static gp_bounce_t *create(unsigned size_class, bool sparingly)
{
    size_t bytes = bytes_of(size_class);
    if (sparingly && !leaves_enough(bytes))
        return NULL;
    char *data = bytes <= LARGEST_FROM_HEAP
                     ? aligned_alloc(GP_BOUNCE_ALIGNMENT, bytes)
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!data || data == MAP_FAILED)
        return NULL;
    gp_bounce_t *bounce = gp_alloc(sizeof *bounce);
    bounce->data = data;
    bounce->size_class = size_class;
    mapped_count += bytes > LARGEST_FROM_HEAP;
    held_bytes += bytes;
    return bounce;
}

static gp_bounce_t *take(size_t bytes, bool sparingly)
{
    unsigned size_class = class_for(bytes);
    if (size_class == CLASSES)
        return NULL;
    gp_bounce_t *bounce = take_spare(size_class);
    bounce = bounce ? bounce : create(size_class, sparingly);
    if (bounce || !spare_count)
        return bounce;
    destroy_spares();
    return create(size_class, sparingly);
}

gp_bounce_t *gp_bounce_take(size_t bytes)
{
    return take(bytes, false);
}

gp_bounce_t *gp_bounce_reserve(size_t bytes)
{
    return take(bytes, true);
}

void gp_bounce_give(gp_bounce_t *bounce, size_t bytes_landed)
{
    size_t bytes = bytes_of(bounce->size_class);
    bounce->touched = gp_max(bounce->touched, bytes_landed);
    if (spare_count >= MOST_SPARE || spare_touched + bounce->touched > MOST_SPARE_TOUCHED ||
        spare_bytes + bytes > MOST_SPARE_BYTES) {
        destroy(bounce);
        return;
    }
    spare_count++;
    spare_touched += bounce->touched;
    spare_bytes += bytes;
    bounce->next = spare[bounce->size_class];
    spare[bounce->size_class] = bounce;
}

/* The whole bounce buffer but for its last byte but one. */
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
gp_packed_t gp_bounce_post(const gp_bounce_t *bounce, size_t bytes)
{
    return gp_mpi_overruns_plain_receives() ? (gp_packed_t){1, gapped_type(bounce->size_class)}
                                            : gp_packed(bytes);
}

void gp_bounce_posted(const gp_bounce_t *bounce, gp_packed_t *packed)
{
    if (packed->type != gapped[bounce->size_class])
        gp_packed_release(packed);
}

void gp_bounces_close(void)
{
    destroy_spares();
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        if (gapped[size_class])
            PMPI_Type_free(&gapped[size_class]);
}
