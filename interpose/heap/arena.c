#include "interpose/heap/arena.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/pages.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/order.h"

enum {
    SMALLEST_BUFFER = 1 << 20
};

/* Its addresses are twice the device's memory, so that gaps can be passed over. */
static uint64_t length_for(const struct device *device)
{
    return round_up(2 * device->memory, ARENA_CHUNK);
}

/* Other pools' memory is not split natively, or not in a way that leaves gaps. */
bool arena_suits(const struct heap *heap, const struct heap_request *request)
{
    return request->pool->kind == POOL_TENSORS && request->stream && !request->is_private &&
           request->size >= SMALLEST_BUFFER && request->alignment <= ARENA_ALIGNMENT &&
           space_for_unmapped(&heap->space) >= length_for(request->pool->device);
}

static struct tensor_arena *create(struct device_heap *device_heap) REQUIRES(main_lock)
{
    struct heap *heap = device_heap->heap;
    uint64_t length = length_for(device_heap->device);
    struct tensor_arena *arena = calloc(1, sizeof *arena + length / ARENA_CHUNK * sizeof *arena->chunks);
    struct mapping *mapping = calloc(1, sizeof *mapping + length / SMALLEST_BUFFER * sizeof *mapping->cells);
    if (arena && mapping) {
        *mapping = (struct mapping){.length = length,
                                    .pool = &device_heap->tensors,
                                    .mapped = true,
                                    .access = device_heap->tensors.access,
                                    .arena = arena};
        if (space_place(&heap->space, mapping) && space_enter(&heap->space, mapping)) {
            DL_APPEND(heap->mappings, mapping);
            arena->mapping = mapping;
            return device_heap->arena = arena;
        }
        space_leave(&heap->space, mapping);
    }
    free(arena);
    free(mapping);
    return NULL;
}

struct arena_chunk *arena_chunk_at(struct tensor_arena *arena, uint64_t address)
{
    return &arena->chunks[(address - arena->mapping->base) / ARENA_CHUNK];
}

#define EACH_CHUNK(chunk, arena, start, length)                    \
    for (struct arena_chunk *chunk = arena_chunk_at(arena, start); \
         chunk <= arena_chunk_at(arena, (start) + (length)-1); chunk++)

static uint64_t address_of(const struct tensor_arena *arena, const struct arena_chunk *chunk)
    REQUIRES(main_lock)
{
    return arena->mapping->base + (uint64_t)(chunk - arena->chunks) * ARENA_CHUNK;
}

uint64_t arena_gaps(const struct tensor_arena *arena)
{
    return arena ? less(arena->mapped, arena->taken) : 0;
}

/* The lowest such address from `start` on whose chunks have no other stream's work in their gaps. */
static uint64_t past_other_streams(struct tensor_arena *arena, uint64_t start, uint64_t length, uint64_t end,
                                   const struct stream *stream) REQUIRES(main_lock)
{
    for (struct arena_chunk *chunk = arena_chunk_at(arena, start);
         start + length <= end && address_of(arena, chunk) < start + length; chunk++)
        if (!order_before(chunk->used, stream))
            start = address_of(arena, chunk) + ARENA_CHUNK;
    return start;
}

/* The first fit from `start` on, in gaps and in cached slots that the stream may use; 0 if there is none. */
static uint64_t first_fit(struct tensor_arena *arena, uint64_t start, uint64_t length,
                          const struct stream *stream, bool keeps_spares) REQUIRES(main_lock)
{
    const struct mapping *mapping = arena->mapping;
    for (uint32_t cell = space_cell_from(mapping, start); cell <= mapping->cell_count; cell++) {
        const struct slot *slot = cell < mapping->cell_count ? mapping->cells[cell] : NULL;
        if (slot && slot->state == SLOT_CACHED && slot_is_usable(slot, stream, false) &&
            (!keeps_spares || slot_had_buffer(slot) || slot_is_stale(slot, stream)))
            continue;
        uint64_t end = slot ? slot->start : mapping->base + mapping->length;
        start = past_other_streams(arena, start, length, end, stream);
        if (start + length <= end)
            return start;
        start = slot ? slot->start + slot->capacity : end;
    }
    return 0;
}

