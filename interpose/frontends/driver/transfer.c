#include "interpose/frontends/driver/transfer.h"

#include "interpose/base/lock.h"
#include "interpose/buffers/foreign.h"
#include "interpose/checks/ranges.h"
#include "interpose/faults/watches.h"
#include "interpose/frontends/driver/pointers.h"
#include "interpose/ipc/ipc.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"

static const struct journal_parameter LAYOUT = {0, sizeof(struct journal_copy)};

/* Tries the destination, then the source. */
static bool either_end(bool (*breaks)(uint64_t, uint64_t, struct journal_buffer *),
                       struct journal_copy ranges, struct journal_evidence *evidence) REQUIRES(main_lock)
{
    *evidence = (struct journal_evidence){
        .kind = EVIDENCE_BAD_COPY, .address = ranges.to, .length = ranges.to_length, .access = JOURNAL_WRITE};
    if (breaks(evidence->address, evidence->length, &evidence->buffer))
        return true;
    evidence->address = ranges.from;
    evidence->length = ranges.from_length;
    evidence->access = JOURNAL_READ;
    return breaks(evidence->address, evidence->length, &evidence->buffer);
}

/* The driver does not know the bounds of these buffers: it sees a mapping, or a size with our redzone in it.
 */
HOT_PATH static bool breaks_ours(uint64_t address, uint64_t length, struct journal_buffer *buffer)
    REQUIRES(main_lock)
{
    return ranges_break_heap(address, length, buffer) ||
           (!buffer->id && ranges_break_foreign(address, length, buffer) &&
            (buffer->protection || ipc_find(address)));
}

bool transfer_check(struct transfer *transfer, struct journal_copy ranges)
{
    struct journal_evidence evidence;
    lock_take(&main_lock);
    bool breaks = transfer->tracked && either_end(breaks_ours, ranges, &evidence);
    lock_drop(&main_lock);
    if (breaks) {
        transfer->refused = true;
        submission_refused(&transfer->submission, CUDA_ERROR_INVALID_VALUE, evidence);
    }
    return !breaks;
}

struct end {
    struct context *context;
    bool in_heap, out_of_reach, plain;
};

/* An end has a context only if it is device memory that the driver would copy to or from on this device if
 * it were its own: it stages a copy of plain memory, but refuses an unreachable pool's except in a peer call.
 */
OFF_PATH static struct end end_at(uint64_t address, uint64_t length, const struct device *device,
                                  bool peer_call) REQUIRES(main_lock)
{
    struct heap_buffer answer;
    struct journal_buffer unreachable;
    const struct journal_buffer *buffer = !length                                 ? NULL
                                          : heap_find(job_heap, address, &answer) ? &answer.record
                                                                                  : foreign_find(address);
    if (!buffer || buffer->memory == MEMORY_PINNED || buffer->memory == MEMORY_MANAGED)
        return (struct end){0};
    struct end end = {.in_heap = buffer == &answer.record,
                      .out_of_reach = ranges_on_other_device(address, device, &unreachable),
                      .plain = buffer->memory == MEMORY_PLAIN};
    if (end.plain || !end.out_of_reach || peer_call)
        end.context = contexts_on(devices_at(buffer->device));
    return end;
}

static bool cross(struct end to, struct end from)
{
    return (to.in_heap || from.in_heap) && to.context && from.context && to.context != from.context;
}

/* Without guard pages, plain memory is the driver's own. */
static bool is_in_the_way(struct end end)
{
    return end.in_heap && end.out_of_reach && (!end.plain || heap_can_guard(job_heap, end.context->device));
}

bool transfer_needs_stage(struct journal_copy ranges, const struct device *device, bool peer_call,
                          struct crossing *crossing)
{
    struct journal_evidence unused;
    lock_take(&main_lock);
    struct end to = end_at(ranges.to, ranges.to_length, device, peer_call),
               from = end_at(ranges.from, ranges.from_length, device, peer_call);
    bool in_order = !either_end(ranges_break_heap, ranges, &unused);
    lock_drop(&main_lock);
    *crossing = (struct crossing){to.context, from.context};
    return in_order && cross(to, from) && (is_in_the_way(to) || is_in_the_way(from));
}

static bool is_pinned(uint64_t address) REQUIRES(main_lock)
{
    const struct journal_buffer *buffer = heap_has_reserved(job_heap, address) ? NULL : foreign_find(address);
    return buffer && buffer->memory == MEMORY_PINNED;
}

