#include "transport/ring.h"

#include "base/settings.h"
#include "base/status.h"
#include "base/sysfile.h"
#include "transport/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This rank's rings that others may yet attach. The helper thread reads it. */
static GP_LIST_DEFINE(shared);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int descriptor_for(int rank, uint64_t inode)
{
    (void)rank;
    int descriptor = -1;
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &shared)
        if (GP_OWNER(node, gp_ring_t, node)->id.inode == inode && descriptor < 0)
            descriptor = fcntl(GP_OWNER(node, gp_ring_t, node)->id.fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&mutex);
    return descriptor;
}

void gp_rings_open(void)
{
    gp_socket_listen(GP_DATAGRAM_RING, descriptor_for);
}

static size_t units_for(size_t bytes)
{
    return (bytes + GP_RING_UNIT - 1) / GP_RING_UNIT;
}

static gp_ring_t *map_ring(const gp_ring_id_t *id, int fd)
{
    void *base = mmap(NULL, id->bytes, PROT_READ | PROT_WRITE,
                      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        return NULL;
    gp_ring_t *ring = gp_alloc(sizeof *ring);
    ring->id = *id;
    ring->base = base;
    return ring;
}

static void create_shareable(gp_ring_id_t *id)
{
    struct rlimit most;
    struct stat info;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && id->bytes > most.rlim_cur)
        return; /* the limit covers memfds too, and exceeding it raises SIGXFSZ */
    int fd = memfd_create("gpupath-ring", MFD_CLOEXEC);
    if (fd < 0)
        return;
    if (fchmod(fd, 0600) != 0 || ftruncate(fd, (off_t)id->bytes) != 0 || fstat(fd, &info) != 0) {
        close(fd);
        return;
    }
    id->fd = fd;
    id->device = info.st_dev;
    id->inode = info.st_ino;
}

static gp_ring_t *create(size_t bytes)
{
    gp_ring_id_t id = {.pid = getpid(), .fd = -1, .bytes = bytes / GP_RING_UNIT * GP_RING_UNIT};
    create_shareable(&id);
    gp_ring_t *ring = map_ring(&id, id.fd);
    if (ring)
        ring->taken = gp_alloc(units_for(id.bytes));
    else if (id.fd >= 0)
        close(id.fd);
    if (ring && id.fd >= 0) {
        pthread_mutex_lock(&mutex);
        gp_list_append(&shared, &ring->node);
        pthread_mutex_unlock(&mutex);
    }
    return ring;
}

/* The policy stays with the pages' file, so it holds whichever rank touches them first. */
static void prefer_node_of(const gp_ring_t *ring, gp_bus_id_t gpu)
{
    unsigned long nodes[16] = {0};
    const unsigned long word_bits = 8 * sizeof *nodes;
    gp_sysfile_t node =
        gp_sysfile_read(gp_syspath("/sys/bus/pci/devices/%s/numa_node", gp_bus_id_name(gpu).text));
    unsigned long number = strtoul(node.text, NULL, 10); /* -1, for unknown, is out of range */
    if (node.error || number >= word_bits * GP_COUNT(nodes))
        return;
    nodes[number / word_bits] = 1UL << number % word_bits;
    syscall(SYS_mbind, ring->base, ring->id.bytes, MPOL_PREFERRED, nodes,
            word_bits * GP_COUNT(nodes) + 1, 0);
}

gp_ring_t *gp_ring_create(size_t bytes, gp_bus_id_t near)
{
    gp_ring_t *ring = NULL;
    for (; !ring && bytes >= 2 * GP_RING_UNIT; bytes /= 2)
        ring = create(bytes);
    if (ring)
        prefer_node_of(ring, near);
    return ring;
}

static bool is_ring(const struct stat *info, const gp_ring_id_t *id)
{
    return S_ISREG(info->st_mode) && info->st_dev == id->device && info->st_ino == id->inode &&
           (uint64_t)info->st_size == id->bytes;
}

