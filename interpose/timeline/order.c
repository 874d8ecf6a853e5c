#include "interpose/timeline/order.h"

#include "interpose/base/check.h"
#include "interpose/timeline/marks.h"

struct fence order_advance(struct stream *stream)
{
    return (struct fence){stream, ++stream->tick};
}

OFF_PATH void order_add_host_work(struct stream *stream)
{
    lock_take(&main_lock);
    stream->host_work = order_advance(stream).tick;
    lock_drop(&main_lock);
}

bool order_passed(struct fence fence)
{
    if (!fence.stream || fence.tick <= fence.stream->done)
        return true;
    marks_read(fence.stream);
    return fence.tick <= fence.stream->done;
}

HOT_PATH static bool is_seen_by(struct fence fence, const struct stream *stream) REQUIRES(main_lock)
{
    for (size_t i = 0; stream && i < stream->clock.count; i++)
        if (stream->clock.seen[i].stream == fence.stream && stream->clock.seen[i].tick >= fence.tick)
            return true;
    return order_passed(fence);
}

bool order_before(struct fence fence, const struct stream *stream)
{
    return LIKELY(!fence.stream || fence.stream == stream) || is_seen_by(fence, stream);
}

bool order_implied(struct fence fence, const struct stream *stream)
{
    const struct stream *other = fence.stream;
    return other && other->context == stream->context && other->blocking && stream->blocking &&
           (other->key.handle == CU_STREAM_LEGACY || stream->key.handle == CU_STREAM_LEGACY);
}

/* The newest entry goes last; finished ones, and if need be the oldest, make room. */
OFTEN static void learn(struct vector_clock *clock, struct fence fence) REQUIRES(main_lock)
{
    size_t kept = 0;
    for (size_t i = 0; i < clock->count; i++) {
        struct fence seen = clock->seen[i];
        if (seen.stream == fence.stream && seen.tick > fence.tick)
            fence = seen;
        if (seen.stream != fence.stream && seen.tick > seen.stream->done)
            clock->seen[kept++] = seen;
    }
    if (kept == VECTOR_CLOCK_ENTRIES)
        memmove(clock->seen, clock->seen + 1, --kept * sizeof fence);
    clock->seen[kept] = fence;
    clock->count = kept + 1;
}

void order_copy_clock(struct vector_clock *to, const struct vector_clock *from)
{
    to->count = from->count;
    memcpy(to->seen, from->seen, from->count * sizeof *to->seen);
}

void order_snapshot(struct stream *stream, struct vector_clock *clock)
{
    order_copy_clock(clock, &stream->clock);
    learn(clock, (struct fence){stream, stream->tick});
}

void order_wait(struct stream *stream, const struct vector_clock *clock)
{
    for (size_t i = 0; i < clock->count; i++)
        if (clock->seen[i].stream != stream)
            learn(&stream->clock, clock->seen[i]);
    stream->waited = true;
}

struct fence order_dependency(const struct stream *stream)
{
    for (size_t i = stream->clock.count; i--;)
        if (stream->clock.seen[i].tick > stream->clock.seen[i].stream->done)
            return stream->clock.seen[i];
    return (struct fence){0};
}

void order_complete(struct fence fence)
{
    ASSERT(!fence.stream || fence.tick <= fence.stream->tick);
    if (fence.stream && fence.tick > fence.stream->done)
        fence.stream->done = fence.tick;
}

void order_complete_clock(const struct vector_clock *clock)
{
    for (size_t i = 0; i < clock->count; i++)
        order_complete(clock->seen[i]);
}
