/* The heap's list of pools. It only grows, so it is read without the lock. */
#include "interpose/base/metadata.h"
#include "interpose/heap/types.h"

static struct pool *find(const struct heap *heap, const struct context *context, const void *handle)
{
    struct pool *pool = heap->pools;
    while (pool && (pool->released || pool->context != context || pool->handle != handle))
        pool = pool->next;
    return pool;
}

static struct pool *find_or_add(struct heap *heap, struct context *context, const void *handle,
                                const struct device *device)
{
    struct pool *pool = find(heap, context, handle);
    if (pool)
        return pool;
    lock_take(&main_lock);
    pool = find(heap, context, handle);
    if (!pool && (pool = metadata_alloc(sizeof *pool))) {
        *pool = (struct pool){.kind = context ? POOL_PLAIN : POOL_STREAM_ORDERED,
                              .device = device,
                              .context = context,
                              .handle = handle,
                              .next = heap->pools};
        heap->pools = pool;
    }
    lock_drop(&main_lock);
    return pool;
}

struct pool *heap_context_pool(struct heap *heap, struct context *context)
{
    return find_or_add(heap, context->owner, NULL, context->device);
}

struct pool *heap_add_pool(struct heap *heap, const void *handle, const struct device *device)
{
    return find_or_add(heap, NULL, handle, device);
}

struct pool *heap_find_pool(struct heap *heap, const void *handle)
{
    return find(heap, NULL, handle);
}

struct pool *heap_tensor_pool(struct heap *heap, const struct device *device)
{
    return &heap_on(heap, device)->tensors;
}

void heap_release_pool(struct pool *pool)
{
    pool->released = true;
}
