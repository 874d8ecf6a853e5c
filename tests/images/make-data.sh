#!/bin/bash
# usage: make-data.sh PTXAS_11_8
# Rebuilds data/ from the .cu files with the nvcc on PATH (13.0 made the committed files) and the ptxas of CUDA 11.8,
# which is in the PyPI package nvidia-cuda-nvcc-cu11.
set -euo pipefail
old_ptxas=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$here"/*.cu .

sass() { echo "-gencode=arch=compute_$1,code=sm_$1"; }
ptx() { echo "-gencode=arch=compute_$1,code=compute_$1"; }

nvcc -ptx -arch=sm_80 sample.cu -o compute_80.ptx
nvcc -cubin -arch=sm_90a sample.cu -o sm_90a.cubin
nvcc -cubin -arch=sm_100f sample.cu -o sm_100f.cubin
nvcc -cubin -arch=sm_90 -DWIDE sample.cu -o wide.cubin
nvcc -fatbin "$(sass 80)" "$(sass 90)" "$(ptx 90)" sample.cu -o plain.fatbin
nvcc -fatbin -Xfatbin=-compress-all "$(sass 90a)" "$(ptx 90a)" "$(sass 100f)" "$(ptx 100f)" sample.cu -o suffixes.fatbin

# Line information, with a path that is the same on every machine.
with_lines() { nvcc -ptx -lineinfo -arch=sm_80 "$1" -o - | sed "s|\"[^\"]*/$1\"|\"/src/$1\"|"; }
with_lines inlined.cu >inlined.in
ptxas -lineinfo -arch=sm_90 inlined.in -o inlined.cubin
with_lines sample.cu >lines.in
ptxas -lineinfo -arch=sm_90 lines.in -o lines.cubin
sed 's/^\.version .*/.version 7.8/; /Cuda compilation tools/d' lines.in >old.in
"$old_ptxas" -lineinfo -arch=sm_80 old.in -o cuda11.cubin
fatbinary -64 --create=zstd.fatbin --compress-all --image3=kind=elf,sm=90,file=lines.cubin
fatbinary -64 --create=lz4.fatbin --compress-all --compress-mode=speed --image3=kind=elf,sm=80,file=cuda11.cubin

# Code for the CPU around it. The shared objects leave the CUDA runtime out, to be small.
shared=(-shared -cudart=none -Xcompiler=-fPIC "-Xlinker=-s,-z,noseparate-code" -Xfatbin=-compress-all)
nvcc "${shared[@]}" -arch=sm_80 sample.cu -o libsample.so
nvcc "${shared[@]}" -arch=sm_80 -rdc=true -cudadevrt=none sample.cu -o liblinked.so
nvcc -cubin -arch=sm_80 asserting.cu -o asserting_80.cubin
nvcc -cubin -arch=sm_90 asserting.cu -o asserting_90.cubin
nvcc -cubin -G -arch=sm_90 pointers.cu -o debug.cubin
nvcc -shared -cudart=none -g -O2 "-Xcompiler=-fPIC,-fdebug-prefix-map=$scratch=/src,-gz" -Xlinker=-z,noseparate-code -arch=sm_90 \
    pointers.cu -o libstubs.so
nvcc -c -Xfatbin=-compress-all "$(sass 80)" sample.cu -o sm_80.o
nvcc -dc -Xfatbin=-compress-all "$(sass 90)" sample.cu -o relocatable.o
nvcc -dc -gencode=arch=compute_90,code=lto_90 sample.cu -o lto.o
strip --strip-all ./*.o

ar rcD sample.a relocatable.o sm_80.o
python3 -m zipfile -c sample.whl libsample.so compute_80.ptx

cp ./*.a ./*.whl ./*.ptx ./*.cubin ./*.fatbin ./*.so ./*.o "$here/data"
