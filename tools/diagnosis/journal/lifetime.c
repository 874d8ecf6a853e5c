#include "tools/diagnosis/journal/context.h"

void lifetime_explain(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer, const struct work *work)
{
    bool was_pending = work ? work->launch.number && work->launch.number < buffer->died
                            : buffer->quarantine == QUARANTINE_STREAM;
    bool python = finding->traces[TRACE_ALLOCATED].python.count != 0;
    unsigned stream = work ? work->launch.stream : buffer->other_stream;
    if (buffer->free_stream)
        describe_number(diagnosis, finding, "free_stream", buffer->free_stream);
    if (work ? work->self.flags & LAUNCH_NODE : buffer->quarantine == QUARANTINE_GRAPH) {
        NOTE(diagnosis, finding,
             "A graph keeps the addresses that it was made with, and this buffer was freed while the graph "
             "could still run.");
        NEXT(diagnosis, finding,
             "keep the buffer alive for as long as the graph, or capture the graph again");
    } else if (was_pending && stream != buffer->free_stream) {
        if (buffer->free_stream)
            FACT(diagnosis, finding,
                 "freed on stream %u while this work was pending on stream %u, with nothing to order the two",
                 buffer->free_stream, stream);
        else
            FACT(diagnosis, finding, "freed while this work was pending on stream %u", stream);
        NEXT(diagnosis, finding,
             python ? "call tensor.record_stream(stream) for the stream that uses it, or make the freeing "
                      "stream wait for that one"
                    : "make the freeing stream wait for an event from the other (in PyTorch: record_stream)");
    }
    describe_suppression(diagnosis, finding, buffer->site);
}