static bool is_mapped(struct tensor_arena *arena, uint64_t start, uint64_t length) REQUIRES(main_lock)
{
    EACH_CHUNK (chunk, arena, start, length)
        if (!chunk->mapped)
            return false;
    return true;
}

/* Fresh spares are passed over, unless that would take more memory. */
static uint64_t find_place(struct tensor_arena *arena, uint64_t length, const struct stream *stream)
    REQUIRES(main_lock)
{
    uint64_t start = first_fit(arena, arena->mapping->base, length, stream, true);
    return start && is_mapped(arena, start, length)
               ? start
               : first_fit(arena, arena->mapping->base, length, stream, false);
}

bool arena_has_room(struct device_heap *device_heap, const struct geometry *geometry, struct stream *stream)
{
    uint64_t length = geometry_capacity(geometry),
             start = device_heap->arena ? find_place(device_heap->arena, length, stream) : 0;
    return start && is_mapped(device_heap->arena, start, length);
}

/* Part of a cached slot becomes a gap, whose chunks take over its unfinished work. That cannot be if they
 * already wait for another stream. */
static bool dissolve(struct tensor_arena *arena, struct slot *cached, struct fence now) REQUIRES(main_lock)
{
    if (!slot_is_quiet(cached)) {
        EACH_CHUNK (chunk, arena, cached->start, cached->capacity)
            if (!order_before(chunk->used, now.stream))
                return false;
        EACH_CHUNK (chunk, arena, cached->start, cached->capacity)
            chunk->used = now;
    }
    mappings_destroy_slot(cached, NULL);
    return true;
}

static struct slot *add_slot(struct device_heap *device_heap, uint64_t start, uint64_t length,
                             struct stream *stream) REQUIRES(main_lock)
{
    struct tensor_arena *arena = device_heap->arena;
    struct mapping *mapping = arena->mapping;
    struct fence now = order_advance(stream);
    uint32_t cell = space_cell_from(mapping, start);
    while (cell < mapping->cell_count && mapping->cells[cell]->start < start + length)
        if (!dissolve(arena, mapping->cells[cell], now))
            return NULL;
    struct slot *slot = metadata_alloc(sizeof *slot);
    if (!slot)
        return NULL;
    *slot = (struct slot){.start = start,
                          .capacity = length,
                          .paint.device = device_heap->device,
                          .mapping = mapping,
                          .device_heap = device_heap,
                          .freed = now};
    memmove(mapping->cells + cell + 1, mapping->cells + cell,
            (mapping->cell_count++ - cell) * sizeof *mapping->cells);
    mapping->cells[cell] = slot;
    EACH_CHUNK (chunk, arena, start, length)
        chunk->slots++;
    arena->taken += length;
    arena->chunk_count =
        at_least(arena->chunk_count, (size_t)(arena_chunk_at(arena, start + length - 1) - arena->chunks) + 1);
    return slot;
}

void arena_remove(const struct slot *slot, uint32_t cell)
{
    struct mapping *mapping = slot->mapping;
    uint64_t now = time_steady_coarse();
    memmove(mapping->cells + cell, mapping->cells + cell + 1,
            (--mapping->cell_count - cell) * sizeof *mapping->cells);
    EACH_CHUNK (chunk, mapping->arena, slot->start, slot->capacity) {
        chunk->slots--;
        chunk->idle_since = slot->idle_since ? at_least(chunk->idle_since, slot->idle_since) : now;
    }
    mapping->arena->taken -= slot->capacity;
}

