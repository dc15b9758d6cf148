/* Stands in for nvidia-peermem and UCX's CUDA support, in front of the real UCX. It turns each
 * device address into that of a window on the same simulated memory, and leaves the rest to UCX.
 *
 * GPUSIM_RDMA is "verbs" on real RDMA devices. Without any, "tcp" has UCX emulate the reads over
 * loopback, and "pretend" does so too but rewrites the evidence to claim RDMA.
 * It alters only gpupath's contexts, whose calls come one at a time. */
#include "rdma.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <ucp/api/ucp.h>
#pragma GCC visibility pop

#define REAL(name)                   \
    (((union {                       \
         void *symbol;               \
         __typeof__(name) *function; \
     }){real(#name)})                \
         .function)

/* What gpupath has been given, and the window behind it. */
typedef struct thing {
    struct thing *next;
    const void *handle;
    const char *device;
    char *window;
    size_t bytes;
    char port[112];
} thing_t;

static thing_t *things;

static void *real(const char *name)
{
    static void *library;
    if (!library)
        library = dlmopen(LM_ID_BASE, "libucp.so.0", RTLD_NOW);
    return dlsym(library, name);
}

static thing_t *find(const void *handle)
{
    thing_t *thing = things;
    while (thing && thing->handle != handle)
        thing = thing->next;
    return thing;
}

static thing_t *add(const void *handle, thing_t like)
{
    thing_t *thing = malloc(sizeof *thing);
    if (!thing)
        abort();
    *thing = like;
    thing->handle = handle;
    thing->next = things;
    return things = thing;
}

static void forget(const void *handle)
{
    thing_t **at = &things;
    while (*at && (*at)->handle != handle)
        at = &(*at)->next;
    thing_t *thing = *at;
    *at = thing ? thing->next : NULL;
    free(thing);
}

static bool mode_is(const char *mode)
{
    const char *given = getenv("GPUSIM_RDMA");
    return given && strcmp(given, mode) == 0;
}

static unsigned real_minor(void)
{
    unsigned version[3];
    REAL(ucp_get_version)(&version[0], &version[1], &version[2]);
    return version[1];
}

/* An older UCX is dressed as the oldest that gpupath trusts. */
void ucp_get_version(unsigned *major, unsigned *minor, unsigned *release)
{
    const char *given = getenv("GPUSIM_UCX_MINOR");
    REAL(ucp_get_version)(major, minor, release);
    *minor = given ? (unsigned)strtoul(given, NULL, 10) : *minor < 16 ? 16 : *minor;
}

ucs_status_t ucp_config_read(const char *prefix, const char *file, ucp_config_t **config)
{
    bool ours = prefix && strcmp(prefix, "GPUPATH") == 0;
    if (ours && gpusim_fault("ucpConfigRead"))
        return UCS_ERR_NO_MEMORY;
    ucs_status_t status = REAL(ucp_config_read)(prefix, file, config);
    if (status == UCS_OK && ours)
        add(*config, (thing_t){0});
    return status;
}

ucs_status_t ucp_config_modify(ucp_config_t *config, const char *name, const char *value)
{
    thing_t *ours = find(config);
    bool verbs = mode_is("verbs");
    if (ours && gpusim_fault("ucpConfigModify"))
        return UCS_ERR_INVALID_PARAM;
    if (ours && strcmp(name, "NET_DEVICES") == 0) {
        snprintf(ours->port, sizeof ours->port, "%s", value);
        value = verbs ? value : "lo";
    }
    if (ours && !verbs && strcmp(name, "TLS") == 0)
        value = "tcp";
    if (ours && mode_is("pretend") && strcmp(name, "PROTO_EMULATION_ENABLE") == 0)
        return UCS_OK;
    if (ours && real_minor() < 16 &&
        (strcmp(name, "RCACHE_ENABLE") == 0 || strcmp(name, "MAX_RMA_RAILS") == 0))
        return UCS_OK;
    return REAL(ucp_config_modify)(config, name, value);
}

void ucp_config_release(ucp_config_t *config)
{
    forget(config);
    REAL(ucp_config_release)(config);
}

ucs_status_t ucp_init_version(unsigned major, unsigned minor, const ucp_params_t *wanted,
                              const ucp_config_t *config, ucp_context_h *context)
{
    const thing_t *ours = find(config);
    if (ours && gpusim_fault("ucpInit"))
        return UCS_ERR_NO_DEVICE;
    ucs_status_t status =
        REAL(ucp_init_version)(major, ours ? real_minor() : minor, wanted, config, context);
    if (ours && status == UCS_OK)
        add(*context, *ours);
    return status;
}

void ucp_cleanup(ucp_context_h context)
{
    forget(context);
    REAL(ucp_cleanup)(context);
}

ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t *found)
{
    ucs_status_t status = REAL(ucp_context_query)(context, found);
    if (find(context))
        found->memory_types = UCS_BIT(UCS_MEMORY_TYPE_HOST) |
                              (gpusim_fault("ucpCuda") ? 0 : UCS_BIT(UCS_MEMORY_TYPE_CUDA));
    return status;
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *wanted,
                         ucp_mem_h *memory)
{
    if (!find(context))
        return REAL(ucp_mem_map)(context, wanted, memory);
    gpusim_set_context_flags(0x80); /* as UCX does: SYNC_MEMOPS, and nothing else */
    thing_t thing = *find(context);
    ucp_mem_map_params_t host = *wanted;
    thing.device = wanted->address;
    thing.bytes = wanted->length;
    host.memory_type = UCS_MEMORY_TYPE_HOST;
    usleep((unsigned)gpusim_fault("mappingIsSlow"));
    host.address = thing.window =
        gpusim_fault("ucpMemMap") ? NULL : gpusim_rdma_pin(thing.device, thing.bytes);
    ucs_status_t status =
        thing.window ? REAL(ucp_mem_map)(context, &host, memory) : UCS_ERR_IO_ERROR;
    if (status == UCS_OK)
        add(*memory, thing);
    else if (thing.window)
        gpusim_rdma_unpin(thing.window, thing.bytes);
    return status;
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memory)
{
    const thing_t *ours = find(memory);
    ucs_status_t status = REAL(ucp_mem_unmap)(context, memory);
    if (ours) {
        gpusim_fault("ucpMemUnmap"); /* to be counted */
        gpusim_rdma_unpin(ours->window, ours->bytes);
        forget(memory);
    }
    return status;
}

/* A key of ours is the window's description, followed by UCX's own. */
typedef struct key {
    char magic[8];
    const char *device;
    char *window;
    size_t bytes;
} our_key_t;

ucs_status_t ucp_rkey_pack(ucp_context_h context, ucp_mem_h memory, void **key, size_t *bytes)
{
    const thing_t *ours = find(memory);
    if (ours && gpusim_fault("ucpRkeyPack"))
        return UCS_ERR_NO_MEMORY;
    ucs_status_t status = REAL(ucp_rkey_pack)(context, memory, key, bytes);
    if (!ours || status != UCS_OK)
        return status;
    our_key_t *longer = malloc(sizeof *longer + *bytes);
    if (!longer)
        abort();
    *longer = (our_key_t){"gpusim", ours->device, ours->window, ours->bytes};
    memcpy(longer + 1, *key, *bytes);
    REAL(ucp_rkey_buffer_release)(*key);
    add(*key = longer, (thing_t){0});
    *bytes += sizeof *longer;
    return UCS_OK;
}

void ucp_rkey_buffer_release(void *key)
{
    bool ours = find(key);
    forget(key);
    (ours ? free : REAL(ucp_rkey_buffer_release))(key);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h endpoint, const void *packed, ucp_rkey_h *key)
{
    const our_key_t *ours = strncmp(packed, "gpusim", sizeof ours->magic) == 0 ? packed : NULL;
    if (ours && gpusim_fault("ucpRkeyUnpack"))
        return UCS_ERR_UNREACHABLE;
    ucs_status_t status = REAL(ucp_ep_rkey_unpack)(endpoint, ours ? ours + 1 : packed, key);
    if (ours && status == UCS_OK)
        add(*key, (thing_t){.device = ours->device, .window = ours->window, .bytes = ours->bytes});
    return status;
}

void ucp_rkey_destroy(ucp_rkey_h key)
{
    forget(key);
    REAL(ucp_rkey_destroy)(key);
}

static char *through(const thing_t *registration, uintptr_t address, size_t bytes)
{
    size_t offset = address - (uintptr_t)registration->device;
    if (offset > registration->bytes || bytes > registration->bytes - offset) {
        fputs("gpusim: an RDMA read goes outside its registration\n", stderr);
        abort();
    }
    return registration->window + offset;
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h endpoint, void *to, size_t bytes, uint64_t from,
                             ucp_rkey_h key, const ucp_request_param_t *wanted)
{
    if (!find(key))
        return REAL(ucp_get_nbx)(endpoint, to, bytes, from, key, wanted);
    if (gpusim_fault("ucpGet"))
        return UCS_STATUS_PTR(UCS_ERR_IO_ERROR); /* NOLINT(performance-no-int-to-ptr) */
    usleep((unsigned)gpusim_fault("readIsSlow"));
    thing_t read = *find(wanted->memh);
    ucp_request_param_t host = *wanted;
    host.memory_type = UCS_MEMORY_TYPE_HOST;
    read.window = through(&read, (uintptr_t)to, bytes);
    read.bytes = bytes;
    void *request = REAL(ucp_get_nbx)(endpoint, read.window, bytes,
                                      (uintptr_t)through(find(key), from, bytes), key, &host);
    if (UCS_PTR_IS_PTR(request))
        add(request, read);
    return request;
}

/* These only fail on request. A test that asks for that runs an MPI which has no UCX. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own */
#define MAY_FAIL(name, fault, parameters, arguments)                          \
    ucs_status_t name parameters                                              \
    {                                                                         \
        return gpusim_fault(fault) ? UCS_ERR_IO_ERROR : REAL(name) arguments; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
MAY_FAIL(ucp_worker_create, "ucpWorkerCreate",
         (ucp_context_h context, const ucp_worker_params_t *params, ucp_worker_h *worker_p),
         (context, params, worker_p))
MAY_FAIL(ucp_worker_get_address, "ucpWorkerAddress",
         (ucp_worker_h worker, ucp_address_t **address_p, size_t *address_length_p),
         (worker, address_p, address_length_p))
MAY_FAIL(ucp_ep_create, "ucpEpCreate",
         (ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p),
         (worker, params, ep_p))

/* "ucpWorkerProgress" is a fabric that drops everything. */
unsigned ucp_worker_progress(ucp_worker_h worker)
{
    static __typeof__(ucp_worker_progress) *progress;
    progress = progress ? progress : REAL(ucp_worker_progress);
    return gpusim_fault("ucpWorkerProgress") ? 0 : progress(worker);
}

ucs_status_t ucp_request_check_status(void *request)
{
    thing_t *read = find(request);
    ucs_status_t status = REAL(ucp_request_check_status)(request);
    if (read && read->bytes && status == UCS_OK) {
        if (gpusim_fault("readBringsZeros")) /* as behind ACS or an IOMMU */
            memset(read->window, 0, read->bytes);
        gpusim_rdma_written(read->window, read->bytes);
        read->bytes = 0;
    }
    return status;
}

static void replace(char *text, size_t room, const char *old, const char *new)
{
    char *at = strstr(text, old);
    char *rest = at ? strdup(at + strlen(old)) : NULL;
    if (rest)
        snprintf(at, room - (size_t)(at - text), "%s%s", new, rest);
    free(rest);
}

ucs_status_t ucp_request_query(void *request, ucp_request_attr_t *found)
{
    const thing_t *read = find(request);
    ucs_status_t status = REAL(ucp_request_query)(request, found);
    if (!read || status != UCS_OK)
        return status;
    char lane[160];
    snprintf(lane, sizeof lane, "zero-copy rc_verbs/%s", read->port);
    replace(found->debug_string, found->debug_string_size, "host memory", "cuda/GPU0");
    if (mode_is("pretend"))
        replace(found->debug_string, found->debug_string_size, "software emulation tcp/lo", lane);
    return status;
}

void ucp_request_free(void *request)
{
    forget(request);
    REAL(ucp_request_free)(request);
}
