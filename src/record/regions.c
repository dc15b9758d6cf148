/* The regions that the program names. They need no engine. */
#include "base/shared.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/status.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_REGIONS = 4096, NAME_BYTES = 256 };

_Thread_local const gp_region_t *gpupath_private_region;
/* Regions that were begun and refused. Whatever is begun inside those is refused too. */
static _Thread_local uint64_t refused;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gp_map_t by_hash;
static uint32_t count;

/* NULL if it is new, and one too many. */
static const gp_region_t *find_or_add(const char *name)
{
    gp_key_t key = gp_key(gp_hash_text(0, name), (uintptr_t)gpupath_private_region);
    pthread_mutex_lock(&mutex);
    gp_region_t *first = gp_map_get(&by_hash, key);
    gp_region_t *region = first;
    while (region && strcmp(region->name, name) != 0)
        region = region->same_hash;
    if (!region && count < MOST_REGIONS) {
        size_t bytes = strlen(name) + 1;
        region = gp_alloc(sizeof *region + bytes);
        *region = (gp_region_t){gpupath_private_region, first, ++count};
        memcpy(region->name, name, bytes);
        gp_map_put(&by_hash, key, region);
    }
    pthread_mutex_unlock(&mutex);
    return region;
}

gpupath_status_t gpupath_region_begin(const char *name)
{
    char whole[NAME_BYTES];
    if (refused++)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: the region around it was refused", __func__);
    if (!name || !*name)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: the name is NULL or empty", __func__);
    if (snprintf(whole, sizeof whole, "%s%s%s",
                 gpupath_private_region ? gpupath_private_region->name : "",
                 gpupath_private_region ? "/" : "", name) >= NAME_BYTES)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: \"%.40s...\" is longer than %d bytes", __func__,
                       whole, NAME_BYTES - 1);
    const gp_region_t *region = find_or_add(whole);
    if (!region)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: there are %d regions already; \"%s\" is one more",
                       __func__, MOST_REGIONS, whole);
    gpupath_private_region = region;
    refused--;
    return GPUPATH_OK;
}

gpupath_status_t gpupath_region_end(void)
{
    if (!refused && !gpupath_private_region)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: this thread is in no region", __func__);
    if (refused)
        refused--;
    else
        gpupath_private_region = gpupath_private_region->outer;
    return GPUPATH_OK;
}
