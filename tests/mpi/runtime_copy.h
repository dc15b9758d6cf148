/* A library that is named like MPICH's, and copies as that does: through the CUDA runtime. */
#ifndef TESTS_MPI_RUNTIME_COPY_H
#define TESTS_MPI_RUNTIME_COPY_H

#include <stddef.h>

__attribute__((visibility("default"))) int runtime_copy(void *to, const void *from, size_t bytes);

#endif
