#!/bin/sh
# Prints the first CUDA toolkit whose cuda.h is from CUDA 13 or later. The hooks are typed against that header;
# the result still runs on older drivers.
nvcc=$(command -v nvcc) && on_path=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
for home in /usr/local/cuda ${on_path:+"$on_path"} "$PWD"/.deps/venv/lib/python3*/site-packages/nvidia/cu13; do
    version=$(sed -n 's/^#define CUDA_VERSION \([0-9]*\).*/\1/p' "$home/include/cuda.h" 2>/dev/null)
    if [ "${version:-0}" -ge 13000 ]; then
        echo "$home"
        exit 0
    fi
done
exit 1
