/* kernels.cu as a fat binary; empty if the library was built without nvcc. */
#ifndef GP_CUDA_KERNEL_IMAGE_H
#define GP_CUDA_KERNEL_IMAGE_H

#include <stddef.h>

extern const unsigned char gp_kernel_image[];
extern const size_t gp_kernel_image_bytes;

#endif
