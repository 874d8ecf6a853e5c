/* A C++ program that names PyTorch's allocator gets a copy relocation, which moves that variable out of
 * libc10_cuda.so and into the program. The adapter is position-independent, so that it can be in a module
 * too, and gets none. This file is not, and is linked into each program. */

extern void *pytorch_allocator __asm__("_ZN3c104cuda20CUDACachingAllocator9allocatorE");

__attribute__((used)) static void *name_the_allocator(void)
{
    return pytorch_allocator;
}
