#include "interpose/faults/watches.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "interpose/base/numbers.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/reporter.h"
#include "interpose/faults/work_ahead.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/order.h"

enum {
    MOST_WATCHES = 32,
    /* Such a race comes round in every step, so only a site's first copies are all watched. */
    FIRST_COPIES = 64,
    THINNING = 16,    /* after those, the gap between two watches is this share of the copies so far */
    WIDEST_GAP = 251, /* a prime, so that each of a loop's copies has its turn */
    /* A larger copy is compared in pieces, spread from its first byte to its last. */
    LARGEST_WHOLE_AT_FIRST = 1 << 20,
    LARGEST_WHOLE = 64 << 10,
    PIECES = 64,
    PIECE_BYTES = 256
};

struct watch {
    struct journal_launch copy;
    struct journal_copy ranges;
    uint64_t buffer; /* its id */
    struct fence fence;
    struct context *context;
    CUevent event; /* our own, since the poller's may answer late */
    struct work_ahead ahead;
    uint64_t pieces, piece_bytes;
    struct watch *prev, *next;
    uint8_t bytes[];
};

/* A thread takes a watch out of the list while it works on it. */
static struct watch *watches GUARDED_BY(main_lock);
static atomic_size_t watch_count;

static const uint8_t *piece_of(const struct watch *watch, uint64_t index)
{
    uint64_t last = watch->ranges.from_length - watch->piece_bytes;
    return (const uint8_t *)(uintptr_t)(watch->ranges.from +
                                        (index ? last * index / (watch->pieces - 1) : 0));
}

/* The address of the first byte that differs, or 0. The job may be writing meanwhile. */
__attribute__((no_sanitize("thread"))) static uint64_t first_change(const struct watch *watch)
{
    for (uint64_t index = 0; index < watch->pieces; index++) {
        const uint8_t *now = piece_of(watch, index), *then = watch->bytes + index * watch->piece_bytes;
        if (memcmp(now, then, watch->piece_bytes) == 0)
            continue;
        for (uint64_t at = 0; at < watch->piece_bytes; at++)
            if (now[at] != then[at])
                return (uintptr_t)(now + at);
    }
    return 0;
}

/* The record of a buffer goes before its memory does, and so does the context's state. */
static const struct journal_buffer *source_of(const struct watch *watch) REQUIRES(main_lock)
{
    const struct journal_buffer *buffer = foreign_find_watchable(watch->ranges.from);
    const struct context *owner = buffer ? contexts_by_id(buffer->context) : NULL;
    return owner && owner->state == CONTEXT_OPEN && buffer->id == watch->buffer ? buffer : NULL;
}

static bool is_queued(const struct watch *watch) EXCLUDES(main_lock)
{
    return driver.cuEventQuery(watch->event) == CUDA_ERROR_NOT_READY;
}

/* Returns whether there is new evidence. */
RARE static bool accuse(const struct watch *watch, uint64_t changed) EXCLUDES(main_lock)
{
    struct journal_evidence *evidence = NULL;
    lock_take(&main_lock);
    const struct journal_buffer *buffer = source_of(watch);
    if (buffer && !work_ahead_may_explain(&watch->ahead, watch->copy.number, changed))
        evidence =
            evidence_begin(watch->copy.site, (struct journal_evidence){.kind = EVIDENCE_CHANGED_SOURCE,
                                                                       .context = watch->copy.context,
                                                                       .address = changed,
                                                                       .length = watch->ranges.from_length,
                                                                       .buffer = *buffer});
    if (evidence) {
        launches_keep(evidence, watch->copy, &watch->ranges);
        evidence_commit();
    }
    lock_drop(&main_lock);
    return evidence != NULL;
}

/* Returns whether the watch is still of use. Only a queued copy's source is sure to be mapped, and a change
 * counts only if the copy is still queued after it was seen. */
static bool compare(const struct watch *watch, bool *accused) EXCLUDES(main_lock)
{
    if (!is_queued(watch))
        return false;
    lock_take(&main_lock);
    bool has_source = source_of(watch) != NULL;
    uint64_t changed = has_source ? first_change(watch) : 0;
    lock_drop(&main_lock);
    *accused |= changed && is_queued(watch) && accuse(watch, changed);
    return has_source && !changed;
}

