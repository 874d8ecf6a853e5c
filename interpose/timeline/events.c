#include "interpose/timeline/events.h"

#include <stdlib.h>

#include "interpose/base/lock.h"

static struct event {
    CUevent key;
    struct vector_clock clock;
    UT_hash_handle hh;
} * events;

void events_set(CUevent handle, const struct vector_clock *clock)
{
    struct event *event;
    lock_take();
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
    lock_drop();
}

void events_get(CUevent handle, struct vector_clock *clock)
{
    struct event *event;
    lock_take();
    TABLE_FIND(events, &handle, event);
    if (event)
        *clock = event->clock;
    else
        clock->count = 0;
    lock_drop();
}
