/* A command's private folder under TMPDIR. */
#ifndef GP_BASE_TEMPORARY_H
#define GP_BASE_TEMPORARY_H

#include <limits.h>
#include <stdbool.h>

/* If it fails, errno says why. */
bool gp_temporary_make(const char *command, char folder[PATH_MAX]);
/* With all that it holds. */
void gp_temporary_remove(const char *folder);

#endif
