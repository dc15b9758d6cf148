#include "config.h"

#include <gpupath.h>

const char *gpupath_version(void)
{
    return PACKAGE_VERSION;
}
