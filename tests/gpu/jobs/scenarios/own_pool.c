/* A MemPool's own allocator, as vLLM's sleep mode or ncclMemAlloc would be. It opens the driver itself, so
 * that building it needs no CUDA toolkit. */
#include <dlfcn.h>
#include <stddef.h>

void *own_pool_allocate(size_t size, int device, void *stream);
void own_pool_free(void *start, size_t size, int device, void *stream);

/* The job reads these, to see that its tensor lies in this allocator's memory. */
void *own_pool_last_start;
size_t own_pool_last_size;

static void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

void *own_pool_allocate(size_t size, int device, void *stream)
{
    (void)device, (void)stream;
    int (*allocate)(void **, size_t) = driver_function("cuMemAlloc_v2");
    if (allocate(&own_pool_last_start, size) != 0)
        return NULL;
    own_pool_last_size = size;
    return own_pool_last_start;
}

void own_pool_free(void *start, size_t size, int device, void *stream)
{
    (void)size, (void)device, (void)stream;
    int (*release)(void *) = driver_function("cuMemFree_v2");
    release(start);
}
