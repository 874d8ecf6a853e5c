#include "interpose/frontends/driver/recorded.h"

#include "interpose/buffers/foreign.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/lifecycle/ending.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/redzones/by_host.h"

CUresult recorded_add(CUresult result, const void *made, struct recorded allocation)
{
    const struct stream *stream = allocation.stream;
    const struct pool *pool = allocation.pool;
    const struct context *context = result != CUDA_SUCCESS ? NULL : stream ? stream->context : call_context();
    if (!context)
        return result;
    struct journal_buffer record = {.size = allocation.size,
                                    .site = sites_here()->id,
                                    .stream = (uint16_t)(stream ? stream->id : 0),
                                    .context = (uint16_t)context->owner->id,
                                    .device = (uint8_t)(pool ? pool->device : context->device)->index,
                                    .memory = (uint8_t)allocation.memory,
                                    .protection =
                                        allocation.has_redzone ? PROTECTION_REDZONES : PROTECTION_NONE};
    memcpy(&record.address, made, sizeof record.address);
    uint64_t end = record.address + record.size;
    if (allocation.has_redzone)
        by_host_paint(&(struct redzone){.address = end, .length = FOREIGN_REDZONE},
                      (uint8_t *)(uintptr_t)end);
    lock_take(&main_lock);
    record.access = pool ? pool->access : 0;
    lock_drop(&main_lock);
    foreign_add(record);
    call_went_on();
    return result;
}

bool recorded_starts_at(uint64_t address, bool pinned)
{
    lock_take(&main_lock);
    const struct journal_buffer *record = foreign_find(address);
    bool found = record && record->address == address && record->memory != MEMORY_MAPPED &&
                 (record->memory == MEMORY_PINNED) == pinned;
    lock_drop(&main_lock);
    return found;
}

void recorded_remove(uint64_t address, const struct stream *stream)
{
    if (!lifecycle_started() || !address)
        return;
    if (!faults_happened() && !ending_has_begun())
        damage_report_foreign(address);
    foreign_remove(address, 1, sites_here()->id, stream ? stream->id : 0);
}
