#include "tests/checked/heap_checker.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "interpose/heap/arena.h"
#include "interpose/heap/flips.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"

static _Thread_local char problem[256];

/* What one device's part should hold. */
struct tally {
    struct slot_counters bytes;
    uint64_t mapped, vacant_private;
    size_t slots[SLOT_STATES];
};

struct census {
    struct tally devices[JOURNAL_MOST_DEVICES];
    size_t slots[SLOT_STATES];
    size_t open_slabs, bin_members, bin_entries, private_slots, vacant_slots;
    uint64_t unmapped_span;
    uint8_t shape_guards[SHAPE_COUNTS];
};

static void expect(bool holds, const char *what, const struct slot *slot) REQUIRES(main_lock)
{
    if (holds || *problem)
        return;
    if (slot)
        snprintf(problem, sizeof problem, "the %s slot at %#" PRIx64 ": expected %s",
                 slot_state_name(slot->state), slot->start, what);
    else
        snprintf(problem, sizeof problem, "expected %s", what);
}

#define EXPECT(condition) expect(condition, #condition, NULL)
#define EXPECT_OF(slot, condition) expect(condition, #condition, slot)

static bool is_quarantined(const struct slot *slot) REQUIRES(main_lock)
{
    return slot->state == SLOT_UNMAP_PENDING || slot->state == SLOT_UNMAPPED || slot->state == SLOT_POISONED;
}

static void check_buffer(struct heap *heap, const struct slot *slot) REQUIRES(main_lock)
{
    const struct journal_buffer *record = &slot->buffer.record,
                                *written = journal_record(SECTION_BUFFERS, slot->buffer.id_in_table);
    const struct geometry *geometry = &slot->geometry;
    uint64_t end = record->address + record->size;
    bool live = slot->state == SLOT_LIVE;
    EXPECT_OF(slot, live == !record->died);
    EXPECT_OF(slot, geometry->pool == slot->mapping->pool);
    /* Only a private pool widens a buffer, and its slots lose their paint when they leave. */
    EXPECT_OF(slot, geometry->size == record->size ||
                        (geometry->size < record->size &&
                         (slot->member || !slot->paint.present || slot->state == SLOT_POISONED)));
    EXPECT_OF(slot, record->address % geometry->alignment == 0 || geometry->size < record->size);
    EXPECT_OF(slot, record->address - slot->start >= geometry->padding);
    EXPECT_OF(slot, end + geometry->padding <= slot->start + slot->capacity);
    EXPECT_OF(slot, space_slot_at(&heap->space, record->address) == slot);
    EXPECT_OF(slot, !geometry->guarded || (slot->mapping->cell_count == 1 && !slot->mapping->owner));
    if (geometry->guarded && flips_guard_of(slot) == GUARD_AFTER)
        EXPECT_OF(slot, slot->start + slot->capacity - end - geometry->padding < geometry->alignment);
    if (written)
        EXPECT_OF(slot, (live || is_quarantined(slot)) && written->id == record->id);
    if (is_quarantined(slot))
        EXPECT_OF(slot, record->quarantine && geometry->guarded == (slot->state != SLOT_POISONED));
    if (live || slot->state == SLOT_DEFERRED)
        EXPECT_OF(slot, slot->site->references > 0);
    /* Only a poisoned slot has paint where a buffer of its geometry would be. */
    for (uint32_t i = 0; slot->paint.present && i < slot->paint.zone_count; i++) {
        struct zone zone = slot->paint.zones[i];
        bool in_buffer = zone.address < end && zone.address + zone.length > record->address;
        EXPECT_OF(slot,
                  zone.address >= slot->start && zone.address + zone.length <= slot->start + slot->capacity);
        EXPECT_OF(slot, in_buffer == (slot->state == SLOT_POISONED));
    }
}

static void check_spare(const struct slot *slot) REQUIRES(main_lock)
{
    uint64_t address = slot->start + geometry_offset(&slot->geometry, slot->capacity, flips_guard_of(slot));
    const struct zone *zones = slot->paint.zones;
    EXPECT_OF(slot, slot->state == SLOT_CACHED && slot->capacity == geometry_capacity(&slot->geometry));
    EXPECT_OF(slot, !slot->paint.zone_count || (zones[0].address + zones[0].length == address &&
                                                zones[1].address == address + slot->geometry.size));
}