/* This needs no help from the other rank, but is refused between user namespaces. */
static int open_by_proc(const gp_ring_id_t *id)
{
    /* In another PID namespace this path names a stranger's file: look before opening it. */
    char path[64];
    struct stat info;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", id->pid, id->fd);
    return stat(path, &info) == 0 && is_ring(&info, id) ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

static gp_ring_t *attach(const gp_ring_id_t *id, int rank)
{
    struct stat info;
    int fd = id->fd < 0 ? -1 : open_by_proc(id);
    const int error = errno;
    if (fd < 0 && id->fd >= 0)
        fd = gp_socket_ask(rank, GP_DATAGRAM_RING, id->inode);
    errno = error;
    if (fd < 0)
        return NULL;
    gp_ring_t *ring = fstat(fd, &info) == 0 && is_ring(&info, id) ? map_ring(id, fd) : NULL;
    close(fd);
    return ring;
}

gp_ring_t *gp_ring_attach(const gp_ring_id_t *id, int rank)
{
    static bool said;
    errno = 0;
    gp_ring_t *ring = attach(id, rank);
    if (!ring && !said)
        gp_log("staging inside this node goes through MPI, which is slower: another rank's ring "
               "cannot be mapped (%s). In containers, a node's ranks need one user namespace, or "
               "one network namespace",
               id->fd < 0 ? "it could not share it"
               : errno    ? strerror(errno)
                          : "its process id names another process");
    said |= !ring;
    return ring;
}

void gp_ring_stop_sharing(gp_ring_t *ring)
{
    pthread_mutex_lock(&mutex);
    gp_list_remove(&ring->node);
    close(ring->id.fd);
    ring->id.fd = -1;
    pthread_mutex_unlock(&mutex);
}

void gp_ring_destroy(gp_ring_t *ring)
{
    if (!ring)
        return;
    if (ring->pinned && !ring->pinned_in->holds && gp_context_alive(ring->pinned_in) &&
        gp_context_enter(ring->pinned_in) == CUDA_SUCCESS) {
        gp_cu.host_unregister(ring->base);
        gp_context_leave();
    }
    munmap(ring->base, ring->id.bytes);
    if (ring->taken && ring->id.fd >= 0)
        gp_ring_stop_sharing(ring);
    free(ring->taken);
    free(ring);
}

bool gp_ring_pin(gp_ring_t *ring, gp_context_t *context)
{
    /* Pinning serves every context, and lasts as long as the one that did it. */
    if (ring->pinned_in && gp_context_alive(ring->pinned_in))
        return ring->pinned;
    ring->pinned_in = context;
    ring->pinned = false;
    if (gp_context_enter(context) == CUDA_SUCCESS) {
        ring->pinned = gp_cu.host_register(ring->base, ring->id.bytes,
                                           CU_MEMHOSTREGISTER_PORTABLE) == CUDA_SUCCESS;
        gp_context_leave();
    }
    return ring->pinned;
}

size_t gp_ring_chunk_limit(const gp_ring_t *ring)
{
    return units_for(ring->id.bytes) / 2 * GP_RING_UNIT;
}

char *gp_ring_take(gp_ring_t *ring, size_t bytes)
{
    size_t wanted = units_for(bytes);
    size_t units = units_for(ring->id.bytes);
    for (size_t end = 0, free_run = 0; end < units; end++) {
        free_run = ring->taken[end] ? 0 : free_run + 1;
        if (free_run == wanted) {
            size_t first = end + 1 - wanted;
            memset(ring->taken + first, 1, wanted);
            return ring->base + first * GP_RING_UNIT;
        }
    }
    return NULL;
}

void gp_ring_give(gp_ring_t *ring, const char *slot, size_t bytes)
{
    memset(ring->taken + (slot - ring->base) / GP_RING_UNIT, 0, units_for(bytes));
}
