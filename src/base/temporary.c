#include "base/temporary.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

bool gp_temporary_make(const char *command, char folder[PATH_MAX])
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, PATH_MAX, "%s/gpupath-%s-XXXXXX", parent && *parent ? parent : "/tmp",
             command);
    return mkdtemp(folder);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void gp_temporary_remove(const char *folder)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
