/* The process's own host memory. */
#ifndef GP_BASE_MEMORY_H
#define GP_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Finds the heap that brk grows, where malloc puts small things. Call before any other thread may.
 */
void gp_heap_find(void);
/* No device memory can lie there, so this spares a call to the driver. */
bool gp_heap_holds(const void *address);

/* As memcpy, for a piece of something too large for the caches: it does not read `to` first. */
void gp_copy_past_cache(void *to, const void *from, size_t bytes);

#endif
