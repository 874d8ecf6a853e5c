#include "interpose/frontends/pytorch/profiler.h"

#include "interpose/base/exceptions.h"

static _Thread_local struct profiler_event *diverted;

void profiler_tell(uint64_t block, int64_t change, size_t allocated, size_t reserved, uint16_t device)
{
    if (diverted)
        *diverted = (struct profiler_event){change, allocated, reserved, device};
    else
        native.tell_profiler(block, change, allocated, reserved, device);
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

struct deletion {
    uint64_t block;
    struct profiler_event *outer;
};

static void delete_block(void *data)
{
    native.deleter(((const struct deletion *)data)->block);
}

static void end_diversion(void *data)
{
    profiler_divert(((const struct deletion *)data)->outer);
}

void profiler_delete_block(uint64_t block, uint64_t address)
{
    struct profiler_event event = {0};
    exceptions_try_finally(delete_block, end_diversion, &(struct deletion){block, profiler_divert(&event)});
    if (address)
        profiler_pass_on(&event, address);
}
