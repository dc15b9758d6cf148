#include "base/sysfile.h"

#include "base/settings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

gp_syspath_t gp_syspath(const char *format, ...)
{
    gp_syspath_t path;
    int used = snprintf(path.text, sizeof path.text, "%.2048s", gp_settings_sysroot());
    va_list args;
    va_start(args, format);
    vsnprintf(path.text + used, sizeof path.text - (size_t)used, format, args);
    va_end(args);
    return path;
}

gp_sysfile_t gp_sysfile_read(gp_syspath_t path)
{
    gp_sysfile_t read = {0};
    FILE *file = fopen(path.text, "re");
    if (!file) {
        read.error = errno;
        return read;
    }
    read.bytes = fread(read.text, 1, sizeof read.text - 1, file);
    if (ferror(file))
        read = (gp_sysfile_t){.error = errno};
    fclose(file);
    return read;
}

bool gp_sysfile_exists(gp_syspath_t path)
{
    return access(path.text, F_OK) == 0;
}
