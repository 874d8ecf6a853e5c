#include "interpose/frontends/pytorch/segments.h"

#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/numbers.h"

/* PyTorch's memory viewer keeps addresses in doubles, which are exact up to the second of these. */
#define FIRST_ADDRESS (UINT64_C(1) << 48)
#define LAST_ADDRESS (UINT64_C(1) << 53)

static void *tree GUARDED_BY(main_lock);
static uint64_t cursor GUARDED_BY(main_lock) = FIRST_ADDRESS;
static _Atomic uint64_t reserved[JOURNAL_MOST_DEVICES];

bool segments_is_unbacked(uint64_t address)
{
    return address >= FIRST_ADDRESS && address < LAST_ADDRESS;
}

/* Segments that overlap are equal. */
static int compare(const void *one, const void *other)
{
    const struct segment *a = one, *b = other;
    return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

/* After the last address it starts again, and steps over the segments that are left from the round before. */
static bool place(struct segment *segment) REQUIRES(main_lock)
{
    for (int rounds = 0; rounds < 2;) {
        if (segment->size > LAST_ADDRESS - cursor) {
            cursor = FIRST_ADDRESS;
            rounds++;
            continue;
        }
        segment->address = cursor;
        struct segment **there = tsearch(segment, &tree, compare);
        if (!there)
            return false;
        cursor = round_up((*there)->address + (*there)->size, DEVICE_PAGE);
        if (*there == segment)
            return true;
    }
    return false;
}

uint64_t segments_add(const struct device *device, uint64_t size, struct private_key owner)
{
    struct segment *segment = malloc(sizeof *segment);
    if (!segment)
        return 0;
    *segment = (struct segment){0, size, device, owner};
    lock_take(&main_lock);
    uint64_t address = place(segment) ? segment->address : 0;
    lock_drop(&main_lock);
    if (!address)
        free(segment);
    return address;
}

bool segments_find(uint64_t address, bool remove, struct segment *segment)
{
    lock_take(&main_lock);
    struct segment **node = tfind(&(struct segment){.address = address, .size = 1}, &tree, compare),
                   *found = node ? *node : NULL;
    if (found)
        *segment = *found;
    if (found && remove) {
        tdelete(found, &tree, compare);
        free(found);
    }
    lock_drop(&main_lock);
    return node != NULL;
}

void segments_count_reserved(const struct device *device, int64_t change)
{
    reserved[device->index] += (uint64_t)change;
}

static uint64_t natively_free(const struct device *device, uint64_t available) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    uint64_t live = heap_tensor_pool(job_heap, device)->live;
    lock_drop(&main_lock);
    return less(available + live, reserved[device->index]);
}

uint64_t segments_free_memory(const struct device *device, uint64_t available)
{
    return at_most(natively_free(device, available), available);
}

bool segments_would_fit(struct context *context, uint64_t size)
{
    struct context_scope scope;
    if (!contexts_enter(context, &scope))
        return true;
    uint64_t available = heap_free_memory(job_heap, context->device);
    contexts_leave(&scope);
    return size <= natively_free(context->device, available);
}
