#include "interpose/graphs/bounds.h"

#include <stdlib.h>

const struct journal_buffer *bounds_find(const struct bounds *bounds, uint64_t address)
{
    for (size_t i = 0; i < bounds->count; i++)
        if (journal_buffer_reaches(&bounds->buffers[i], address))
            return &bounds->buffers[i];
    return NULL;
}

static void add(struct bounds *bounds, struct journal_buffer buffer) REQUIRES(main_lock)
{
    struct journal_buffer *buffers = realloc(bounds->buffers, (bounds->count + 1) * sizeof buffer);
    if (!buffers)
        return;
    buffer.died = 0;
    sites_retain(buffer.site);
    buffers[bounds->count++] = buffer;
    bounds->buffers = buffers;
}

struct bounds bounds_of(const struct pointer_arguments *pointers, const struct bounds *earlier)
{
    struct bounds bounds = {0};
    struct heap_buffer answer;
    for (const uint64_t *address = pointers->addresses; address < pointers->addresses + pointers->count;
         address++) {
        const struct journal_buffer *buffer = bounds_find(earlier, *address);
        if (!buffer && heap_find(job_heap, *address, &answer) && answer.is_private)
            buffer = heap_buffer_meant(&answer, *address);
        if (buffer && journal_buffer_reaches(buffer, *address) && !bounds_find(&bounds, *address))
            add(&bounds, *buffer);
    }
    return bounds;
}

void bounds_release(struct bounds *bounds)
{
    for (size_t i = 0; i < bounds->count; i++)
        sites_release(bounds->buffers[i].site);
    free(bounds->buffers);
    *bounds = (struct bounds){0};
}
