#include "interpose/heap/mappings.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"

enum {
    LEAST_CELLS = 8,
    LARGEST_SLAB = 32 << 20
};

static struct mapping *all, *open_slabs;

/* Held for writing while access changes, and for reading while memory is mapped or unmapped; none of those
 * calls waits for the device. It comes before the main lock. */
static pthread_rwlock_t remapping = PTHREAD_RWLOCK_INITIALIZER;

struct mapping *mappings_all(void)
{
    return all;
}

bool mappings_can_guard(const struct device *device)
{
    if (settings()->guard == GUARD_NONE)
        return false;
    if (device->can_map && space_reserve())
        return true;
    journal_note_unlocked("This driver cannot map memory for guard pages, so buffers have redzones only.");
    return false;
}

static CUresult grant(struct mapping *mapping, uint64_t access)
{
    CUmemAccessDesc changes[JOURNAL_MOST_DEVICES];
    size_t count = 0;
    access |= devices_bit(mapping->pool->device->index);
    for (int device = 0; device < devices_count(); device++)
        if ((access ^ mapping->access) & devices_bit(device))
            changes[count++] =
                (CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, device},
                                  access & devices_bit(device) ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                               : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    CUresult result =
        count ? driver.cuMemSetAccess(mapping->base, mapping->length, changes, count) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        mapping->access = access;
    return result;
}

static CUresult map_pages(struct mapping *mapping)
{
    const struct device *device = mapping->pool->device;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device->index},
                                      .allocFlags.gpuDirectRDMACapable = device->can_rdma};
    if (mapping->pool->context &&
        device->can_share) /* as cuMemAlloc memory can be shared, and a pool's cannot */
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemGenericAllocationHandle pages;
    lock_take();
    bool placed = space_place(mapping);
    uint64_t access = mapping->pool->access;
    lock_drop();
    CUresult result =
        placed ? driver.cuMemCreate(&pages, mapping->length, &properties, 0) : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_SUCCESS)
        return result;
    mapping->allocation = pages;
    result = driver.cuMemMap(mapping->base, mapping->length, 0, pages, 0);
    if (result == CUDA_SUCCESS && (result = grant(mapping, access)) != CUDA_SUCCESS)
        driver.cuMemUnmap(mapping->base, mapping->length);
    if (result != CUDA_SUCCESS)
        driver.cuMemRelease(pages);
    return result;
}

/* The driver puts large allocations on page edges, but does not promise to. */
static CUresult allocate_plain(struct mapping *mapping)
{
    CUdeviceptr address = 0;
    CUresult result = driver.cuMemAlloc_v2(&address, mapping->length);
    if (result == CUDA_SUCCESS && address % DEVICE_PAGE) {
        CUdeviceptr unaligned = address;
        result = driver.cuMemAlloc_v2(&address, mapping->length + DEVICE_PAGE);
        driver.cuMemFree_v2(unaligned);
    }
    mapping->allocation = address;
    mapping->base = round_up(address, DEVICE_PAGE);
    return result;
}

static void give_back(struct mapping *mapping)
{
    struct context_scope scope;
    lock_take();
    struct context *context = mapping->owner ? mapping->owner : contexts_on(mapping->pool->device);
    lock_drop();
    bool entered = contexts_enter(context, &scope);
    if (mapping->owner && entered)
        driver.cuMemFree_v2(mapping->allocation);
    if (!mapping->owner) {
        driver.cuMemUnmap(mapping->base, mapping->length);
        driver.cuMemRelease(mapping->allocation);
    }
    if (entered)
        contexts_leave(&scope);
}

/* Locked. */
static void count_mapped(struct mapping *mapping, bool mapped)
{
    struct pool *pool = mapping->pool;
    uint64_t change = mapped ? mapping->length : -mapping->length;
    slot_arena(pool->device)->mapped += change;
    pool->mapped += change;
    if (pool->mapped > pool->most_mapped)
        pool->most_mapped = pool->mapped;
}

/* Locked. */
static struct slot *take_cell(struct mapping *mapping, struct slot *slot)
{
    while (mapping->cells[mapping->first_vacant])
        mapping->first_vacant++;
    slot->mapping = mapping;
    slot->home = slot_arena(mapping->pool->device);
    slot->room = mapping->cell_size;
    slot->start = mapping->base + mapping->first_vacant * mapping->cell_size;
    mapping->cells[mapping->first_vacant] = slot;
    if (++mapping->cells_used == mapping->cell_count && mapping->cell_count > 1)
        DL_DELETE2(open_slabs, mapping, prev_open, next_open);
    return slot;
}

static struct mapping *open_slab(const struct shape *shape)
{
    uint64_t room = slot_room_for(shape);
    struct mapping *slab = slot_is_cell(shape) ? open_slabs : NULL;
    while (slab && (slab->pool != shape->pool || slab->cell_size != room))
        slab = slab->next_open;
    return slab;
}

bool mappings_have_cell(const struct shape *shape)
{
    return open_slab(shape) != NULL;
}

/* Vacant cells are memory that the job cannot use, so large cells come few at a time. */
static uint64_t slab_length(uint64_t room)
{
    uint64_t cells = LEAST_CELLS * room > LARGEST_SLAB ? LARGEST_SLAB / room : LEAST_CELLS;
    return round_up(cells * room, DEVICE_PAGE);
}

