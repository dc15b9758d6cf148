/* The process's own host memory. */
#ifndef GP_BASE_MEMORY_H
#define GP_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Finds the heap that brk grows, where malloc puts small things. Call before any other thread may.
 */
void gp_heap_find(void);
/* Whether it is in that heap, or in a frame of the first thread's stack, if that thread asks. No
 * device memory can lie there, so this spares a call to the driver. */
bool gp_is_heap_or_stack(const void *address);

/* Makes one call in place of a fault for each page, where the kernel can. */
void gp_populate(void *mapping, size_t bytes);

/* As memcpy, for a piece of something too large for the caches: it does not read `to` first. */
void gp_copy_past_cache(void *to, const void *from, size_t bytes);

#endif
