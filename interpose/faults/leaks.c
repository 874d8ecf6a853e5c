#include "interpose/faults/leaks.h"

#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/faults/evidence.h"
#include "interpose/heap/heap.h"

static void count_leak(const struct journal_buffer *buffer, void *data) REQUIRES(main_lock)
{
    const struct context *context = data;

    bool ends_with_context = buffer->memory == MEMORY_PLAIN || buffer->memory == MEMORY_MANAGED;
    if (context ? !ends_with_context || buffer->context != context->id
                : !ends_with_context && buffer->memory != MEMORY_POOL)
        return;
    struct journal_evidence draft = {.kind = EVIDENCE_LEAK,
                                     .flags = EVIDENCE_HELD,
                                     .context = buffer->context,
                                     .address = buffer->address,
                                     .length = buffer->size,
                                     .buffer = *buffer};
    if (evidence_begin(sites_place(buffer->site), draft))
        evidence_commit();
}

void leaks_record(const struct context *context)
{
    if (!settings()->leaks)
        return;
    lock_take(&main_lock);
    heap_each_live(job_heap, count_leak, (void *)context);
    foreign_each(count_leak, (void *)context);
    lock_drop(&main_lock);
}
