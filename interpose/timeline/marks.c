#include "interpose/timeline/marks.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"

struct marks {
    uint32_t *cells; /* one for each stream id; NULL if they could not be pinned */
    CUdeviceptr device_cells;
    atomic_bool unsupported;
};

static const char NO_MARKS[] =
    "Progress marks do not work here, so after a fault the kernel can only be guessed.";

bool marks_prepare(struct context *context)
{
    struct context_scope scope;
    if (context->marks)
        return true;
    if (!contexts_enter(context, &scope))
        return false;
    struct marks *marks = calloc(1, sizeof *marks), *none = NULL;
    if (marks) {
        marks->cells = contexts_pin((STREAM_LIMIT + 1) * sizeof *marks->cells, &marks->device_cells);
        marks->unsupported = !marks->cells;
        if (!atomic_compare_exchange_strong(&context->marks, &none, marks))
            free(marks);
    }
    contexts_leave(&scope);
    return context->marks != NULL;
}

void marks_reset(const struct stream *stream)
{
    if (stream->context->marks->cells)
        __atomic_store_n(&stream->context->marks->cells[stream->id], (uint32_t)stream->tick,
                         __ATOMIC_RELAXED);
}

static CUresult write_tick(struct marks *marks, struct fence fence)
{
    CUdeviceptr cell = marks->device_cells + fence.stream->id * sizeof *marks->cells;
    CUresult result = driver.cuStreamWriteValue32_v2(fence.stream->key.handle, cell, (uint32_t)fence.tick, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED) /* the second version came with CUDA 11.7 */
        result = driver.cuStreamWriteValue32(fence.stream->key.handle, cell, (uint32_t)fence.tick, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        marks->unsupported = true;
    return result;
}

struct pending_mark marks_promise(struct fence fence)
{
    struct stream *stream = fence.stream;
    struct pending_mark mark = {fence, stream->marked};
    if (fence.tick > stream->marked && !stream->context->marks->unsupported) {
        stream->marked = fence.tick;
        stream->waited &= fence.tick < stream->tick;
    }
    return mark;
}

__attribute__((cold)) static void take_back(struct pending_mark mark, CUresult result)
{
    struct stream *stream = mark.fence.stream;
    lock_take();
    if (stream->marked > mark.marked_before)
        stream->marked = mark.marked_before;
    stream->waited = true;
    if (!driver_error_is_sticky(result) && !journal->marks_missing) {
        journal->marks_missing = true;
        if (stream->context->marks->unsupported)
            journal_note(NO_MARKS);
    }
    lock_drop();
}

void marks_keep(struct pending_mark mark)
{
    struct marks *marks = mark.fence.stream->context->marks;
    CUresult result = marks->unsupported ? CUDA_ERROR_NOT_SUPPORTED : write_tick(marks, mark.fence);
    if (result != CUDA_SUCCESS)
        take_back(mark, result);
}

void marks_place(struct fence fence)
{
    lock_take();
    struct pending_mark mark = marks_promise(fence);
    lock_drop();
    marks_keep(mark);
}

/* Two threads' marks may land out of order, so a cell can step back. */
void marks_read(struct stream *stream)
{
    const uint32_t *cells = stream->context->marks->cells;
    if (!cells)
        return;
    uint32_t behind = (uint32_t)stream->tick - __atomic_load_n(&cells[stream->id], __ATOMIC_ACQUIRE);
    if (behind <= stream->tick && stream->tick - behind > stream->done)
        stream->done = stream->tick - behind;
}

struct marks_survey marks_survey(void)
{
    struct marks_survey survey = {0};
    uint64_t now = time_wall();
    for (size_t i = 0; i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        struct journal_stream *record = journal_record(SECTION_STREAMS, stream->id);
        marks_read(stream);
        if (record->done != stream->done) {
            record->progress = now;
            record->done = stream->done;
            survey.moved |= !stream->ours;
        }
        survey.pending |= !stream->ours && stream->done < stream->marked;
    }
    journal->heartbeat = now;
    return survey;
}

bool marks_pending(const struct context *context)
{
    for (size_t i = 0; i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        if (stream->context != context)
            continue;
        marks_read(stream);
        if (stream->done < stream->marked)
            return true;
    }
    return false;
}
