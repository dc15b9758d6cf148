/* The C library's iconv. Conda and Spack put GNU libiconv's header beside MPI's and hwloc's. It
 * renames these calls, and every job would then have to load that library. */
#ifndef GP_BASE_LIBC_ICONV_H
#define GP_BASE_LIBC_ICONV_H

#define libiconv_open  iconv_open
#define libiconv       iconv
#define libiconv_close iconv_close
#include <iconv.h>

#endif
