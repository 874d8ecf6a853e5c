#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "interpose/shared/options/options.h"
#include "tools/diagnosis/journal/buffers.h"
#include "tools/diagnosis/journal/origins.h"
#include "tools/diagnosis/journal/pattern.h"

enum {
    VALUES_SHOWN = 4,
    MOST_TRACED = 20
};

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static const char *value_text(struct arena *arena, const uint8_t *bytes, char type)
{
    union {
        float single;
        int32_t index;
        uint16_t half;
    } value = {0};
    memcpy(&value, bytes, type == 'b' ? 1 : type == 'h' ? 2 : 4);
    return type == 'f'   ? arena_printf(arena, "%g", value.single)
           : type == 'h' ? arena_printf(arena, "%g", half_value(value.half))
           : type == 'i' ? arena_printf(arena, "%" PRId32, value.index)
                         : arena_printf(arena, "%02x", *bytes);
}

/* Only elements of which some byte was changed are shown. */
static const char *values_text(const struct diagnosis_context *diagnosis,
                               const struct journal_evidence *evidence, size_t end, char type, size_t width)
{
    struct arena *arena = diagnosis->arena;
    const char *list = NULL;
    for (size_t at = -evidence->sample_address % width, shown = 0;
         at + width <= end && shown < VALUES_SHOWN * (type == 'b' ? 2 : 1); at += width) {
        bool changed = false;
        for (size_t i = at; i < at + width; i++)
            changed |= evidence->sample[i] !=
                       pattern_byte(diagnosis->journal->header.pattern, evidence->sample_address + i);
        if (changed) {
            list = arena_printf(arena, "%s %s", text_or_empty(list),
                                value_text(arena, evidence->sample + at, type));
            shown++;
        }
    }
    return list;
}

/* As a float, it would be a subnormal number that nobody wrote. */
static bool is_small_integer(const struct journal_evidence *evidence)
{
    uint32_t word = 0;
    uint64_t at = (evidence->address & ~(uint64_t)(sizeof word - 1)) - evidence->sample_address;
    if (at <= sizeof evidence->sample - sizeof word)
        memcpy(&word, evidence->sample + at, sizeof word);
    return word && word < 1U << 10;
}

static void add_values(struct diagnosis_context *diagnosis, struct finding *finding,
                       const struct journal_evidence *evidence)
{
    static const struct {
        char type;
        size_t width;
        const char *name, *dtype; /* it is tried for that type, and where none is known */
    } types[] = {{'f', 4, "float", "float32"}, {'h', 2, "half", "float16"}, {'i', 4, "index", "int32"}};
    const char *dtype = buffer_facts_kernel_dtype(&finding->buffer);
    uint64_t damaged = evidence->address + evidence->length - evidence->sample_address;
    size_t end = damaged < sizeof evidence->sample ? damaged : sizeof evidence->sample;
    const char *text = values_text(diagnosis, evidence, end, 'b', 1);
    for (size_t i = 0; text && i < sizeof types / sizeof *types; i++) {
        const char *values = evidence->bad_bytes >= types[i].width &&
                                     (dtype ? strcmp(dtype, types[i].dtype) == 0
                                            : types[i].type == 'i' || !is_small_integer(evidence))
                                 ? values_text(diagnosis, evidence, end, types[i].type, types[i].width)
                                 : NULL;
        text = values ? arena_printf(diagnosis->arena, "%s; as %s%s", text, types[i].name, values) : text;
    }
    if (finding->kind == KIND_OUT_OF_BOUNDS)
        FACT(diagnosis, finding, "the damaged range is %s%s long%s%s",
             evidence->flags & EVIDENCE_OPEN_ENDED ? "at least " : "",
             text_bytes(diagnosis->arena, evidence->length), text ? ": bytes" : "", text_or_empty(text));
    else if (text)
        FACT(diagnosis, finding, "bytes%s", text);
}

static void add_range(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_evidence *evidence)
{
    const struct journal_buffer *buffer = &evidence->buffer;
    uint64_t end = evidence->address + evidence->length, buffer_end = buffer->address + buffer->size;
    const char *more = evidence->flags & EVIDENCE_OPEN_ENDED ? "at least " : "",
               *length = text_bytes(diagnosis->arena, evidence->length);
    if (finding->kind == KIND_USE_AFTER_FREE) {
        FACT(diagnosis, finding, "%s%s written from offset %s of %s, after its free", more, length,
             text_number(diagnosis->arena, evidence->address - buffer->address),
             buffer_facts_text(diagnosis->arena, &finding->buffer));
        return;
    }
    FACT(diagnosis, finding, "%s", buffers_distance(diagnosis, finding, evidence->address, 1));
    if (end > buffer_end)
        finding->reach = KNOWN(end - buffer_end);
}