static void check_member(struct census *census, const struct slot *slot) REQUIRES(main_lock)
{
    const struct journal_buffer *extent = &slot->buffer.record, *newest = &slot->member->newest.record;
    EXPECT_OF(slot, slot->state == SLOT_LIVE && slot->member->slot == slot && !slot->buffer.id_in_table);
    EXPECT_OF(slot, journal_buffer_reaches(extent, newest->address) &&
                        journal_buffer_reaches(extent, newest->address + newest->size));
    EXPECT_OF(slot, slot->paint.buffer == newest->id);
    census->private_slots++;
    census->vacant_slots += newest->died != 0;
    census->devices[slot->device_heap->device->index].vacant_private += newest->died ? slot->capacity : 0;
}

static void count_slot(struct census *census, const struct slot *slot) REQUIRES(main_lock)
{
    struct tally *tally = &census->devices[slot->device_heap->device->index];
    uint64_t whole_pages = slot->geometry.guarded ? geometry_capacity(&slot->geometry) : 0,
             rounding = geometry_rounding(&slot->geometry);
    census->slots[slot->state]++;
    tally->slots[slot->state]++;
    census->bin_members += !!slot->equal + !!slot->alike;
    census->bin_entries += slot->state == SLOT_CACHED ? !!slot->equal + !!slot->alike : 0;
    if (slot->state == SLOT_UNMAPPED) {
        census->unmapped_span += slot->mapping->span_end - slot->mapping->span_start;
    } else if (slot->state == SLOT_LIVE) {
        if (slot->shape_guards)
            census->shape_guards[slot->shape_guards - slot->device_heap->heap->shape_guards]++;
        tally->bytes.live += slot->capacity;
        tally->bytes.rounding += rounding;
        tally->bytes.live_rounding += rounding;
        tally->bytes.unused += slot->geometry.guarded ? slot->capacity - whole_pages : 0;
    } else if (slot->state != SLOT_RESERVED) {
        tally->bytes.idle += slot->capacity;
        tally->bytes.idle_tiny +=
            slot->geometry.guarded && slot->capacity <= LARGEST_TINY ? slot->capacity : 0;
        tally->bytes.rounding += rounding;
        tally->bytes.poisoned += slot->state == SLOT_POISONED ? slot->capacity : 0;
    }
}

static void check_arena(const struct mapping *mapping) REQUIRES(main_lock)
{
    struct tensor_arena *arena = mapping->arena;
    uint64_t taken = 0, mapped = 0, end = mapping->base, in_chunks = 0;
    for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
        const struct slot *slot = mapping->cells[cell];
        EXPECT_OF(slot, slot->start >= end && (slot->state == SLOT_RESERVED || slot->geometry.in_arena));
        end = slot->start + slot->capacity;
        taken += slot->capacity;
        for (const struct arena_chunk *chunk = arena_chunk_at(arena, slot->start);
             chunk <= arena_chunk_at(arena, end - 1); chunk++, in_chunks++)
            EXPECT_OF(slot, chunk->slots > 0 && (chunk->mapped || slot->state == SLOT_RESERVED));
    }
    for (size_t i = 0; i < arena->chunk_count; i++) {
        mapped += arena->chunks[i].mapped ? ARENA_CHUNK : 0;
        in_chunks -= arena->chunks[i].slots;
    }
    EXPECT(taken == arena->taken && mapped == arena->mapped && in_chunks == 0);
}

static uint64_t mapped_in(const struct mapping *mapping) REQUIRES(main_lock)
{
    return mapping->arena ? mapping->arena->mapped : mapping->mapped ? mapping->length : 0;
}

