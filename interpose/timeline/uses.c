#include "interpose/timeline/uses.h"

#include "interpose/base/check.h"
#include "interpose/timeline/order.h"

OFF_PATH static struct use *entry_for(struct uses *uses, const struct stream *stream) REQUIRES(main_lock)
{
    struct use *entry = uses->by_stream, *end = entry + USES_MOST_STREAMS;
    while (entry < end && entry->fence.stream != stream)
        entry++;
    if (entry == end)
        for (entry = uses->by_stream; entry < end - 1 && !order_passed(entry->fence);)
            entry++;
    return entry;
}

void uses_add(struct uses *uses, struct use use)
{
    struct use *entry = uses->by_stream;
    ASSERT(use.fence.stream);
    if (UNLIKELY(entry->fence.stream && entry->fence.stream != use.fence.stream))
        entry = entry_for(uses, use.fence.stream);
    if (UNLIKELY(!use.certain) && entry->fence.stream == use.fence.stream)
        use.certain = entry->certain && entry->fence.tick > use.fence.stream->done;
    *entry = use;
}

void uses_clear(struct uses *uses)
{
    for (size_t i = 0; i < USES_MOST_STREAMS && uses->by_stream[i].fence.stream; i++)
        uses->by_stream[i] = (struct use){0};
}

bool uses_are_all_on(const struct uses *uses, const struct stream *stream)
{
    const struct stream *first = uses->by_stream[0].fence.stream;
    return !first || (first == stream && !uses->by_stream[1].fence.stream);
}

bool uses_are_finished(const struct uses *uses)
{
    for (size_t i = 0; i < USES_MOST_STREAMS; i++)
        if (!order_passed(uses->by_stream[i].fence))
            return false;
    return true;
}