HOT_PATH bool transfer_begin(struct transfer *transfer, struct journal_copy ranges, CUstream stream)
{
    struct submission *submission = &transfer->submission;
    transfer->ranges = ranges;
    transfer->refused = transfer->from_pinned = false;
    transfer->to_context = transfer->from_context = NULL;
    transfer->tracked = submission_open(submission, stream, LAUNCH_COPY);
    submission->bytes = &transfer->ranges;
    submission->record.size = sizeof ranges;
    if (!transfer->tracked)
        return true;
    lock_take(&main_lock);
    submission->record.what = journal_literal(shim_call.name);
    transfer->from_pinned = is_pinned(ranges.from);
    if (devices_count() > 1) {
        const struct device *device = submission->stream->context->device;
        struct end to = end_at(ranges.to, ranges.to_length, device, false),
                   from = end_at(ranges.from, ranges.from_length, device, false);
        if (cross(to, from)) {
            transfer->to_context = to.context->handle;
            transfer->from_context = from.context->handle;
        }
    }
    lock_drop(&main_lock);
    if (transfer->from_pinned)
        watches_check(ranges.from, ranges.from_length);
    else if (!heap_has_reserved(job_heap, ranges.to)) /* a copy to the host may wait */
        watches_check_all();
    submission_begin(submission, &LAYOUT, 1);
    return transfer_check(transfer, ranges);
}

RARE void transfer_explain(struct transfer *transfer, struct journal_copy ranges, CUresult result)
{
    if (!transfer->tracked || transfer->refused || result != CUDA_ERROR_INVALID_VALUE)
        return;
    const struct device *device = transfer->submission.stream->context->device;
    struct journal_evidence evidence;
    lock_take(&main_lock);
    bool explained = either_end(ranges_break_foreign, ranges, &evidence);
    /* Between two devices, the driver would have carried it out on memory of its own. */
    for (int end = 0; end < 2 && !explained && !transfer->to_context; end++) {
        evidence = (struct journal_evidence){.kind = EVIDENCE_REFUSED,
                                             .refusal = REFUSAL_OTHER_DEVICE,
                                             .address = end ? ranges.from : ranges.to,
                                             .length = end ? ranges.from_length : ranges.to_length,
                                             .access = end ? JOURNAL_READ : JOURNAL_WRITE};
        explained = evidence.length && ranges_on_other_device(evidence.address, device, &evidence.buffer);
    }
    lock_drop(&main_lock);
    transfer->refused = explained;
    if (explained)
        submission_refused(&transfer->submission, result, evidence);
}

/* With SYNC_MEMOPS on either end, a call that takes no stream has finished when it returns. */
static bool must_finish(const struct transfer *transfer)
{
    return pointers_any_sync_memops && transfer->submission.state == STREAM_RUNS &&
           !strstr(shim_call.name, "Async") &&
           (pointers_has_sync_memops(transfer->ranges.to, transfer->ranges.from) ||
            pointers_has_sync_memops(transfer->ranges.from, transfer->ranges.to));
}

HOT_PATH CUresult transfer_end(struct transfer *transfer, CUresult result)
{
    if (!transfer->tracked)
        return submission_refused_untracked(&transfer->submission, result);
    submission_end(&transfer->submission, result);
    if (UNLIKELY(result != CUDA_SUCCESS))
        transfer_explain(transfer, transfer->ranges, result);
    struct context_scope scope;
    if (result == CUDA_SUCCESS && must_finish(transfer) &&
        contexts_enter(transfer->submission.stream->context, &scope)) {
        result = VIA->cuStreamSynchronize(NULL);
        contexts_leave(&scope);
    }
    return result;
}

void transfer_used(const struct transfer *transfer, struct journal_copy ranges)
{
    const struct submission *submission = &transfer->submission;
    struct pointer_arguments pointers;
    if (!submission->record.tick)
        return;
    lock_take(&main_lock);
    heap_read_pointers(job_heap, &pointers, &ranges, sizeof ranges, &LAYOUT, 1);
    heap_use(job_heap, &pointers, (struct fence){submission->stream, submission->record.tick});
    bool to_pinned = is_pinned(ranges.to);
    lock_drop(&main_lock);
    if (to_pinned)
        order_add_host_work(submission->stream);
}
