#!/bin/sh
# Turns the fat binary on standard input into C. An empty one means a library without kernels.
set -e
echo '#include "cuda/kernel_image.h"'
echo '_Alignas(16) const unsigned char gp_kernel_image[] = {'
od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
echo 'const size_t gp_kernel_image_bytes = sizeof gp_kernel_image - 1;'
