#include "tools/diagnosis/journal/buffers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/shared/image/span.h"
#include "tools/model/dtype.h"

enum {
    MOST_DIMENSIONS = 16,
    LONGEST_TENSOR_NOTE = 512
};

bool buffers_pointer(const struct diagnosis_context *diagnosis, const struct work *work, size_t index,
                     struct signature_pointer *pointer)
{
    struct journal_parameter parameter;
    int argument = work_argument_of(diagnosis, work, index, &parameter);
    if (argument < 0)
        return false;
    *pointer = (struct signature_pointer){(uint32_t)argument,
                                          .offset = (uint32_t)(index * sizeof(uint64_t) - parameter.offset)};
    signature_complete(diagnosis->arena, symbols_signature(diagnosis->symbols, work->self.what), pointer);
    return true;
}

static void add_argument(const struct diagnosis_context *diagnosis, struct buffer_facts *facts,
                         const struct work *work, size_t index)
{
    struct journal_parameter parameter;
    struct signature_pointer pointer;
    if (!buffers_pointer(diagnosis, work, index, &pointer))
        return;
    work_argument_of(diagnosis, work, index, &parameter);
    facts->argument = KNOWN(pointer.argument);
    facts->offset = (struct maybe){parameter.size > sizeof(uint64_t), pointer.offset};
    facts->parameter = pointer.name;
    facts->dtype = pointer.dtype;
}

/* What follows the buffer's id in the trailer's lists of tensors, or NULL. */
static char *tensor_note(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer)
{
    const char *start = arena_printf(diagnosis->arena, "\n%" PRIu64 " ", buffer->id);
    LIST_EACH (entry, &diagnosis->journal->trailer) {
        if (!journal_trailer_is(entry, "tensors") ||
            !journal_spend(diagnosis->journal, entry->value_size / 256))
            continue;
        struct span rest =
            span_after((struct span){(const unsigned char *)entry->value, entry->value_size}, start);
        const unsigned char *end = rest.size ? memchr(rest.bytes, '\n', rest.size) : NULL;
        if (end && end - rest.bytes <= LONGEST_TENSOR_NOTE)
            return arena_copy_n(diagnosis->arena, (const char *)rest.bytes, (size_t)(end - rest.bytes));
    }
    return NULL;
}

/* A note is "DTYPE [EDGE,EDGE] NAME", and may end after any part. */
static void add_tensor(const struct diagnosis_context *diagnosis, struct buffer_facts *facts, char *note)
{
    const char *dtype = strsep(&note, " ");
    char *edges = strsep(&note, " ");
    if (facts->dtype && dtype_size(facts->dtype) != dtype_size(dtype))
        facts->taken_as = facts->dtype;
    facts->dtype = dtype;
    facts->name = note && *note ? note : NULL;
    facts->has_shape = edges && *edges == '[';
    while (edges && *edges && strchr("[,", *edges) && edges[1] != ']' && facts->shape.count < MOST_DIMENSIONS)
        *LIST_ADD(diagnosis->arena, &facts->shape) = strtoull(edges + 1, &edges, 10);
}

struct buffer_facts buffers_facts(const struct diagnosis_context *diagnosis,
                                  const struct journal_buffer *buffer, const struct work *work)
{
    struct buffer_facts facts = {KNOWN(buffer->address), KNOWN(buffer->size),
                                 .device = KNOWN(buffer->device)};
    size_t index = work ? work_word_for(diagnosis, work, buffer) : SIZE_MAX;
    char *note = tensor_note(diagnosis, buffer);
    if (index != SIZE_MAX)
        add_argument(diagnosis, &facts, work, index);
    if (note)
        add_tensor(diagnosis, &facts, note);
    return facts;
}

const char *buffers_text(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer,
                         const struct work *work)
{
    struct buffer_facts facts = buffers_facts(diagnosis, buffer, work);
    return buffer_facts_text(diagnosis->arena, &facts);
}

void buffers_describe(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer, const struct work *work)
{
    finding->buffer = buffers_facts(diagnosis, buffer, work);
    finding->traces[TRACE_ALLOCATED] = describe_site(diagnosis, buffer->site, false);
    if (finding->kind == KIND_USE_AFTER_FREE || finding->kind == KIND_INVALID_FREE)
        finding->traces[TRACE_FREED] = describe_site(diagnosis, buffer->free_site, false);
}

const char *buffers_distance(struct diagnosis_context *diagnosis, struct finding *finding, uint64_t address,
                             uint64_t span)
{
    struct arena *arena = diagnosis->arena;
    uint64_t start = (uint64_t)finding->buffer.address.value;
    bool before = address < start;
    uint64_t bytes =
        before ? start - (address + span - 1) : address - start - (uint64_t)finding->buffer.size.value;
    finding->distance = KNOWN(before ? -bytes : bytes);
    const char *how_far = span == 1 ? text_bytes(arena, bytes)
                          : bytes <= before
                              ? arena_printf(arena, "within the first %" PRIu64 " KiB", span >> 10)
                              : arena_printf(arena, "between %s and %s", text_number(arena, bytes),
                                             text_bytes(arena, bytes + span - 1));
    return arena_printf(arena, "%s %s of %s", how_far, before ? "before the start" : "after the end",
                        buffer_facts_text(arena, &finding->buffer));
}
