#include "interpose/timeline/events.h"

#include <stdlib.h>

#include "interpose/base/lock.h"

static struct event {
    CUevent key;
    struct vector_clock clock;
    UT_hash_handle hh;
} * events GUARDED_BY(main_lock);

void events_set(CUevent handle, const struct vector_clock *clock)
{
    struct event *event;
    lock_take(&main_lock);
    TABLE_FIND(events, &handle, event);
    if (event && !clock) {
        HASH_DEL(events, event);
        free(event);
    } else if (event) {
        event->clock = *clock;
    } else if (clock && (event = malloc(sizeof *event))) {
        *event = (struct event){.key = handle, .clock = *clock};
        TABLE_ADD(events, event);
    }
    lock_drop(&main_lock);
}

void events_get(CUevent handle, struct vector_clock *clock)
{
    struct event *event;
    lock_take(&main_lock);
    TABLE_FIND(events, &handle, event);
    if (event)
        *clock = event->clock;
    else
        clock->count = 0;
    lock_drop(&main_lock);
}
