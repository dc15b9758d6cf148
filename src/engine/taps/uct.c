#include "engine/taps/uct.h"

#include "base/status.h"
#include "engine/core/job.h"
#include "engine/taps/uct_abi.h"
#include "loader/engines.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INTERFACES = 512, MOST_HEADER_BYTES = 256 };

typedef struct tap {
    gp_uct_ops_t real;
    const gp_lane_t *lane;
    bool patched;
} tap_t;

/* An operation looks its interface up without the mutex. Closed ones leave a NULL. */
static gp_uct_ops_t *_Atomic interfaces[MOST_INTERFACES];
static tap_t taps[MOST_INTERFACES];
static atomic_size_t interface_count;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool tapping;
static unsigned unknown_release, known_release;

_Thread_local gp_lane_use_t gp_uct_use;

static size_t index_of(const gp_uct_ops_t *interface)
{
    size_t count = interface_count, i = 0;
    while (i < count && atomic_load_explicit(&interfaces[i], memory_order_acquire) != interface)
        i++;
    return i;
}

static const tap_t *tap_of(const gp_uct_endpoint_t *endpoint)
{
    return &taps[index_of(endpoint->interface)];
}

/* Runs the real operation, so that a copy made inside it is known for its own. */
#define DURING(tap, buffer, call)                                   \
    gp_lane_use_t outer = gp_uct_use;                               \
    gp_uct_use = (gp_lane_use_t){(tap)->lane, (uintptr_t)(buffer)}; \
    __auto_type result = (tap)->real.call;                          \
    gp_uct_use = outer

/* GDRCopy is the CPU's own copy, and calls the device's address the remote one. The other lanes
 * within a node's GPUs use the driver, whose taps see them. */
static void saw(const gp_lane_t *lane, bool sending, const void *buffer, uint64_t remote,
                size_t bytes)
{
    uintptr_t local = (uintptr_t)buffer;
    if (!bytes || lane->kind == GP_LANE_IPC)
        return;
    if (lane->kind == GP_LANE_COPY)
        gp_sightings_copy(lane, gp_uct_use, sending ? remote : local, sending ? local : remote,
                          bytes);
    else
        (sending ? gp_sightings_send : gp_sightings_fetch)(lane, local, bytes);
}

static void saw_each(const gp_lane_t *lane, bool sending, const gp_uct_iov_t *iov, size_t count,
                     uint64_t remote)
{
    for (const gp_uct_iov_t *piece = iov; piece < iov + count; piece++) {
        saw(lane, sending, piece->buffer, remote, piece->length * piece->count);
        remote += piece->length * piece->count;
    }
}

#define SHORT_TAP(op, sending)                                                       \
    static gp_uct_status_t op GP_UCT_SHORT                                           \
    {                                                                                \
        const tap_t *tap = tap_of(endpoint);                                         \
        gp_uct_status_t result = tap->real.op(endpoint, buffer, bytes, remote, key); \
        if (result >= 0)                                                             \
            saw(tap->lane, sending, buffer, remote, bytes);                          \
        return result;                                                               \
    }
#define ZCOPY_TAP(op, sending)                                     \
    static gp_uct_status_t op GP_UCT_ZCOPY                         \
    {                                                              \
        const tap_t *tap = tap_of(endpoint);                       \
        DURING(tap, count ? iov->buffer : NULL,                    \
               op(endpoint, iov, count, remote, key, completion)); \
        if (result >= 0)                                           \
            saw_each(tap->lane, sending, iov, count, remote);      \
        return result;                                             \
    }

SHORT_TAP(ep_put_short, true)
SHORT_TAP(ep_get_short, false)
ZCOPY_TAP(ep_put_zcopy, true)
ZCOPY_TAP(ep_get_zcopy, false)

static gp_uct_status_t ep_am_zcopy GP_UCT_AM_ZCOPY
{
    const tap_t *tap = tap_of(endpoint);
    gp_uct_status_t result =
        tap->real.ep_am_zcopy(endpoint, id, header, header_bytes, iov, count, flags, completion);
    if (result >= 0)
        saw_each(tap->lane, true, iov, count, 0);
    return result;
}

static ssize_t ep_am_bcopy GP_UCT_AM_BCOPY
{
    const tap_t *tap = tap_of(endpoint);
    DURING(tap, NULL, ep_am_bcopy(endpoint, id, pack, argument, flags));
    if (result > GP_SHORTEST_SIGHTED + MOST_HEADER_BYTES && gp_engine.watching &&
        tap->lane->kind != GP_LANE_OTHER)
        gp_sightings_pack(tap->lane);
    return result;
}

