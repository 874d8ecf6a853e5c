#include "interpose/heap/shortage.h"

#include "interpose/base/numbers.h"

#define REMEMBERED (10 * SECOND)

enum {
    SLOTS_BORNE = 32
};

/* A job that only grows makes room once, and keeps its guards. So does one whose user has chosen a budget. */
void shortage_note(struct device_heap *device_heap, uint64_t slots, uint64_t wanted)
{
    struct shortage *shortage = &device_heap->shortage;
    uint64_t now = time_steady_coarse();
    if (!slots || device_heap->bytes.live + wanted >= device_heap->most_live ||
        !device_heap->heap->config.budget.automatic)
        return;
    if (now > shortage->until)
        *shortage = (struct shortage){0};
    shortage->slots += slots;
    shortage->mapped = at_least(shortage->mapped, device_heap->mapped);
    shortage->until = now + REMEMBERED;
}

/* It goes on for as long as the job keeps coming back to half of that memory. */
bool shortage_lasts(struct device_heap *device_heap)
{
    struct shortage *shortage = &device_heap->shortage;
    if (shortage->slots < SLOTS_BORNE)
        return false;
    uint64_t now = time_steady_coarse();
    if (device_heap->bytes.live >= shortage->mapped / 2)
        shortage->until = now + REMEMBERED;
    return now <= shortage->until;
}