static void add_references(struct diagnosis_context *diagnosis, struct finding *finding,
                           const struct journal_evidence *evidence, const work_list *references)
{
    if (evidence->flags & EVIDENCE_EXACT) {
        NOTE(diagnosis, finding, "The paint was found damaged straight after this launch.");
        return;
    }
    if (evidence->flags & EVIDENCE_INCOMPLETE) {
        NOTE(diagnosis, finding,
             "Found by a later scan. Not every launch since the buffer was last seen clean is still on "
             "record, so "
             "the writer may be missing from this report.");
        work_list_as_candidates(diagnosis, finding, references);
    } else if (references->count == 1) {
        NOTE(diagnosis, finding,
             "Found by a later scan. This is the only launch that was given the buffer since it was last "
             "seen clean.");
    } else if (references->count) {
        NOTE(diagnosis, finding,
             "Found by a later scan. %s given the buffer since it was last seen clean; the likeliest come "
             "first above.",
             text_count(diagnosis->arena, evidence->references, "launch was", "launches were"));
        work_list_as_candidates(diagnosis, finding, references);
    } else {
        NOTE(diagnosis, finding,
             "Found by a later scan. No launch was given the buffer since it was last seen clean, so the "
             "writer got its address from memory, or strayed from another buffer.");
    }
    if (evidence->buffer.memory == MEMORY_PINNED || evidence->buffer.memory == MEMORY_MANAGED)
        NOTE(diagnosis, finding, "The buffer is %s memory, so the host's own code may also be the writer.",
             evidence->buffer.memory == MEMORY_PINNED ? "pinned" : "managed");
    else if (diagnosis->journal->header.mode != MODE_STRICT && !finding->blamed.launch)
        NEXT(diagnosis, finding, "run again with --mode strict, which scans after every launch");
}

static bool is_one_launch_repeated(const work_list *references)
{
    LIST_EACH (work, references)
        if (work->self.what != references->items->self.what ||
            work->self.site != references->items->self.site)
            return false;
    return references->count != 0;
}

static void blame_writer(struct diagnosis_context *diagnosis, struct finding *finding,
                         const struct work *writer, const struct journal_buffer *buffer)
{
    struct arena scratch = {0};
    work_blame(diagnosis, finding, writer);
    /* A snapshot is slow, and few people read on past many findings. */
    if (diagnosis->damage_traced++ >= MOST_TRACED)
        return;
    struct heap_snapshot snapshot = snapshot_at(diagnosis, &scratch, writer->launch.number, buffer);
    origins_describe(diagnosis, finding, writer, &snapshot, &(work_list){0});
    arena_release(&scratch);
}

void damage_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    const struct journal_buffer *buffer = &evidence->buffer;
    bool inside = evidence->address - buffer->address < buffer->size,
         ambiguous = evidence->flags & EVIDENCE_AMBIGUOUS;
    struct finding *finding = describe_finding(diagnosis, inside ? KIND_USE_AFTER_FREE : KIND_OUT_OF_BOUNDS,
                                               CERTAINTY_OBSERVED, evidence);
    work_list references = work_kept(diagnosis, evidence);
    bool complete = (evidence->references <= references.count || evidence->flags & EVIDENCE_REPEATS) &&
                    !(evidence->flags & EVIDENCE_INCOMPLETE);
    const struct work *writer = complete && is_one_launch_repeated(&references) ? references.items : NULL;
    finding->address = KNOWN(evidence->address);
    describe_detail(diagnosis, finding, "evidence", "redzone");
    if (buffer->memory == MEMORY_PINNED || buffer->memory == MEMORY_MANAGED)
        describe_detail(diagnosis, finding, "space", buffer->memory == MEMORY_PINNED ? "pinned" : "managed");
    describe_number(diagnosis, finding, "length", (int64_t)evidence->length);
    buffers_rank_by_access(diagnosis, &references, buffer, ACCESS_WRITE);
    buffers_describe(diagnosis, finding, buffer, writer);
    add_range(diagnosis, finding, evidence);
    add_values(diagnosis, finding, evidence);
    if (evidence->trampled)
        FACT(diagnosis, finding, "it ran through %s",
             text_count(diagnosis->arena, evidence->trampled, "neighbouring buffer", "neighbouring buffers"));
    if (writer)
        blame_writer(diagnosis, finding, writer, buffer);
    add_references(diagnosis, finding, evidence, &references);
    if (ambiguous)
        NOTE(diagnosis, finding,
             "The damage ends at another buffer, of %s from %s, which could have caused it from the other "
             "side.",
             text_bytes(diagnosis->arena, evidence->other.size),
             describe_place(diagnosis, evidence->other.site) ? describe_place(diagnosis, evidence->other.site)
                                                             : "an unknown line");
    if (inside)
        lifetime_explain(diagnosis, finding, buffer, writer);
    else
        describe_suppression(diagnosis, finding, buffer->site);
}
