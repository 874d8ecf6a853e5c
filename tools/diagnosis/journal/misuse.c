/* Calls that were wrong whatever the GPU did: bad copies, copies whose source changed, bad frees, and frees
 * that never came. */
#include <inttypes.h>

#include "tools/diagnosis/journal/buffers.h"

void misuse_bad_copy(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    const struct journal_buffer *buffer = &evidence->buffer;
    struct finding *finding = describe_finding(
        diagnosis, buffer->died ? KIND_USE_AFTER_FREE : KIND_OUT_OF_BOUNDS, CERTAINTY_OBSERVED, evidence);
    work_list calls = work_kept(diagnosis, evidence);
    uint64_t end = buffer->address + buffer->size,
             first_bad =
                 evidence->address < buffer->address || evidence->address > end ? evidence->address : end;
    const char *length = text_bytes(diagnosis->arena, evidence->length);
    finding->address = KNOWN(buffer->died ? evidence->address : first_bad);
    describe_detail(diagnosis, finding, "evidence", "call");
    buffers_describe(diagnosis, finding, buffer, NULL);
    if (buffer->died) {
        FACT(diagnosis, finding, "%s in %s that has been freed", length,
             buffer_facts_text(diagnosis->arena, &finding->buffer));
    } else {
        FACT(diagnosis, finding, "%s", buffers_distance(diagnosis, finding, first_bad, 1));
        if (evidence->address > end || evidence->length > end - evidence->address)
            finding->reach = KNOWN(
                evidence->length > INT64_MAX / 2 ? INT64_MAX : evidence->address + evidence->length - end);
        FACT(diagnosis, finding, "it spans %s from offset %" PRId64 "%s", length,
             (int64_t)(evidence->address - buffer->address),
             finding->reach.known ? arena_printf(diagnosis->arena, ", which is %s too far",
                                                 text_bytes(diagnosis->arena, (uint64_t)finding->reach.value))
                                  : "");
    }
    if (calls.count)
        work_blame(diagnosis, finding, calls.items);
    NOTE(diagnosis, finding,
         "Nothing was copied: the call failed with CUDA_ERROR_INVALID_VALUE, as it does for any buffer "
         "outside a framework's pool.");
    describe_suppression(diagnosis, finding, buffer->site);
}

void misuse_bad_free(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    const struct journal_buffer *buffer = &evidence->buffer;
    struct finding *finding = describe_finding(diagnosis, KIND_INVALID_FREE, CERTAINTY_OBSERVED, evidence);
    const char *buffer_text = buffers_text(diagnosis, buffer, NULL);
    bool at_start = evidence->address == buffer->address;
    finding->address = KNOWN(evidence->address);
    finding->call = journal_get_text(diagnosis->journal, evidence->call);
    finding->traces[TRACE_LAUNCHED] = describe_site(diagnosis, evidence->site, false);
    describe_detail(diagnosis, finding, "evidence", "call");
    describe_detail(diagnosis, finding, "mistake",
                    !buffer->id || (at_start && !buffer->died) ? "foreign"
                    : at_start                                 ? "double"
                                                               : "interior");
    if (buffer->id)
        buffers_describe(diagnosis, finding, buffer, NULL);
    if (!buffer->id)
        FACT(diagnosis, finding, "0x%" PRIx64 " is not the address of any buffer that CUDA gave this process",
             evidence->address);
    else if (!at_start)
        FACT(diagnosis, finding, "an interior pointer: offset %" PRId64 " of %s%s",
             (int64_t)(evidence->address - buffer->address), buffer_text,
             buffer->died ? " that has been freed" : "");
    else if (buffer->died)
        FACT(diagnosis, finding, "a double free of %s", buffer_text);
    else
        FACT(diagnosis, finding, "%s that must be released with %s", buffer_text,
             buffer->memory == MEMORY_PINNED ? "cuMemFreeHost or cuMemHostUnregister" : "cuMemUnmap");
    describe_suppression(diagnosis, finding, evidence->site);
}

void misuse_leak(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    struct finding *finding = describe_finding(diagnosis, KIND_LEAK, CERTAINTY_OBSERVED, evidence);
    finding->severity = SEVERITY_WARNING;
    finding->count = 1;
    finding->time = evidence->length < INT64_MAX ? INT64_MAX - evidence->length : 1; /* the largest first */
    buffers_describe(diagnosis, finding, &evidence->buffer, NULL);
    describe_number(diagnosis, finding, "leaked_bytes", (int64_t)evidence->length);
    describe_number(diagnosis, finding, "leaked_buffers", (int64_t)evidence->count);
    FACT(diagnosis, finding, "%s in %s from this line, never freed",
         text_bytes(diagnosis->arena, evidence->length),
         text_count(diagnosis->arena, evidence->count, "buffer", "buffers"));
    describe_suppression(diagnosis, finding, evidence->buffer.site);
}

void misuse_changed_source(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    struct finding *finding = describe_finding(diagnosis, KIND_RACE, CERTAINTY_OBSERVED, evidence);
    work_list copies = work_kept(diagnosis, evidence);
    finding->address = KNOWN(evidence->address);
    describe_detail(diagnosis, finding, "evidence", "changed-source");
    buffers_describe(diagnosis, finding, &evidence->buffer, NULL);
    FACT(diagnosis, finding,
         "a pinned buffer of %s was changed, at offset %s, while a copy of %s from it was still queued",
         text_bytes(diagnosis->arena, evidence->buffer.size),
         text_number(diagnosis->arena, evidence->address - evidence->buffer.address),
         text_bytes(diagnosis->arena, evidence->length));
    if (copies.count) {
        work_blame(diagnosis, finding, copies.items);
        describe_suppression(diagnosis, finding, copies.items->launch.site);
    }
    NOTE(diagnosis, finding,
         "An asynchronous copy reads pinned memory only when its turn comes, so the GPU may get the new "
         "bytes.");
    NEXT(diagnosis, finding,
         "wait for the copy before writing the buffer again, or use a new buffer for each copy");
}
