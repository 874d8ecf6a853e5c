#include "interpose/heap/mappings.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/arena.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/pages.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"

enum {
    LEAST_CELLS = 8,
    LARGEST_SLAB = 32 << 20
};

static CUresult map_pages(struct mapping *mapping) REQUIRES_SHARED(access_lock) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    mapping->access = mapping->pool->access;
    lock_drop(&main_lock);
    return pages_map(mapping, mapping->base, mapping->length, &mapping->allocation);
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

/* If the context is closing, the memory goes with it. */
static void free_plain(const struct mapping *mapping) BLOCKS
{
    struct context_scope scope;
    if (!contexts_enter(mapping->owner, &scope))
        return;
    driver.cuMemFree_v2(mapping->allocation);
    contexts_leave(&scope);
}

static void unmap_pages(const struct mapping *mapping) REQUIRES_SHARED(access_lock) EXCLUDES(main_lock)
{
    pages_unmap(mapping, mapping->base, mapping->length, mapping->allocation);
}

static void count_mapped(struct heap *heap, struct mapping *mapping, bool mapped) REQUIRES(main_lock)
{
    pages_count(heap, mapping->pool, mapped ? mapping->length : -mapping->length);
}

static void take_cell(struct heap *heap, struct mapping *mapping, struct slot *slot) REQUIRES(main_lock)
{
    while (mapping->cells[mapping->first_vacant])
        mapping->first_vacant++;
    slot->mapping = mapping;
    slot->device_heap = heap_on(heap, mapping->pool->device);
    slot->paint.device = mapping->pool->device;
    slot->capacity = mapping->cell_size;
    slot->start = mapping->base + mapping->first_vacant * mapping->cell_size;
    mapping->cells[mapping->first_vacant] = slot;
    if (++mapping->cells_used == mapping->cell_count && mapping->cell_count > 1)
        DL_DELETE2(heap->open_slabs, mapping, prev_open, next_open);
}

static struct mapping *open_slab(struct heap *heap, const struct geometry *geometry) REQUIRES(main_lock)
{
    uint64_t capacity = geometry_capacity(geometry);
    struct mapping *slab = geometry_is_cell(geometry) ? heap->open_slabs : NULL;
    while (slab && (slab->pool != geometry->pool || slab->cell_size != capacity))
        slab = slab->next_open;
    return slab;
}

bool mappings_have_cell(struct heap *heap, const struct geometry *geometry)
{
    return open_slab(heap, geometry) != NULL;
}

/* Vacant cells are memory that the job cannot use, so large cells come few at a time. */
static uint64_t slab_length(uint64_t capacity)
{
    uint64_t cells = LEAST_CELLS * capacity > LARGEST_SLAB ? LARGEST_SLAB / capacity : LEAST_CELLS;
    return round_up(cells * capacity, DEVICE_PAGE);
}

/* Without guard pages we use cuMemAlloc memory, except for a pool that may later be opened to another device:
 * that access reaches only memory that we map. */
static bool is_mapped_by_us(struct heap *heap, const struct pool *pool)
{
    return heap_can_guard(heap, pool->device) || (pool->kind == POOL_STREAM_ORDERED && devices_count() > 1 &&
                                                  pool->device->can_map && space_reserve(&heap->space));
}

static CUresult create(struct heap *heap, const struct geometry *geometry, struct context *context,
                       struct slot *slot) EXCLUDES(main_lock)
{
    uint64_t capacity = geometry_capacity(geometry),
             length = geometry_is_cell(geometry) ? slab_length(capacity) : capacity;
    struct mapping *mapping = calloc(1, sizeof *mapping + length / capacity * sizeof *mapping->cells);
    if (!mapping)
        return CUDA_ERROR_NOT_SUPPORTED;
    *mapping = (struct mapping){.length = length,
                                .pool = geometry->pool,
                                .cell_size = capacity,
                                .cell_count = (uint32_t)(length / capacity),
                                .mapped = true};
    mapping->owner = is_mapped_by_us(heap, geometry->pool) ? NULL : context->owner;
    CUresult result = mapping->owner ? allocate_plain(mapping) : CUDA_SUCCESS;
    lock_take_shared(&access_lock);
    lock_take(&main_lock);
    bool placed = mapping->owner || space_place(&heap->space, mapping);
    lock_drop(&main_lock);
    if (!mapping->owner)
        result = placed ? map_pages(mapping) : CUDA_ERROR_NOT_SUPPORTED;
    lock_take(&main_lock);
    bool entered = result == CUDA_SUCCESS && space_enter(&heap->space, mapping);
    if (entered) {
        DL_APPEND(heap->mappings, mapping);
        if (mapping->cell_count > 1)
            DL_PREPEND2(heap->open_slabs, mapping, prev_open, next_open);
        count_mapped(heap, mapping, true);
        take_cell(heap, mapping, slot);
    } else {
        space_leave(&heap->space, mapping);
    }
    lock_drop(&main_lock);
    if (!entered && result == CUDA_SUCCESS && !mapping->owner)
        unmap_pages(mapping);
    lock_drop_shared(&access_lock);
    if (entered)
        return CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && mapping->owner)
        free_plain(mapping);
    free(mapping);
    return result == CUDA_SUCCESS ? CUDA_ERROR_NOT_SUPPORTED : result;
}

