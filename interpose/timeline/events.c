#include "interpose/timeline/events.h"

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/timeline/order.h"

static struct event {
    CUevent key;
    UT_hash_handle hh;
    uint64_t recording; /* the number of the one that gave the clock; 0 while there is none */
    unsigned recorders; /* threads that are recording it */
    bool raced;         /* there have been two at once, so the driver's order is unknown */
    bool distrusted;
    struct vector_clock clock;
} * events GUARDED_BY(main_lock);

HOT_PATH static struct event *find(CUevent handle) REQUIRES(main_lock)
{
    struct event *event;
    TABLE_FIND(events, &handle, event);
    return event;
}

HOT_PATH static struct event *find_or_add(CUevent handle) REQUIRES(main_lock)
{
    struct event *event = find(handle);
    if (!event && (event = metadata_alloc(sizeof *event))) {
        event->key = handle;
        TABLE_ADD(events, event);
    }
    return event;
}

void events_begin_recording(CUevent handle)
{
    lock_take(&main_lock);
    struct event *event = find_or_add(handle);
    if (event) {
        event->recording = 0;
        event->raced = event->recorders++ != 0;
    }
    lock_drop(&main_lock);
}

void events_end_recording(CUevent handle, const struct vector_clock *clock)
{
    static uint64_t recordings GUARDED_BY(main_lock);
    lock_take(&main_lock);
    struct event *event = find(handle);
    if (event && event->recorders && --event->recorders == 0 && clock && !event->raced &&
        !event->distrusted) {
        order_copy_clock(&event->clock, clock);
        event->recording = ++recordings;
    }
    lock_drop(&main_lock);
}

void events_distrust(CUevent handle)
{
    lock_take(&main_lock);
    struct event *event = find_or_add(handle);
    if (event) {
        event->recording = 0;
        event->distrusted = true;
    }
    lock_drop(&main_lock);
}

void events_forget(CUevent handle)
{
    lock_take(&main_lock);
    struct event *event = find(handle);
    if (event)
        HASH_DEL(events, event);
    metadata_free(event, sizeof *event);
    lock_drop(&main_lock);
}

uint64_t events_before_wait(CUevent handle)
{
    lock_take(&main_lock);
    const struct event *event = find(handle);
    uint64_t token = event ? event->recording : 0;
    lock_drop(&main_lock);
    return token;
}

void events_after_wait(CUevent handle, uint64_t token, struct vector_clock *clock)
{
    clock->count = 0;
    lock_take(&main_lock);
    const struct event *event = token ? find(handle) : NULL;
    if (event && event->recording == token)
        order_copy_clock(clock, &event->clock);
    lock_drop(&main_lock);
}