static ssize_t ep_put_bcopy GP_UCT_PUT_BCOPY
{
    const tap_t *tap = tap_of(endpoint);
    DURING(tap, NULL, ep_put_bcopy(endpoint, pack, argument, remote, key));
    return result;
}

static bool is_of(const gp_lane_t *lane, const char *transport)
{
    return strncmp(lane->name, transport, strlen(transport)) == 0;
}

static void patch(size_t index)
{
    gp_uct_ops_t *ops = interfaces[index];
    if (!ops || is_of(taps[index].lane, "cuda_copy/"))
        return;
    taps[index].real = *ops;
    taps[index].patched = true;
    atomic_thread_fence(memory_order_release);
#define PATCH(op) ops->op = ops->op ? (op) : NULL
    PATCH(ep_put_short);
    PATCH(ep_put_bcopy);
    PATCH(ep_put_zcopy);
    PATCH(ep_get_short);
    PATCH(ep_get_zcopy);
    PATCH(ep_am_bcopy);
    PATCH(ep_am_zcopy);
}

/* Interfaces that have one name share a lane. */
static const gp_lane_t *lane_named(const char *transport, const char *device)
{
    static const struct {
        const char *name;
        gp_lane_kind_t kind;
    } kinds[] = {{"cuda_copy/", GP_LANE_COPY}, {"gdr_copy/", GP_LANE_COPY},
                 {"cuda_ipc/", GP_LANE_IPC},   {"tcp/", GP_LANE_TCP},
                 {"rc_", GP_LANE_NIC},         {"dc_", GP_LANE_NIC},
                 {"ud_", GP_LANE_NIC},         {"srd/", GP_LANE_NIC}};
    static gp_lane_t **lanes;
    static size_t count;
    char *name = gp_text_format("%s/%s", transport, device);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(lanes[i]->name, name) == 0) {
            free(name);
            return lanes[i];
        }
    }
    gp_lane_t *lane = gp_alloc(sizeof *lane);
    *lane = (gp_lane_t){name, GP_LANE_OTHER, .ipc = lane};
    for (size_t i = 0; i < GP_COUNT(kinds); i++)
        if (is_of(lane, kinds[i].name))
            lane->kind = kinds[i].kind;
    lanes = gp_grow(lanes, count, sizeof(gp_lane_t *));
    return lanes[count++] = lane;
}

void gpupath_engine_uct_opened(void *interface, const void *parameters, unsigned release)
{
    const gp_uct_parameters_t *opened = parameters;
    pthread_mutex_lock(&mutex);
    size_t index = index_of(NULL);
    if (release < GP_UCT_FIRST_RELEASE || release > GP_UCT_LAST_RELEASE) {
        unknown_release = release;
    } else if (opened->open_mode & GP_UCT_OPENS_DEVICE && index < MOST_INTERFACES) {
        known_release = release;
        taps[index] = (tap_t){.lane = lane_named(opened->transport, opened->device)};
        interfaces[index] = interface;
        interface_count = gp_max(interface_count, index + 1);
        if (tapping)
            patch(index);
    }
    pthread_mutex_unlock(&mutex);
}

/* Its table is put back, since closing may still send. */
void gpupath_engine_uct_closing(void *interface)
{
    pthread_mutex_lock(&mutex);
    size_t index = index_of(interface);
    if (index < interface_count) {
        if (taps[index].patched)
            *interfaces[index] = taps[index].real;
        interfaces[index] = NULL;
    }
    pthread_mutex_unlock(&mutex);
}

gp_uct_census_t gp_uct_census(void)
{
    pthread_mutex_lock(&mutex);
    gp_uct_census_t census = {.unknown_release = unknown_release, .release = known_release};
    for (size_t i = 0; i < interface_count; i++) {
        census.any |= interfaces[i] != NULL;
        census.cuda |= interfaces[i] && is_of(taps[i].lane, "cuda_copy/");
        census.gdrcopy |= interfaces[i] && is_of(taps[i].lane, "gdr_copy/");
    }
    pthread_mutex_unlock(&mutex);
    return census;
}

void gp_uct_taps_open(void)
{
    pthread_mutex_lock(&mutex);
    tapping = true;
    for (size_t i = 0; i < interface_count; i++)
        patch(i);
    pthread_mutex_unlock(&mutex);
}