/* A pool may later be opened to another device, which does nothing for cuMemAlloc memory. */
static bool is_mapped_by_us(const struct pool *pool)
{
    return mappings_can_guard(pool->device) ||
           (pool->handle && devices_count() > 1 && pool->device->can_map && space_reserve());
}

static CUresult create(const struct shape *shape, struct context *context, struct slot *slot)
{
    uint64_t room = slot_room_for(shape), length = slot_is_cell(shape) ? slab_length(room) : room;
    struct mapping *mapping = calloc(1, sizeof *mapping + length / room * sizeof *mapping->cells);
    if (!mapping)
        return CUDA_ERROR_NOT_SUPPORTED;
    *mapping = (struct mapping){.length = length,
                                .pool = shape->pool,
                                .cell_size = room,
                                .cell_count = (uint32_t)(length / room),
                                .mapped = true};
    mapping->owner = is_mapped_by_us(shape->pool) ? NULL : context;
    CUresult result = mapping->owner ? allocate_plain(mapping) : CUDA_SUCCESS;
    pthread_rwlock_rdlock(&remapping);
    if (!mapping->owner)
        result = map_pages(mapping);
    lock_take();
    bool entered = result == CUDA_SUCCESS && space_enter(mapping);
    if (entered) {
        DL_APPEND(all, mapping);
        if (mapping->cell_count > 1)
            DL_PREPEND2(open_slabs, mapping, prev_open, next_open);
        count_mapped(mapping, true);
        take_cell(mapping, slot);
    } else {
        space_leave(mapping);
    }
    lock_drop();
    pthread_rwlock_unlock(&remapping);
    if (entered)
        return CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        give_back(mapping);
    free(mapping);
    return result == CUDA_SUCCESS ? CUDA_ERROR_NOT_SUPPORTED : result;
}

CUresult mappings_new_slot(const struct shape *shape, struct context *context, struct slot **made)
{
    lock_take();
    struct slot *slot = metadata_alloc(sizeof *slot);
    struct mapping *slab = slot ? open_slab(shape) : NULL;
    if (slab)
        take_cell(slab, slot);
    lock_drop();
    CUresult result = slab ? CUDA_SUCCESS : slot ? create(shape, context, slot) : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_SUCCESS) {
        *made = slot;
        return CUDA_SUCCESS;
    }
    lock_take();
    metadata_free(slot, sizeof *slot);
    lock_drop();
    return result;
}

struct mapping *mappings_end_slot(struct slot *slot)
{
    struct mapping *mapping = slot->mapping;
    uint32_t cell = (uint32_t)((slot->start - mapping->base) / mapping->cell_size);
    records_drop(&slot->buffer);
    cache_forget(slot);
    space_forget(slot);
    metadata_free(slot, sizeof *slot);
    mapping->cells[cell] = NULL;
    if (cell < mapping->first_vacant)
        mapping->first_vacant = cell;
    if (mapping->cells_used-- == mapping->cell_count && mapping->cell_count > 1)
        DL_PREPEND2(open_slabs, mapping, prev_open, next_open);
    if (mapping->cells_used)
        return NULL;
    if (mapping->cell_count > 1)
        DL_DELETE2(open_slabs, mapping, prev_open, next_open);
    DL_DELETE(all, mapping);
    if (mapping->mapped)
        count_mapped(mapping, false);
    return mapping;
}

void mappings_destroy(struct mapping *list)
{
    for (struct mapping *mapping; (mapping = list); free(mapping)) {
        list = mapping->next;
        /* The driver may hand out its own memory again at once, and ours stays ours until it is unmapped. */
        if (mapping->mapped && !mapping->owner) {
            pthread_rwlock_rdlock(&remapping);
            give_back(mapping);
            pthread_rwlock_unlock(&remapping);
        }
        lock_take();
        space_leave(mapping);
        lock_drop();
        if (mapping->owner)
            give_back(mapping);
    }
}

void mappings_unmap(struct mapping *mapping)
{
    pthread_rwlock_rdlock(&remapping);
    give_back(mapping);
    lock_take();
    mapping->mapped = false;
    count_mapped(mapping, false);
    lock_drop();
    pthread_rwlock_unlock(&remapping);
}

void mappings_set_access(struct pool *pool, uint64_t access)
{
    pthread_rwlock_wrlock(&remapping);
    lock_take();
    pool->access = access;
    for (struct mapping *mapping = all; mapping; mapping = mapping->next) {
        if (mapping->pool != pool || !mapping->mapped)
            continue;
        if (mapping->owner ? !pool->context : grant(mapping, access) != CUDA_SUCCESS)
            journal_note("Some buffers could not be opened to another GPU; if the job fails on that, use "
                         "--mode record.");
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++)
            if (mapping->cells[cell] && mapping->cells[cell]->state == SLOT_LIVE) {
                mapping->cells[cell]->buffer.record.access = access;
                records_update(&mapping->cells[cell]->buffer);
            }
    }
    lock_drop();
    pthread_rwlock_unlock(&remapping);
}
