#!/bin/sh
# Prints the folder whose include/ holds cuda.h: under the one given, or else in the usual places.
# Shared by configure and quickstart.sh, so that they agree.
if [ -n "${1:-}" ]; then
    set -- "$1"
else
    nvcc=$(command -v nvcc)
    set -- "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda /opt/cuda /usr
fi
for root; do
    [ -n "$root" ] || continue
    for folder in "$root" "$root/targets/$(uname -m)-linux" "$root/targets/sbsa-linux"; do
        if [ -f "$folder/include/cuda.h" ]; then
            cd "$folder" && pwd
            exit
        fi
    done
done
exit 1
