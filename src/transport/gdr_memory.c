/* The cache of registrations. It goes by the allocation's id, which is never reused, so one for
 * memory that was freed is never taken for another at that address. Dropping it only returns the
 * memory: a DMA-BUF keeps it from the GPU until then. */
#include "base/clock.h"
#include "base/map.h"
#include "base/status.h"
#include "transport/gdr.h"

#include <stdlib.h>

enum { CHECKS_PER_MISS = 32, PASSES_PER_LOOK = 256 };
#define SWEEP_PERIOD (100 * GP_MILLISECOND)

static GP_LIST_DEFINE(idle); /* least recently used first */
static gp_map_t cache;
static size_t idle_count, idle_bytes;
static uint64_t next_sweep;
static unsigned passes;

static gp_key_t key_of(const gp_rail_t *rail, const gp_buffer_t *buffer)
{
    return gp_key(buffer->id, rail->nic.number);
}

static void destroy(gp_registration_t *registration)
{
    if (registration->cached)
        gp_map_remove(&cache, key_of(registration->rail, &registration->buffer));
    gp_ucp.rkey_buffer_release(registration->key);
    gp_ucp.mem_unmap(registration->rail->context, registration->memory);
    free(registration);
}

static gp_registration_t *wake(gp_list_t *node)
{
    gp_registration_t *registration = GP_OWNER(node, gp_registration_t, node);
    gp_list_remove(node);
    idle_count--;
    idle_bytes -= registration->bytes;
    return registration;
}

static void trim(size_t most, size_t most_bytes)
{
    while (idle_count > most || idle_bytes > most_bytes)
        destroy(wake(idle.next));
}

static void drop_freed(size_t checks)
{
    for (gp_list_t *node = idle.prev, *before; node != &idle && checks--; node = before) {
        const gp_buffer_t *was = &GP_OWNER(node, gp_registration_t, node)->buffer;
        gp_buffer_t now;
        before = node->prev;
        gp_buffer_classify(was->address, &now);
        if (now.memory != was->memory || now.id != was->id)
            destroy(wake(node));
    }
}

static ucs_status_t map(gp_registration_t *registration)
{
    ucp_context_h context = registration->rail->context;
    const ucp_mem_map_params_t wanted = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                         .address = registration->buffer.address,
                                         .length = registration->bytes,
                                         .memory_type = UCS_MEMORY_TYPE_CUDA};
    ucs_status_t status = gp_ucp.mem_map(context, &wanted, &registration->memory);
    if (status != UCS_OK)
        return status;
    status = gp_ucp.rkey_pack(context, registration->memory, &registration->key,
                              &registration->key_bytes);
    if (status != UCS_OK)
        gp_ucp.mem_unmap(context, registration->memory);
    return status;
}

/* The whole allocation serves later messages too. If the GPU's window for the NIC has no room for
 * that, it may have for this message alone. */
static ucs_status_t map_most(gp_registration_t *registration, size_t bytes)
{
    char *address = registration->buffer.address;
    CUdeviceptr base;
    if (gp_cu.address_range(&base, &registration->bytes, gp_address(address)) == CUDA_SUCCESS &&
        registration->bytes <= gp_gdr.settings->register_bytes) {
        registration->buffer.address -= gp_address(address) - base;
        registration->cached = map(registration) == UCS_OK;
        if (registration->cached)
            return UCS_OK;
        trim(0, 0);
    }
    registration->buffer.address = address;
    registration->bytes = bytes;
    return map(registration);
}

gp_registration_t *gp_registration_acquire(gp_rail_t *rail, const gp_transfer_t *transfer,
                                           size_t bytes)
{
    gp_registration_t *registration = gp_map_get(&cache, key_of(rail, &transfer->buffer));
    if (registration) {
        if (registration->users++ == 0)
            wake(&registration->node);
        return registration;
    }
    drop_freed(CHECKS_PER_MISS); /* a new allocation often replaces one just used */
    if (gp_context_enter(transfer->context) != CUDA_SUCCESS)
        return NULL;
    registration = gp_alloc(sizeof *registration);
    *registration = (gp_registration_t){.rail = rail, .buffer = transfer->buffer, .users = 1};
    ucs_status_t status = map_most(registration, bytes);
    gp_context_leave();
    if (status != UCS_OK) {
        free(registration);
        return NULL;
    }
    if (registration->cached)
        gp_map_put(&cache, key_of(rail, &transfer->buffer), registration);
    return registration;
}

void gp_registration_release(gp_registration_t *registration)
{
    if (--registration->users > 0)
        return;
    if (!registration->cached) {
        destroy(registration);
        return;
    }
    gp_list_append(&idle, &registration->node);
    idle_count++;
    idle_bytes += registration->bytes;
    trim(gp_gdr.settings->register_entries, gp_gdr.settings->register_bytes);
}

void gp_registrations_sweep(void)
{
    if (idle_count && ++passes % PASSES_PER_LOOK == 0 && gp_now() >= next_sweep) {
        drop_freed(idle_count);
        next_sweep = gp_now() + SWEEP_PERIOD;
    }
}

void gp_registrations_close(void)
{
    trim(0, 0);
    gp_map_clear(&cache, NULL);
}
