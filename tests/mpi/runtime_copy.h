/* A library that is named like a part of Cray MPICH, and copies as MPICH does: through the CUDA
 * runtime. */
#ifndef TESTS_MPI_RUNTIME_COPY_H
#define TESTS_MPI_RUNTIME_COPY_H

#include <stddef.h>

__attribute__((visibility("default"))) int runtime_copy(void *to, const void *from, size_t bytes);

#endif
