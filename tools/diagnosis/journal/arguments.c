#include "tools/diagnosis/journal/arguments.h"

#include <stdlib.h>

#include "tools/diagnosis/journal/buffers.h"

enum {
    LARGEST_POINTER_ARRAY = 32,
    MOST_ARGUMENTS = 32
};

struct unknown_pointer arguments_unknown_pointer(const struct fault *fault, uint64_t page, uint64_t reach,
                                                 bool null)
{
    struct unknown_pointer best = {.argument = -1};
    size_t best_size = 0;
    struct journal_parameter parameter;
    for (size_t i = 0; fault->work && i < work_word_count(fault->work); i++) {
        uint64_t word = work_word(fault->work, i);
        int argument = work_argument_of(fault->diagnosis, fault->work, i, &parameter);
        size_t size = parameter.size;
        if (size < sizeof word || size % sizeof word || word >= page + FAULT_PAGE || word + reach < page ||
            null != (word == 0) || snapshot_argument(&fault->snapshot, fault->work, word))
            continue;
        best.matches += size <= LARGEST_POINTER_ARRAY;
        if (best.argument < 0 || word > best.value || (word == best.value && size < best_size)) {
            best.argument = argument;
            best.value = word;
            best_size = size;
        }
    }
    return best;
}

struct ranked {
    const struct journal_buffer *buffer;
    int argument;
    uint64_t rank; /* lower is likelier */
};

static int by_rank(const void *one, const void *other)
{
    const struct ranked *a = one, *b = other;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : a->argument - b->argument;
}

/* Freed and unreachable buffers come first; then whole arguments before words of structs, guarded buffers
 * before those that cannot fault and scalars that are never indexed, and small ones before large, since less
 * has to go wrong to leave them. */
static uint64_t rank_of(const struct fault *fault, const struct journal_buffer *buffer, size_t parameter_size)
{
    bool doubtful = parameter_size > LARGEST_POINTER_ARRAY,
         gone = (buffer->died && buffer->quarantine) ||
                placement_is_wrong(fault->diagnosis, buffer, fault->work);
    uint64_t class = (uint64_t)doubtful << 2 | (uint64_t)!gone << 1 |
                     (buffer->protection != PROTECTION_GUARD || buffer->size <= sizeof(uint64_t));
    return class << 61 | (buffer->size & ((UINT64_C(1) << 61) - 1));
}

static size_t rank_arguments(const struct fault *fault, struct ranked ranked[MOST_ARGUMENTS])
{
    size_t count = 0;
    struct journal_parameter parameter;
    for (size_t i = 0; fault->work && i < work_word_count(fault->work) && count < MOST_ARGUMENTS; i++) {
        const struct journal_buffer *buffer =
            snapshot_argument(&fault->snapshot, fault->work, work_word(fault->work, i));
        size_t known = 0;
        while (known < count && ranked[known].buffer != buffer)
            known++;
        if (buffer && known == count && buffers_is_pointer(fault->diagnosis, fault->work, i)) {
            int argument = work_argument_of(fault->diagnosis, fault->work, i, &parameter);
            ranked[count++] = (struct ranked){buffer, argument, rank_of(fault, buffer, parameter.size)};
        }
    }
    qsort(ranked, count, sizeof *ranked, by_rank);
    return count;
}

void arguments_list(struct fault *fault, bool from_forward_only)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct ranked ranked[MOST_ARGUMENTS];
    for (size_t i = 0, count = rank_arguments(fault, ranked); i < count; i++) {
        const struct journal_buffer *buffer = ranked[i].buffer;
        struct trace trace = describe_site(diagnosis, buffer->site, true);
        if (from_forward_only && trace.remark)
            continue;
        *LIST_ADD(diagnosis->arena, &fault->finding->candidates) = (struct candidate){
            .description = arena_printf(diagnosis->arena, "%s%s, allocated",
                                        buffers_text(diagnosis, buffer, fault->work),
                                        buffer->died && buffer->quarantine ? ", freed" : ""),
            .buffer = buffers_facts(diagnosis, buffer, fault->work),
            .trace = trace,
        };
    }
}

/* The rank's top two bits are 0 for a freed or unreachable buffer that is not inside a large struct. */
const struct journal_buffer *arguments_unreachable(const struct fault *fault)
{
    struct ranked ranked[MOST_ARGUMENTS];
    return rank_arguments(fault, ranked) && ranked[0].rank >> 62 == 0 ? ranked[0].buffer : NULL;
}
