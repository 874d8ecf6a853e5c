#include "interpose/timeline/uses.h"

#include "interpose/timeline/order.h"

void uses_add(struct uses *uses, struct use use)
{
    struct use *entry = uses->by_stream, *end = entry + USES_MOST_STREAMS;
    while (entry < end && entry->fence.stream != use.fence.stream)
        entry++;
    if (entry < end)
        use.certain |= entry->certain && entry->fence.tick > entry->fence.stream->done;
    else
        for (entry = uses->by_stream; entry < end - 1 && !order_passed(entry->fence);)
            entry++;
    *entry = use;
}

bool uses_are_finished(const struct uses *uses)
{
    for (size_t i = 0; i < USES_MOST_STREAMS; i++)
        if (!order_passed(uses->by_stream[i].fence))
            return false;
    return true;
}
