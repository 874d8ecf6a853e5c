/* From a live slot to the cache or to quarantine. */
#include "interpose/heap/dirty.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/heap/trim.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"

enum {
    /* cuMemFree quarantines a site's first few buffers, and all large ones. The rest are cached, to keep
     * loops fast. */
    QUARANTINED_PER_SITE = 16,
    ALWAYS_QUARANTINED = 256 << 20,
    /* Only scanned slots are trimmed, and another process may be waiting for the memory. */
    SCANNED_AT_ONCE = 32 << 20,
    /* A stale word in a large struct comes round again and again, so after this many quarantines on such
     * grounds, a site gets only one in this many. */
    UNCERTAIN_QUARANTINES = 32,
};
#define UNMAP_WAIT_AT_FREE (100 * MICROSECOND)

static struct slot *live_at(struct heap *heap, uint64_t address) REQUIRES(main_lock)
{
    struct slot *slot = space_slot_at(&heap->space, address);
    return slot && slot->state == SLOT_LIVE && slot->buffer.record.address == address ? slot : NULL;
}

/* Whether a graph, or work that is not ordered before the free, may still touch the buffer. Sets *needs_mark
 * if some work is ordered only by the legacy stream's rule. */
static enum journal_quarantine reason_to_quarantine(struct slot *slot, const struct stream *stream,
                                                    bool *needs_mark) REQUIRES(main_lock)
{
    const struct use *uses = slot->paint.uses.by_stream, *unordered = NULL;
    for (const struct use *use = uses; use < uses + USES_MOST_STREAMS; use++) {
        if (order_before(use->fence, stream))
            continue;
        if (stream && order_implied(use->fence, stream))
            *needs_mark = true;
        else if (!unordered || use->certain)
            unordered = use;
    }
    if (slot->excused)
        return QUARANTINE_NONE;
    if (slot->graph_references)
        return QUARANTINE_GRAPH;
    if (!unordered)
        return QUARANTINE_NONE;
    uint64_t uncertain = unordered->certain ? 0 : ++slot->site->uncertain_quarantines;
    if (uncertain > UNCERTAIN_QUARANTINES && uncertain % UNCERTAIN_QUARANTINES)
        return QUARANTINE_NONE;
    slot->buffer.record.other_stream = (uint16_t)unordered->fence.stream->id;
    return QUARANTINE_STREAM;
}

/* A free is seen to finish only at a later progress mark. Usually the stream's next launch brings one, or the
 * slot is reused on the same stream and none is needed. */
static bool needs_own_mark(const struct slot *slot, const struct stream *stream) REQUIRES(main_lock)
{
    /* A stream that exists to gather frees never launches anything. */
    bool gathers_frees = stream->waited || slot->buffer.record.stream != stream->id;
    /* A blocking stream waits for the legacy one only when it is given real work. */
    bool follows_legacy = stream->blocking && stream->key.handle != CU_STREAM_LEGACY;
    /* No other thread can ask about a per-thread stream. */
    return gathers_frees || follows_legacy || stream->key.thread ||
           slot->device_heap->mapped > trim_ceiling(slot->device_heap);
}

static void add_and_scan(struct slot *slot, struct stream *stream, bool at_once) MAY_DROP(main_lock)
{
    bool scans = stream && (at_once || dirty_would_call_for_scan(slot, stream));
    dirty_add(slot, stream);
    if (scans)
        dirty_flush(slot->device_heap->heap, stream, false);
}

/* Returns the fence of the free. */
static struct fence close_in_stream(struct slot *slot, struct stream *stream, uint32_t site)
    REQUIRES(main_lock)
{
    slot->site->made_workspace = slot->held_workspace = slot == slot->device_heap->newest;
    slot->site->last_freed[slot->site->freed++ % SITE_LAST_FREED] =
        (struct site_buffer){slot->buffer.record.address, slot->buffer.record.size};
    records_close(&slot->buffer, site, stream->id);
    return slot->freed = order_advance(stream);
}

bool heap_free_at_once(struct heap *heap, uint64_t address, struct stream *stream, uint32_t site)
{
    struct slot *slot = live_at(heap, address);
    if (UNLIKELY(!slot || slot->graph_references || !uses_are_all_on(&slot->paint.uses, stream) ||
                 needs_own_mark(slot, stream) || dirty_would_call_for_scan(slot, stream)))
        return false;
    dirty_add(slot, stream);
    close_in_stream(slot, stream, site);
    return true;
}

static CUresult free_in_stream(struct heap *heap, uint64_t address, struct stream *stream, uint32_t site)
    EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    struct slot *slot = live_at(heap, address);
    if (!slot) {
        lock_drop(&main_lock);
        return CUDA_ERROR_NOT_FOUND;
    }
    bool needs_mark = needs_own_mark(slot, stream);
    enum journal_quarantine reason = slot->buffer.record.quarantine =
        reason_to_quarantine(slot, stream, &needs_mark);
    struct fence freed = close_in_stream(slot, stream, site);
    if (reason)
        quarantine_add(slot, stream);
    else
        add_and_scan(slot, stream, false);
    needs_mark = (needs_mark || reason) && stream->marked < freed.tick;
    lock_drop(&main_lock);
    if (needs_mark)
        progress_ask(freed, PROGRESS_TO_REUSE);
    if (reason)
        heap_unmap_quarantined(heap, UNMAP_WAIT_AT_FREE);
    return CUDA_SUCCESS;
}

