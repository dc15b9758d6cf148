/* Fat binaries, which have no bytes if the library was built without nvcc. */
#ifndef GP_CUDA_KERNEL_IMAGE_H
#define GP_CUDA_KERNEL_IMAGE_H

#include <stddef.h>

/* Of kernels.cu. */
extern const unsigned char gp_kernel_image[];
extern const size_t gp_kernel_image_bytes;
/* Of no code at all. */
extern const unsigned char gp_empty_image[];
extern const size_t gp_empty_image_bytes;

#endif
