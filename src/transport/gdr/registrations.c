/* The cache of registrations. It goes by the allocation's id, which is never reused, so one for
 * memory that was freed is never taken for another at that address. Dropping it only returns the
 * memory: a DMA-BUF keeps it from the GPU until then. */
#include "base/clock.h"
#include "base/map.h"
#include "base/status.h"
#include "transport/gdr/gdr.h"

#include <stdlib.h>

enum { CHECKS_PER_MISS = 32, CHECKS_PER_LOOK = 128 };
#define REFUSAL_LASTS (60 * GP_SECOND)

static GP_LIST_DEFINE(idle); /* least recently used first */
static gp_map_t cache;
static size_t idle_count, idle_bytes;

static gp_key_t key_of(const gp_rail_t *rail, const gp_buffer_t *buffer)
{
    return gp_key(buffer->id, rail->nic.number);
}

static void destroy(gp_registration_t *registration)
{
    if (registration->cached)
        gp_map_remove(&cache, key_of(registration->rail, &registration->buffer));
    if (registration->memory) {
        gp_ucp.rkey_buffer_release(registration->key);
        gp_ucp.mem_unmap(registration->rail->context, registration->memory);
    }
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
    GP_LIST_EACH (node, &idle) {
        if (idle_count <= most && idle_bytes <= most_bytes)
            return;
        destroy(wake(node));
    }
}

/* From the most recently used on. */
static void drop_freed(size_t skipped, size_t checks)
{
    for (gp_list_t *node = idle.prev, *before; node != &idle && checks; node = before) {
        const gp_buffer_t *was = &GP_OWNER(node, gp_registration_t, node)->buffer;
        gp_buffer_t now;
        before = node->prev;
        if (skipped) {
            skipped--;
            continue;
        }
        checks--;
        gp_buffer_classify(was->address, &now);
        if (now.memory != was->memory || now.id != was->id)
            destroy(wake(node));
    }
}

/* Returns whether there was any to drop. */
static bool make_room(void)
{
    bool dropped = idle_bytes > 0;
    GP_LIST_EACH (node, &idle)
        if (GP_OWNER(node, gp_registration_t, node)->memory)
            destroy(wake(node));
    return dropped;
}

static bool map(gp_registration_t *registration)
{
    ucp_context_h context = registration->rail->context;
    const ucp_mem_map_params_t wanted = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                         .address = registration->buffer.address,
                                         .length = registration->bytes,
                                         .memory_type = UCS_MEMORY_TYPE_CUDA};
    ucp_mem_h memory;
    if (gp_ucp.mem_map(context, &wanted, &memory) != UCS_OK)
        return make_room() && map(registration);
    if (gp_ucp.rkey_pack(context, memory, &registration->key, &registration->key_bytes) != UCS_OK) {
        gp_ucp.mem_unmap(context, memory);
        return false;
    }
    registration->memory = memory;
    return registration->rail->has_registered = true;
}

static gp_registration_t *create(gp_rail_t *rail, const gp_buffer_t *buffer, size_t bytes)
{
    gp_registration_t *registration = gp_alloc(sizeof *registration);
    *registration =
        (gp_registration_t){.rail = rail, .buffer = *buffer, .bytes = bytes, .users = 1};
    return registration;
}

/* The whole allocation, which serves later messages too; or else a note that it cannot be had. */
static gp_registration_t *register_allocation(gp_rail_t *rail, const gp_buffer_t *buffer)
{
    gp_registration_t *whole = create(rail, buffer, 0);
    CUdeviceptr base;
    drop_freed(0, CHECKS_PER_MISS); /* a new allocation often replaces one just used */
    if (gp_cu.address_range(&base, &whole->bytes, gp_address(buffer->address)) == CUDA_SUCCESS &&
        whole->bytes <= gp_gdr.settings->register_bytes) {
        whole->buffer.address -= gp_address(buffer->address) - base;
        map(whole);
    }
    if (!whole->memory) {
        whole->bytes = 0;
        whole->least_refused = SIZE_MAX;
        whole->retry_at = gp_now() + REFUSAL_LASTS;
    }
    gp_gdr.channel->start_helper();
    whole->cached = true;
    gp_map_put(&cache, key_of(rail, buffer), whole);
    return whole;
}

/* The GPU's window for the NIC may have room for one message, if not for its allocation. */
static gp_registration_t *register_message(gp_registration_t *refusal, const gp_buffer_t *buffer,
                                           size_t bytes)
{
    gp_registration_t *part = create(refusal->rail, buffer, bytes);
    if (bytes < refusal->least_refused && map(part))
        return part;
    refusal->least_refused = gp_min(refusal->least_refused, bytes);
    free(part);
    return NULL;
}

gp_registration_t *gp_registration_acquire(gp_rail_t *rail, gp_transfer_t *transfer, size_t bytes)
{
    gp_registration_t *entry = gp_map_get(&cache, key_of(rail, &transfer->buffer));
    unsigned flags;
    if (entry && entry->users++ == 0)
        wake(&entry->node);
    if (entry && entry->memory)
        return entry;
    if (entry && gp_now() > entry->retry_at) {
        destroy(entry);
        entry = NULL;
    }
    gp_registration_t *registration = NULL;
    uint64_t began = gp_now();
    if (gp_ucx_enter(transfer->context, &flags)) {
        entry = entry ? entry : register_allocation(rail, &transfer->buffer);
        registration = entry->memory ? entry : register_message(entry, &transfer->buffer, bytes);
        gp_ucx_leave(flags);
    }
    transfer->setup_ns = registration ? gp_now() - began : 0;
    if (entry && entry != registration)
        gp_registration_release(entry);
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

void gp_registrations_tend(void)
{
    static size_t checked;
    drop_freed(checked, CHECKS_PER_LOOK);
    checked = checked + CHECKS_PER_LOOK < idle_count ? checked + CHECKS_PER_LOOK : 0;
}

void gp_registrations_close(void)
{
    trim(0, 0);
    gp_map_clear(&cache, NULL);
}