static void check_mapping(struct heap *heap, struct census *census, const struct mapping *mapping)
    REQUIRES(main_lock)
{
    uint32_t used = 0;
    for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
        const struct slot *slot = mapping->cells[cell];
        EXPECT(slot || cell >= mapping->first_vacant);
        if (!slot)
            continue;
        used++;
        EXPECT_OF(slot, slot->state != SLOT_GONE && slot->mapping == mapping);
        EXPECT_OF(slot, mapping->arena || slot->start == mapping->base + cell * mapping->cell_size);
        EXPECT_OF(slot, slot->device_heap == heap_on(heap, mapping->pool->device));
        if (slot->state != SLOT_UNMAP_PENDING ||
            !slot->paint.busy) /* or else it is being unmapped just now */
            EXPECT_OF(slot, mapping->mapped == (slot->state != SLOT_UNMAPPED));
        if (slot->state == SLOT_RESERVED) /* only a new slot stays so while the lock is free */
            EXPECT_OF(slot, !slot_had_buffer(slot));
        else if (slot_had_buffer(slot))
            check_buffer(heap, slot);
        else
            check_spare(slot);
        if (slot->member)
            check_member(census, slot);
        count_slot(census, slot);
    }
    if (mapping->arena)
        check_arena(mapping);
    else
        EXPECT(used > 0 && used == mapping->cells_used);
    census->open_slabs += used < mapping->cell_count;
    census->devices[mapping->pool->device->index].mapped += mapped_in(mapping);
}

static size_t length_of(const struct slot *list, enum slot_state state) REQUIRES(main_lock)
{
    size_t length = 0;
    for (const struct slot *slot = list; slot; slot = slot->next, length++) {
        if (slot->state != state)
            expect(false, "it not to be in another state's list", slot);
        EXPECT_OF(slot, (slot->next ? slot->next : list)->prev == slot);
    }
    return length;
}

static void check_device(const struct device_heap *device_heap, const struct tally *tally) REQUIRES(main_lock)
{
    size_t queued = 0;
    for (const struct paint *paint = device_heap->scan_queue.first; paint; paint = paint->next, queued++) {
        const struct slot *slot = (const void *)((const char *)paint - offsetof(struct slot, paint));
        EXPECT_OF(slot, slot->state == SLOT_LIVE || slot->state == SLOT_POISONED);
    }
    EXPECT(queued == tally->slots[SLOT_LIVE] + tally->slots[SLOT_POISONED]);
    EXPECT(length_of(device_heap->deferred, SLOT_DEFERRED) == tally->slots[SLOT_DEFERRED]);
    EXPECT(length_of(device_heap->cached, SLOT_CACHED) == tally->slots[SLOT_CACHED]);
    EXPECT(length_of(device_heap->poisoned, SLOT_POISONED) == tally->slots[SLOT_POISONED]);
    EXPECT(device_heap->mapped == tally->mapped);
    EXPECT(device_heap->vacant_private == tally->vacant_private);
    EXPECT(device_heap->bytes.live == tally->bytes.live);
    EXPECT(device_heap->bytes.idle == tally->bytes.idle);
    EXPECT(device_heap->bytes.idle_tiny == tally->bytes.idle_tiny);
    EXPECT(device_heap->bytes.poisoned == tally->bytes.poisoned);
    EXPECT(device_heap->bytes.rounding == tally->bytes.rounding);
    EXPECT(device_heap->bytes.live_rounding == tally->bytes.live_rounding);
    EXPECT(device_heap->bytes.unused == tally->bytes.unused);
}

static void check_dirty_lists(const struct heap *heap, const struct census *census) REQUIRES(main_lock)
{
    size_t dirty = 0;
    for (uint32_t id = 0; id <= streams_count(); id++) {
        const struct dirty_list *list = &heap->dirty[id];
        uint64_t bytes = 0;
        for (const struct slot *slot = list->slots; slot; slot = slot->next) {
            EXPECT_OF(slot, slot->scan_stream == id);
            bytes += slot->capacity;
        }
        EXPECT(length_of(list->slots, SLOT_DIRTY) == list->count && bytes == list->bytes);
        dirty += list->count;
    }
    EXPECT(dirty == census->slots[SLOT_DIRTY]);
}