/* The job's work on the buffer has finished, and its record is closed. `freed` is left as it is: work on an
 * earlier buffer of a stream-ordered pool's slot may still be running. */
static void finish_free(struct slot *slot, struct stream *internal) MAY_DROP(main_lock)
{
    struct heap *heap = slot->device_heap->heap;
    enum journal_quarantine reason = reason_to_quarantine(slot, NULL, &(bool){false});
    if (!reason && !slot->excused &&
        (++slot->site->quarantined <= QUARANTINED_PER_SITE || slot->geometry.size >= ALWAYS_QUARANTINED))
        reason = QUARANTINE_SAMPLED;
    if (!reason) {
        add_and_scan(slot, internal, slot->capacity >= SCANNED_AT_ONCE);
        return;
    }
    records_quarantine(&slot->buffer, reason);
    quarantine_add(slot, internal);
    struct fence last = {internal, internal ? internal->tick : 0};
    lock_drop(&main_lock);
    waits_for_internal(last);
    heap_unmap_quarantined(heap, 0);
    lock_take(&main_lock);
}

/* The buffer's own context, and those of other unfinished work that was given it. */
static size_t contexts_to_wait_for(const struct slot *slot, struct context *contexts[USES_MOST_STREAMS + 1])
    REQUIRES(main_lock)
{
    const struct use *uses = slot->paint.uses.by_stream;
    size_t count = 0;
    if (!slot->mapping->pool->context)
        return 0;
    contexts[count++] = slot->mapping->pool->context;
    for (const struct use *use = uses; use < uses + USES_MOST_STREAMS; use++)
        if (!order_passed(use->fence) && !contexts_covers(contexts[0], use->fence.stream->context))
            contexts[count++] = use->fence.stream->context;
    return count;
}

/* During a capture the wait takes a page of device memory. */
static CUresult wait_for(struct heap *heap, struct context *context)
{
    CUresult result = waits_as_for_free(context);
    return result == CUDA_ERROR_OUT_OF_MEMORY && heap_trim(heap, NULL, TRIM_AT_ONCE)
               ? waits_as_for_free(context)
               : result;
}

static CUresult free_now(struct heap *heap, uint64_t address, uint32_t site) EXCLUDES(main_lock)
{
    struct context *contexts[USES_MOST_STREAMS + 1];
    lock_take(&main_lock);
    struct slot *slot = live_at(heap, address);
    size_t count = slot ? contexts_to_wait_for(slot, contexts) : 0;
    struct context *scanning = !slot ? NULL : count ? contexts[0] : contexts_on(slot->device_heap->device);
    lock_drop(&main_lock);
    if (!slot)
        return CUDA_ERROR_NOT_FOUND;
    CUresult waited = CUDA_SUCCESS;
    for (size_t i = 0; i < count && waited == CUDA_SUCCESS; i++)
        waited = wait_for(heap, contexts[i]);
    if (driver_error_is_sticky(waited))
        return waited;
    struct stream *internal = scanning ? streams_internal(scanning) : NULL;
    lock_take(&main_lock);
    slot = live_at(heap, address); /* another thread may have freed it meanwhile */
    if (slot)
        records_close(&slot->buffer, site, 0);
    if (slot && waited == CUDA_SUCCESS) {
        finish_free(slot, internal);
    } else if (slot) {
        slot->idle_since = time_steady();
        slot_move(slot, SLOT_DEFERRED);
    }
    lock_drop(&main_lock);
    return slot ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

OFF_PATH CUresult heap_free(struct heap *heap, uint64_t address, struct stream *stream, uint32_t site)
{
    return stream ? free_in_stream(heap, address, stream, site) : free_now(heap, address, site);
}

void heap_end_stream(struct heap *heap, struct stream *stream)
{
    lock_take(&main_lock);
    while (heap->dirty[stream->id].count && dirty_flush(heap, stream, false).stream)
        continue;
    lock_drop(&main_lock);
}

static struct slot *first_deferred(struct heap *heap, const struct context *context, uint64_t finished_until)
    REQUIRES(main_lock)
{
    struct slot *slot = heap_on(heap, context->device)->deferred;
    while (slot && (slot->mapping->pool->context != context || slot->idle_since >= finished_until))
        slot = slot->next;
    return slot;
}

void heap_resume_frees(struct heap *heap, struct context *context, uint64_t finished_until)
{
    lock_take(&main_lock);
    bool any = first_deferred(heap, context, finished_until) != NULL;
    lock_drop(&main_lock);
    if (!any)
        return;
    struct stream *internal = streams_internal(context);
    lock_take(&main_lock);
    for (struct slot *slot; (slot = first_deferred(heap, context, finished_until));)
        finish_free(slot, internal);
    lock_drop(&main_lock);
}
