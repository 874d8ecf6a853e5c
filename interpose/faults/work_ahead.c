#include "interpose/faults/work_ahead.h"

#include <string.h>

#include "interpose/buffers/foreign.h"
#include "interpose/graphs/graphs.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/order.h"

bool work_ahead_note(struct work_ahead *ahead)
{
    ahead->count = 0;
    for (size_t i = 0; i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        if (!order_passed((struct fence){stream, stream->host_work}))
            return false;
        if (stream->launched <= stream->done)
            continue;
        if (ahead->count == VECTOR_CLOCK_ENTRIES)
            return false;
        ahead->done[ahead->count++] = (struct fence){stream, stream->done};
    }
    return true;
}

/* A kernel that is given any memory of the host's may be waiting for a flag there. */
static bool may_explain(const struct journal_launch *work, const void *bytes, uint64_t address)
    REQUIRES(main_lock)
{
    struct journal_copy ranges;
    if (work->size && !bytes)
        return true;
    if (work->kind == LAUNCH_COPY && work->size == sizeof ranges) {
        memcpy(&ranges, bytes, sizeof ranges);
        return address - ranges.to < ranges.to_length;
    }
    for (size_t offset = 0; offset + sizeof(uint64_t) <= work->size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        const struct journal_buffer *buffer = foreign_find(word);
        if (buffer && (buffer->memory == MEMORY_PINNED || buffer->memory == MEMORY_MANAGED))
            return true;
    }
    return false;
}

static bool graph_may_explain(const struct nodes *nodes, uint64_t address) REQUIRES(main_lock)
{
    if (!nodes || nodes->has_host_work)
        return true;
    for (const struct node *node = nodes->items; node && node < nodes->items + nodes->count; node++)
        if (may_explain(&node->record, node->bytes, address))
            return true;
    return false;
}

static bool stream_may_explain(struct fence done, uint64_t number, uint64_t address) REQUIRES(main_lock)
{
    while (--number) {
        const struct journal_launch *launch = launches_at(number);
        if (!launch)
            return true;
        if (launch->stream != done.stream->id || launch->flags & LAUNCH_REFUSED)
            continue;
        if (launch->tick && launch->tick <= done.tick && !(launch->flags & LAUNCH_RACED))
            return false;
        if (launch->kind == LAUNCH_GRAPH ? graph_may_explain(graphs_nodes(launch->graph), address)
                                         : may_explain(launch, launches_bytes(launch), address))
            return true;
    }
    return false;
}

bool work_ahead_may_explain(const struct work_ahead *ahead, uint64_t number, uint64_t address)
{
    for (size_t i = 0; i < ahead->count; i++)
        if (stream_may_explain(ahead->done[i], number, address))
            return true;
    return false;
}
