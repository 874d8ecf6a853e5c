#include "interpose/frontends/driver/free_memory.h"

#include "interpose/frontends/driver/call.h"
#include "interpose/heap/heap.h"

/* This thread's last question, if PyTorch's allocator asked it. */
static _Thread_local struct {
    const struct site *site;
    size_t available;
} asked;

CUresult hook_cuMemGetInfo_v2(size_t *available, size_t *total)
{
    CUresult result = VIA->cuMemGetInfo_v2(available, total);
    const struct context *context = result == CUDA_SUCCESS && available ? call_context() : NULL;
    if (!context)
        return result;
    *available += heap_idle_bytes(context->device);
    if (*available > context->device->memory)
        *available = context->device->memory;
    const struct site *site = sites_here();
    asked.site = site->marks & STACK_IN_PYTORCH_ALLOCATOR ? site : NULL;
    asked.available = *available;
    return result;
}

size_t free_memory_size_to_serve(size_t size)
{
    const struct site *question = asked.site;
    asked.site = NULL;
    if (!question || size != asked.available)
        return size;
    /* A job that does the same for itself does it in two steps of Python. */
    const struct site *here = sites_here();
    return (here->marks & STACK_IN_PYTORCH_ALLOCATOR) && here->python && here->python == question->python
               ? 1
               : size;
}
