#!/bin/sh
# Turns the fat binaries kernels.fatbin and empty.fatbin into C.
set -e
embed() { # NAME FILE
    echo "_Alignas(16) const unsigned char $1[] = {"
    od -A n -v -t u1 "$2" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    echo "const size_t $1_bytes = sizeof $1 - 1;"
}
echo '#include "cuda/kernel_image.h"'
embed gp_kernel_image kernels.fatbin
embed gp_empty_image empty.fatbin
