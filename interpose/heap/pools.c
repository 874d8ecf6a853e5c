#include "interpose/heap/pools.h"

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"

static struct pool *_Atomic pools;

static struct pool *known(const struct context *context, CUmemoryPool handle)
{
    struct pool *pool = pools;
    while (pool && (pool->closed || pool->context != context || pool->handle != handle))
        pool = pool->next;
    return pool;
}

/* Makes the record if there is none and `device` is given. */
static struct pool *find(struct context *context, CUmemoryPool handle, const struct device *device)
{
    struct pool *pool = known(context, handle);
    if (pool || !device)
        return pool;
    lock_take();
    pool = known(context, handle);
    if (!pool && (pool = metadata_alloc(sizeof *pool))) {
        *pool = (struct pool){.device = device, .context = context, .handle = handle, .next = pools};
        pools = pool;
    }
    lock_drop();
    return pool;
}

struct pool *pools_of_context(struct context *context)
{
    return find(context, NULL, context->device);
}

struct pool *pools_of_handle(CUmemoryPool handle)
{
    struct pool *pool = handle && devices_count() ? find(NULL, handle, NULL) : NULL;
    /* Devices in use are asked first, since the question makes the driver set a pool up. */
    for (int round = 0; !pool && round < 2; round++)
        for (int index = 0; handle && !pool && index < devices_count(); index++) {
            CUmemoryPool standard = NULL;
            lock_take();
            bool in_use = contexts_on(devices_at(index)) != NULL;
            lock_drop();
            if (in_use == (round == 0) &&
                driver.cuDeviceGetDefaultMemPool(&standard, index) == CUDA_SUCCESS && standard == handle)
                pool = find(NULL, handle, devices_at(index));
        }
    return pool;
}

void pools_created(CUmemoryPool handle, const CUmemPoolProps *properties)
{
    if (properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
        properties->handleTypes == CU_MEM_HANDLE_TYPE_NONE &&
        properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && !properties->maxSize &&
        !properties->usage)
        find(NULL, handle, devices_at(properties->location.id));
}

void pools_destroyed(CUmemoryPool handle)
{
    struct pool *pool = handle ? find(NULL, handle, NULL) : NULL;
    if (pool)
        pool->closed = true;
}
