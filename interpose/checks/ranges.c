#include "interpose/checks/ranges.h"

#include "interpose/buffers/foreign.h"
#include "interpose/heap/heap.h"

static bool leaves(uint64_t address, uint64_t length, uint64_t start, uint64_t size)
{
    return address - start > size || length > size - (address - start);
}

bool ranges_break_heap(uint64_t address, uint64_t length, struct journal_buffer *buffer)
{
    struct heap_buffer answer;
    buffer->id = 0;
    if (!length || !heap_find(job_heap, address, &answer))
        return false;
    const struct journal_buffer *valid = &answer.record;
    *buffer = *heap_buffer_meant(&answer, address);
    buffer->died = valid->died;
    return (valid->died && !answer.excused) ||
           leaves(address, length, valid->address - answer.padding, valid->size + 2 * answer.padding);
}

OFF_PATH bool ranges_break_foreign(uint64_t address, uint64_t length, struct journal_buffer *buffer)
{
    const struct journal_buffer *found = length ? foreign_find(address) : NULL;
    /* The job's own mappings may lie end to end, and a copy may span them. */
    if (!found || !leaves(address, length, found->address, found->size) ||
        (found->memory == MEMORY_MAPPED && foreign_find(found->address + found->size)))
        return false;
    *buffer = *found;
    return true;
}

bool ranges_on_other_device(uint64_t address, const struct device *device, struct journal_buffer *buffer)
{
    struct heap_buffer answer;
    const struct journal_buffer *found =
        heap_find(job_heap, address, &answer) ? &answer.record : foreign_find(address);
    if (!found || found->memory == MEMORY_MANAGED || found->memory == MEMORY_PINNED ||
        found->device == device->index)
        return false;
    const struct context *owner = found->memory == MEMORY_PLAIN ? contexts_by_id(found->context) : NULL;
    *buffer = *found;
    return !((found->access | (owner ? owner->peers : 0)) & devices_bit(device->index));
}