static void check_bins(const struct heap *heap, const struct census *census) REQUIRES(main_lock)
{
    size_t members = 0, entries = 0;
    for (const struct bin *bin = heap->bins; bin; bin = bin->hh.next) {
        bool by_geometry = bin->key.alignment != 0;
        members += bin->members;
        for (const struct slot *slot = bin->slots; slot;
             slot = by_geometry ? slot->next_equal : slot->next_alike) {
            EXPECT_OF(slot, slot->state == SLOT_CACHED && bin == (by_geometry ? slot->equal : slot->alike));
            EXPECT_OF(slot, !by_geometry || geometry_equal(&slot->geometry, &bin->key));
            entries++;
        }
    }
    EXPECT(members == census->bin_members && entries == census->bin_entries);
}

static void check_pool(const struct heap *heap, const struct pool *pool) REQUIRES(main_lock)
{
    uint64_t used = 0, live = 0, freed = 0, mapped = 0;
    for (const struct mapping *mapping = heap->mappings; mapping; mapping = mapping->next) {
        if (mapping->pool != pool)
            continue;
        mapped += mapped_in(mapping);
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
            const struct slot *slot = mapping->cells[cell];
            if (slot && slot->state == SLOT_LIVE) {
                used += slot->geometry.size;
                live += slot->capacity;
            } else if (slot && slot->state != SLOT_RESERVED && slot->state != SLOT_UNMAPPED) {
                freed += slot->geometry.size;
            }
        }
    }
    EXPECT(pool->used == used && pool->live == live && pool->freed == freed && pool->mapped == mapped);
}

static void check_private_pools(const struct heap *heap, const struct census *census) REQUIRES(main_lock)
{
    size_t slots = 0, vacant = 0;
    for (const struct private_pool *pool = heap->private_pools; pool; pool = pool->hh.next) {
        EXPECT(pool->slots > 0);
        slots += pool->slots;
        for (const struct private_slot *member = pool->vacant; member; member = member->next, vacant++)
            EXPECT_OF(member->slot, member->pool == pool && member->newest.record.died);
    }
    EXPECT(slots == census->private_slots && vacant == census->vacant_slots);
}

static void check_heap(struct heap *heap) REQUIRES(main_lock)
{
    struct census census = {0};
    size_t open_slabs = 0;
    for (const struct mapping *mapping = heap->mappings; mapping; mapping = mapping->next)
        check_mapping(heap, &census, mapping);
    for (const struct mapping *slab = heap->open_slabs; slab; slab = slab->next_open, open_slabs++)
        EXPECT(slab->cells_used < slab->cell_count);
    EXPECT(open_slabs == census.open_slabs);
    for (const struct mapping *mapping = heap->space.by_address; mapping; mapping = mapping->next_in_space)
        EXPECT(!mapping->next_in_space || mapping->span_end <= mapping->next_in_space->span_start);
    for (int index = 0; index < devices_count(); index++) {
        check_device(&heap->devices[index], &census.devices[index]);
        check_pool(heap, &heap->devices[index].tensors);
    }
    EXPECT(length_of(heap->unmap_pending, SLOT_UNMAP_PENDING) == census.slots[SLOT_UNMAP_PENDING]);
    EXPECT(heap->unmap_pending_count == census.slots[SLOT_UNMAP_PENDING]);
    EXPECT(length_of(heap->unmapped, SLOT_UNMAPPED) == census.slots[SLOT_UNMAPPED]);
    EXPECT(heap->unmapped_count == census.slots[SLOT_UNMAPPED] &&
           heap->unmapped_span == census.unmapped_span);
    EXPECT(memcmp(census.shape_guards, heap->shape_guards, sizeof census.shape_guards) == 0);
    check_dirty_lists(heap, &census);
    check_bins(heap, &census);
    check_private_pools(heap, &census);
    for (const struct pool *pool = heap->pools; pool; pool = pool->next)
        check_pool(heap, pool);
}

const char *heap_checker_run(struct heap *heap)
{
    *problem = '\0';
    lock_take(&main_lock);
    check_heap(heap);
    lock_drop(&main_lock);
    return *problem ? problem : NULL;
}
