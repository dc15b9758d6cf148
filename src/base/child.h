/* Work done in a child process, for libraries that may hang, crash, or not let themselves be
 * unloaded. */
#ifndef GP_BASE_CHILD_H
#define GP_BASE_CHILD_H

#include <gpupath.h>
#include <stddef.h>

/* Runs `work` on a copy of `data`, and copies that back if it finishes within `seconds`. */
gpupath_status_t gp_child_run(void (*work)(void *data), void *data, size_t bytes, unsigned seconds);

#endif
