#include "tools/diagnosis/journal/buffers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/shared/image/span.h"
#include "tools/diagnosis/journal/drjit.h"
#include "tools/model/dtype.h"
#include "tools/readers/signatures/signature.h"

enum {
    MOST_DIMENSIONS = 16,
    MOST_RANKED = 256,
    LONGEST_TENSOR_NOTE = 512
};

struct word {
    struct journal_parameter parameter; /* that holds it; of size 0 if the layout is not known */
    struct signature_pointer pointer;
    bool may_be_pointer;
};

static struct word word_at(const struct diagnosis_context *diagnosis, const struct work *work, size_t index)
{
    struct word word = {.may_be_pointer = true};
    int argument = work_argument_of(diagnosis, work, index, &word.parameter);
    if (argument < 0)
        return word;
    word.pointer.argument = (uint32_t)argument;
    word.pointer.offset = (uint32_t)(index * sizeof(uint64_t) - word.parameter.offset);
    word.may_be_pointer = signature_complete(
        diagnosis->arena, symbols_signature(diagnosis->symbols, work->self.what), &word.pointer);
    return word;
}

bool buffers_is_pointer(const struct diagnosis_context *diagnosis, const struct work *work, size_t index)
{
    return word_at(diagnosis, work, index).may_be_pointer;
}

static bool is_ruled_out(const struct diagnosis_context *diagnosis, const struct work *work,
                         const struct journal_buffer *buffer, enum access access)
{
    enum signature_use other = access == ACCESS_READ ? SIGNATURE_ONLY_WRITES : SIGNATURE_ONLY_READS;
    const struct journal_buffer *own = work_own_buffer(work, buffer);
    bool given = false;
    for (size_t i = 0; i < work_word_count(work); i++) {
        if (!journal_buffer_reaches(own ? own : buffer, work_word(work, i)))
            continue;
        given = true;
        struct word word = word_at(diagnosis, work, i);
        if (word.may_be_pointer && word.pointer.use != other)
            return false;
    }
    return given;
}

void buffers_rank_by_access(const struct diagnosis_context *diagnosis, work_list *list,
                            const struct journal_buffer *buffer, enum access access)
{
    work_list ruled_out = {0};
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (access && list->count > 1 && i < MOST_RANKED &&
            is_ruled_out(diagnosis, &list->items[i], buffer, access))
            *LIST_ADD(diagnosis->arena, &ruled_out) = list->items[i];
        else
            list->items[kept++] = list->items[i];
    LIST_EACH (work, &ruled_out)
        list->items[kept++] = *work;
}

static void add_argument(struct buffer_facts *facts, struct word word)
{
    facts->argument = KNOWN(word.pointer.argument);
    facts->offset = (struct maybe){word.parameter.size > sizeof(uint64_t), word.pointer.offset};
    facts->parameter = word.pointer.name;
    facts->dtype = word.pointer.dtype;
}

/* A word in a large struct may be left over from the stack, so one that the signature allows wins, and then
 * that of the smallest parameter. */
static struct word word_for(const struct diagnosis_context *diagnosis, const struct work *work,
                            const struct journal_buffer *buffer)
{
    struct word best = {0};
    for (size_t i = 0; work && i < work_word_count(work); i++) {
        struct word word = journal_buffer_reaches(buffer, work_word(work, i)) ? word_at(diagnosis, work, i)
                                                                              : (struct word){0};
        if (word.parameter.size &&
            (!best.parameter.size || word.may_be_pointer > best.may_be_pointer ||
             (word.may_be_pointer == best.may_be_pointer && word.parameter.size < best.parameter.size)))
            best = word;
    }
    return best;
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
    struct word word = word_for(diagnosis, work, buffer);
    char *note = tensor_note(diagnosis, buffer);
    if (word.parameter.size)
        add_argument(&facts, word);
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
    drjit_note_block(diagnosis, finding, buffer);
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