struct slot *mappings_take_cell(struct heap *heap, const struct geometry *geometry)
{
    struct mapping *slab = open_slab(heap, geometry);
    struct slot *slot = slab ? metadata_alloc(sizeof *slot) : NULL;
    if (slot)
        take_cell(heap, slab, slot);
    return slot;
}

CUresult mappings_new_slot(struct heap *heap, const struct geometry *geometry, struct context *context,
                           struct slot **made)
{
    lock_take(&main_lock);
    struct slot *cell = mappings_take_cell(heap, geometry),
                *slot = cell ? cell : metadata_alloc(sizeof *slot);
    lock_drop(&main_lock);
    CUresult result = cell   ? CUDA_SUCCESS
                      : slot ? create(heap, geometry, context, slot)
                             : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_SUCCESS) {
        *made = slot;
        return CUDA_SUCCESS;
    }
    lock_take(&main_lock);
    metadata_free(slot, sizeof *slot);
    lock_drop(&main_lock);
    return result;
}

void mappings_destroy_slot(struct slot *slot, struct mapping **emptied)
{
    struct heap *heap = slot->device_heap->heap;
    struct mapping *mapping = slot->mapping;
    ASSERT(!slot->paint.busy);
    slot_move(slot, SLOT_GONE);
    records_drop(&slot->buffer);
    cache_forget(slot);
    heap->space.slots_ended++;
    uint32_t cell = space_cell_from(mapping, slot->start);
    ASSERT(mapping->cells[cell] == slot);
    if (mapping->arena)
        arena_remove(slot, cell);
    metadata_free(slot, sizeof *slot);
    if (mapping->arena)
        return;
    mapping->cells[cell] = NULL;
    if (cell < mapping->first_vacant)
        mapping->first_vacant = cell;
    if (mapping->cells_used-- == mapping->cell_count && mapping->cell_count > 1)
        DL_PREPEND2(heap->open_slabs, mapping, prev_open, next_open);
    if (mapping->cells_used)
        return;
    if (mapping->cell_count > 1)
        DL_DELETE2(heap->open_slabs, mapping, prev_open, next_open);
    DL_DELETE(heap->mappings, mapping);
    if (mapping->mapped)
        count_mapped(heap, mapping, false);
    LL_PREPEND(*emptied, mapping);
}

void mappings_destroy(struct heap *heap, struct mapping *emptied)
{
    for (struct mapping *mapping; (mapping = emptied); free(mapping)) {
        emptied = mapping->next;
        /* The addresses of a mapping of ours must not be placed again before it is unmapped. Those of
         * cuMemAlloc memory must leave the directory first, since the driver may hand them out again at once.
         */
        if (mapping->mapped && !mapping->owner) {
            lock_take_shared(&access_lock);
            unmap_pages(mapping);
            lock_drop_shared(&access_lock);
        }
        lock_take(&main_lock);
        space_leave(&heap->space, mapping);
        lock_drop(&main_lock);
        if (mapping->owner)
            free_plain(mapping);
    }
}

void mappings_unmap(struct heap *heap, struct mapping *mapping)
{
    ASSERT(mapping->mapped && !mapping->owner && mapping->cell_count == 1);
    lock_take_shared(&access_lock);
    unmap_pages(mapping);
    lock_take(&main_lock);
    mapping->mapped = false;
    count_mapped(heap, mapping, false);
    lock_drop(&main_lock);
    lock_drop_shared(&access_lock);
}

void mappings_remap(struct slot *slot)
{
    struct mapping *mapping = slot->mapping;
    ASSERT(!mapping->mapped);
    lock_take_shared(&access_lock);
    bool mapped = map_pages(mapping) == CUDA_SUCCESS;
    lock_take(&main_lock);
    if (mapped) {
        mapping->mapped = true;
        count_mapped(slot->device_heap->heap, mapping, true);
        records_drop(&slot->buffer);
        slot->paint.present = false;
        slot_move(slot, SLOT_CACHED);
    }
    lock_drop(&main_lock);
    lock_drop_shared(&access_lock);
}