static void settle(struct watch *watch, bool finished, bool *accused) EXCLUDES(main_lock)
{
    struct context_scope scope;
    bool entered = contexts_enter(watch->context, &scope),
         stays = entered && !finished && compare(watch, accused);
    if (entered && !stays)
        driver.cuEventDestroy_v2(watch->event);
    if (entered)
        contexts_leave(&scope);
    lock_take(&main_lock);
    if (stays)
        DL_APPEND(watches, watch);
    else
        sites_release(watch->copy.site);
    lock_drop(&main_lock);
    if (!stays) {
        watch_count--;
        free(watch);
    }
}

OFF_PATH static void check(uint64_t address, uint64_t length) EXCLUDES(main_lock)
{
    struct watch *taken[MOST_WATCHES], *watch, *next;
    bool finished[MOST_WATCHES], accused = false;
    size_t count = 0;
    lock_take(&main_lock);
    DL_FOREACH_SAFE (watches, watch, next) {
        finished[count] = order_passed(watch->fence);
        if (!finished[count] && watch->ranges.from - address >= length &&
            address - watch->ranges.from >= watch->ranges.from_length)
            continue;
        DL_DELETE(watches, watch);
        taken[count++] = watch;
    }
    lock_drop(&main_lock);
    for (size_t i = 0; i < count; i++)
        settle(taken[i], finished[i], &accused);
    if (accused)
        reporter_show(REPORTER_ROUTINE);
}

void watches_check(uint64_t address, uint64_t length)
{
    if (UNLIKELY(watch_count))
        check(address, length);
}

void watches_check_all(void)
{
    watches_check(0, UINT64_MAX);
}

/* NULL unless this copy is to be watched. A closed library may not need the bytes that it copies: the
 * workspace of cuSOLVER's Xgeev changes under such a copy in torch.linalg.eig. */
static struct watch *open_watch(const struct journal_launch *copy, struct journal_copy ranges,
                                struct stream *stream, struct site *site) REQUIRES(main_lock)
{
    uint64_t count = site->pinned_copies++;
    if (LIKELY(count < site->next_watch) || site->in_vendor_library || watch_count == MOST_WATCHES)
        return NULL;
    bool early = count < FIRST_COPIES,
         whole = ranges.from_length <= (early ? LARGEST_WHOLE_AT_FIRST : LARGEST_WHOLE);
    site->next_watch = count + (early ? 1 : at_most(count / THINNING, WIDEST_GAP));
    const struct journal_buffer *buffer = foreign_find_watchable(ranges.from);
    if (!buffer || !ranges.from_length || ranges.from_length > buffer->address + buffer->size - ranges.from)
        return NULL;
    struct watch draft = {*copy,
                          ranges,
                          buffer->id,
                          {stream, copy->tick},
                          stream->context,
                          .pieces = whole ? 1 : PIECES,
                          .piece_bytes = whole ? ranges.from_length : PIECE_BYTES};
    struct watch *watch =
        work_ahead_note(&draft.ahead) ? malloc(sizeof draft + draft.pieces * draft.piece_bytes) : NULL;
    if (watch) {
        *watch = draft;
        watch_count++;
    }
    return watch;
}

static bool place_event(struct watch *watch, const struct stream *stream) EXCLUDES(main_lock)
{
    struct context_scope scope;
    if (!contexts_enter(watch->context, &scope))
        return false;
    bool made = driver.cuEventCreate(&watch->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS,
         placed = made && driver.cuEventRecord(watch->event, stream->key.handle) == CUDA_SUCCESS;
    if (made && !placed)
        driver.cuEventDestroy_v2(watch->event);
    contexts_leave(&scope);
    return placed;
}

/* The work ahead is noted before the bytes are taken, so whatever writes them later is among it. */
OFF_PATH void watches_add(const struct journal_launch *copy, struct journal_copy ranges,
                          struct stream *stream, struct site *site)
{
    lock_take(&main_lock);
    struct watch *watch = open_watch(copy, ranges, stream, site);
    lock_drop(&main_lock);
    if (!watch)
        return;
    for (uint64_t index = 0; index < watch->pieces; index++)
        memcpy(watch->bytes + index * watch->piece_bytes, piece_of(watch, index), watch->piece_bytes);
    if (!place_event(watch, stream)) {
        watch_count--;
        free(watch);
        return;
    }
    lock_take(&main_lock);
    sites_retain(copy->site);
    DL_APPEND(watches, watch);
    lock_drop(&main_lock);
}
