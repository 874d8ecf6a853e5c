#include "interpose/frontends/pytorch/profiler.h"

static _Thread_local struct profiler_event *diverted;
/* The block that this thread is freeing. If an exception leaves this set, at worst one event has an old
 * address. */
static _Thread_local struct {
    uint64_t block, address;
} deleting;

__attribute__((hot)) void profiler_tell(uint64_t block, int64_t change, size_t allocated, size_t reserved,
                                        uint16_t device)
{
    bool is_deletion = change < 0 && block == deleting.block;
    if (!is_deletion && diverted)
        *diverted = (struct profiler_event){change, allocated, reserved, device};
    else if (!is_deletion || deleting.address)
        native.tell_profiler(is_deletion ? deleting.address : block, change, allocated, reserved, device);
}

struct profiler_event *profiler_divert(struct profiler_event *event)
{
    struct profiler_event *before = diverted;
    diverted = event;
    return before;
}

void profiler_pass_on(const struct profiler_event *event, uint64_t address)
{
    if (event->change)
        native.tell_profiler(address, event->change, event->allocated, event->reserved, event->device);
}

void profiler_delete_block(uint64_t block, uint64_t address)
{
    deleting.block = block;
    deleting.address = address;
    native.deleter(block);
    deleting.block = 0;
}