static void count_chunk(struct device_heap *device_heap, struct arena_chunk *chunk, bool mapped)
    REQUIRES(main_lock)
{
    uint64_t change = mapped ? ARENA_CHUNK : -(uint64_t)ARENA_CHUNK;
    chunk->mapped = mapped;
    device_heap->arena->mapped += change;
    pages_count(device_heap->heap, &device_heap->tensors, change);
}

static CUresult map_chunks(const struct slot *slot) EXCLUDES(main_lock)
{
    struct tensor_arena *arena = slot->mapping->arena;
    CUresult result = CUDA_SUCCESS;
    lock_take(&arena_lock);
    lock_take_shared(&access_lock);
    lock_take(&main_lock);
    EACH_CHUNK (chunk, arena, slot->start, slot->capacity) {
        uint64_t address = address_of(arena, chunk), handle;
        if (chunk->mapped)
            continue;
        lock_drop(&main_lock);
        result = pages_map(slot->mapping, address, ARENA_CHUNK, &handle);
        lock_take(&main_lock);
        if (result != CUDA_SUCCESS)
            break;
        chunk->handle = handle;
        count_chunk(slot->device_heap, chunk, true);
    }
    lock_drop(&main_lock);
    lock_drop_shared(&access_lock);
    lock_drop(&arena_lock);
    return result;
}

CUresult arena_new_slot(struct device_heap *device_heap, const struct geometry *geometry,
                        struct stream *stream, struct slot **slot)
{
    lock_take(&main_lock);
    struct tensor_arena *arena = device_heap->arena ? device_heap->arena : create(device_heap);
    uint64_t length = geometry_capacity(geometry), start = arena ? find_place(arena, length, stream) : 0;
    struct slot *made = start ? add_slot(device_heap, start, length, stream) : NULL;
    bool mapped = made && is_mapped(arena, start, length);
    lock_drop(&main_lock);
    CUresult result = !made ? CUDA_ERROR_NOT_SUPPORTED : mapped ? CUDA_SUCCESS : map_chunks(made);
    if (result == CUDA_SUCCESS) {
        *slot = made;
    } else if (made) {
        lock_take(&main_lock);
        mappings_destroy_slot(made, NULL);
        lock_drop(&main_lock);
    }
    return result;
}

struct slot *arena_slot_after(const struct slot *slot, struct stream *stream)
{
    struct tensor_arena *arena = slot->mapping->arena;
    uint64_t start = first_fit(arena, slot->start + slot->capacity, slot->capacity, stream, true);
    return start && is_mapped(arena, start, slot->capacity)
               ? add_slot(slot->device_heap, start, slot->capacity, stream)
               : NULL;
}

/* The highest go first, since slots are placed low. */
bool arena_trim(struct device_heap *device_heap, uint64_t most, uint64_t idle_before)
{
    bool any = false;
    lock_take(&arena_lock);
    lock_take_shared(&access_lock);
    lock_take(&main_lock);
    struct tensor_arena *arena = device_heap->arena;
    for (size_t index = arena_gaps(arena) ? arena->chunk_count : 0; index--;) {
        struct arena_chunk *chunk = &arena->chunks[index];
        if (!chunk->mapped || chunk->slots ||
            (device_heap->mapped <= most && chunk->idle_since >= idle_before) || !order_passed(chunk->used))
            continue;
        uint64_t address = address_of(arena, chunk), handle = chunk->handle;
        count_chunk(device_heap, chunk, false);
        lock_drop(&main_lock);
        pages_unmap(arena->mapping, address, ARENA_CHUNK, handle);
        lock_take(&main_lock);
        any = true;
    }
    lock_drop(&main_lock);
    lock_drop_shared(&access_lock);
    lock_drop(&arena_lock);
    return any;
}

uint64_t arena_last_use(const struct tensor_arena *arena, const struct stream *stream)
{
    uint64_t last = 0;
    for (size_t i = 0; arena && i < arena->chunk_count; i++)
        if (arena->chunks[i].mapped && arena->chunks[i].used.stream == stream)
            last = at_least(last, arena->chunks[i].used.tick);
    return last;
}
