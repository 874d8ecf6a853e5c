// Kernels with one assertion, two, and none.
#include <cassert>
#include <cstdio>

extern "C" __global__ void one(int index, int size)
{
    printf("index %d\n", index);
    assert(index < size);
}

extern "C" __global__ void two(int rows, int step)
{
    assert(rows % step == 0);
    assert(rows / step != 7);
}

extern "C" __global__ void none(int *out)
{
    *out = 1;
}
