#include "tools/hunt/fresh.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/diagnosis/journal/poisoned.h"
#include "tools/hunt/behaviour.h"
#include "tools/text/text.h"

struct search {
    struct hunt *hunt;
    struct layout layout;
    struct reference reference;
    key_list keys;     /* of the sites that are left, ascending */
    struct run *shown; /* the run with the fewest sites that showed the change */
    struct change change;
};

static struct run *run_with_zeros(struct search *search, const char *purpose)
{
    struct layout layout = search->layout;
    layout.fill = "zero";
    return runs_next(search->hunt, layout, purpose);
}

/* With no keys, every site gets them. */
static struct run *run_with_nans(struct search *search, key_list keys, const char *purpose)
{
    struct layout layout = search->layout;
    layout.fill = "nan";
    layout.poison = keys.count ? arena_printf(&search->hunt->report.arena, "%" PRIu32 "-%" PRIu32,
                                              keys.items[0], keys.items[keys.count - 1])
                               : "all";
    return runs_next(search->hunt, layout, purpose);
}

static bool shows_change(struct search *search, struct run *run)
{
    struct change change = run ? behaviour_change(search->hunt, &search->reference, run) : (struct change){0};
    if (change.kind) {
        search->shown = run;
        search->change = change;
    }
    return change.kind != CHANGE_NONE;
}

static int ascending(const void *one, const void *other)
{
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

static key_list keys_of(struct arena *arena, const struct run *run)
{
    key_list all = {0}, keys = {0};
    LIST_EACH (path, &run->journals)
        poisoned_keys(arena, *path, &all);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, ascending);
    LIST_EACH (key, &all)
        if (key == all.items || *key != key[-1])
            *LIST_ADD(arena, &keys) = *key;
    return keys;
}

static void bisect(struct search *search)
{
    struct hunt *hunt = search->hunt;
    key_list *keys = &search->keys;
    while (keys->count > 1 && !hunt->limit) {
        key_list half = {keys->items, keys->count / 2};
        const char *purpose =
            arena_printf(&hunt->report.arena, "NaNs from %zu of the %zu allocation sites that are left",
                         half.count, keys->count);
        if (shows_change(search, run_with_nans(search, half, purpose)))
            *keys = half;
        else if (!hunt->limit)
            *keys = (key_list){keys->items + half.count, keys->count - half.count};
    }
}

/* Whether these sites make the change again, and zeros do not. */
static bool recurs(struct search *search, key_list keys)
{
    const char *purpose = keys.count ? "NaNs from the last site alone" : "NaNs from every site, again";
    if (!shows_change(search, run_with_nans(search, keys, purpose)))
        return false;
    const struct run *zeros = run_with_zeros(search, "zeros again, to rule out chance");
    return zeros && !behaviour_change(search->hunt, &search->reference, zeros).kind;
}

/* A word can change by chance, so before any bisection it has to follow the fill in several runs. */
static bool word_follows_fill(struct search *search)
{
    struct reference *reference = &search->reference;
    while (search->change.kind == CHANGE_OF_WORD && reference->zero_count < BEHAVIOUR_MOST_RUNS) {
        reference->nans[reference->nan_count++] = search->shown;
        if (!shows_change(search, run_with_nans(search, (key_list){0}, "NaNs again, to rule out chance")))
            return false;
        const struct run *zeros = run_with_zeros(search, "zeros again, to rule out chance");
        if (!zeros)
            return false;
        reference->zeros[reference->zero_count++] = zeros;
        if (!shows_change(search, search->shown))
            return false;
    }
    return true;
}

static void describe_change(const struct search *search, struct finding *finding)
{
    struct report *report = &search->hunt->report;
    const struct change *change = &search->change;
    if (change->kind == CHANGE_OF_ENDING) {
        const struct finding *failure = runs_finding(search->shown);
        finding_add_line(report, &finding->facts, "with NaNs there, which are also huge indices: %s",
                         failure && failure->kind == KIND_UNINITIALIZED ? "the kernel faulted"
                                                                        : change->after);
        finding_add_line(report, &finding->facts, "with zeros there: %s", change->before);
        return;
    }
    finding_add_line(report, &finding->facts, "with NaNs there, the job printed: %s", change->after);
    if (change->before)
        finding_add_line(report, &finding->facts, "with zeros there, it printed: %s", change->before);
}

/* It takes the kernel from the failure that the NaNs caused, if they caused one. */
static void add_finding(const struct search *search, bool is_certain)
{
    struct hunt *hunt = search->hunt;
    struct report *report = &hunt->report;
    const struct finding *failure = runs_finding(search->shown);
    struct finding *finding =
        finding_add(report, KIND_UNINITIALIZED, is_certain ? CERTAINTY_OBSERVED : CERTAINTY_SUSPECTED);
    finding->access = ACCESS_READ;
    finding_detail(report, finding, (struct detail){.key = "evidence", .text = "fill"});
    if (failure) {
        finding->kernel = failure->kernel;
        finding->process = failure->process;
        finding->error = failure->error;
        finding->blamed = failure->blamed;
        finding->traces[TRACE_LAUNCHED] = failure->traces[TRACE_LAUNCHED];
        finding->traces[TRACE_CAPTURED] = failure->traces[TRACE_CAPTURED];
        for (const char *const *key = (const char *const[]){"launch", "node", "stream", NULL}; *key; key++)
            if (finding_find_detail(failure, *key))
                finding_detail(report, finding, *finding_find_detail(failure, *key));
    }
    bool has_site = is_certain || (hunt->limit && search->keys.count == 1),
         described =
             has_site && failure && poisoned_describe(report, failure->source, *search->keys.items, finding);
    LIST_EACH (path, &search->shown->journals)
        described = described || (has_site && poisoned_describe(report, *path, *search->keys.items, finding));
    if (!described)
        finding_add_line(report, &finding->facts, "what fresh memory holds decides what the job does");
    describe_change(search, finding);
    if (described)
        finding_add_line(report, &finding->next,
                         "write all of the buffer before it is read, or allocate it with zeros");
    if (!is_certain && hunt->limit)
        finding_add_line(
            report, &finding->notes, "The hunt stopped with %s left, because %s.",
            text_count(&report->arena, search->keys.count, "allocation site", "allocation sites"),
            hunt->limit);
    else if (!described)
        finding_add_line(report, &finding->notes, "No single allocation site makes that difference.");
    search->shown->kept = true;
}

/* Returns what to note if the fill makes no difference, or none that can be pursued; else NULL. */
static const char *compare_fills(struct search *search)
{
    struct hunt *hunt = search->hunt;
    const struct run *zeros = run_with_zeros(search, "zeros in fresh memory");
    struct run *nans = run_with_nans(search, (key_list){0}, "NaNs in fresh memory");
    struct reference *reference = &search->reference;
    *reference = (struct reference){.zeros = {zeros}, .zero_count = 1};
    bool differs = nans && shows_change(search, nans);
    if (differs)
        reference->zeros[reference->zero_count++] =
            run_with_zeros(search, "zeros again, to see what the job repeats");
    if (hunt->limit)
        return arena_printf(&hunt->report.arena, "Not tried to the end: NaNs in fresh memory, because %s.",
                            hunt->limit);
    if (differs && !behaviour_ends_alike(hunt, zeros, reference->zeros[1]))
        return "Not seen: reads of uninitialised memory, because the job does not end alike in equal runs.";
    if (differs && shows_change(search, nans))
        return NULL;
    return !differs ? "Tried: zeros and NaNs in fresh memory. The job ended alike, and printed the same."
           : behaviour_repeats(hunt, reference)
               ? "Tried: zeros and NaNs in fresh memory. The job ended alike, and its output differed only "
                 "where it does in equal runs."
               : "Tried: zeros and NaNs in fresh memory. The job ended alike and printed no new NaN; the "
                 "rest of its output differs in equal runs too.";
}

/* Returns whether it added a finding. */
static bool pursue(struct search *search)
{
    struct hunt *hunt = search->hunt;
    if (!word_follows_fill(search))
        return false;
    search->keys = keys_of(&hunt->report.arena, search->shown);
    bisect(search);
    bool is_certain = search->keys.count == 1 && recurs(search, search->keys);
    if (!is_certain && !recurs(search, (key_list){0}) && !hunt->limit)
        return false;
    add_finding(search, is_certain);
    return true;
}

struct run *fresh_try(struct hunt *hunt, struct layout layout, bool quiet)
{
    struct search search = {.hunt = hunt, .layout = layout};
    const char *note = compare_fills(&search);
    if (search.shown && !note) {
        if (pursue(&search))
            return search.shown;
        note = hunt->limit
                   ? arena_printf(
                         &hunt->report.arena,
                         "Not tried to the end: NaNs in fresh memory, which changed the output, because %s.",
                         hunt->limit)
                   : "Tried: zeros and NaNs in fresh memory. They made a difference once, but not again.";
    }
    if (!quiet)
        HUNT_NOTE(hunt, "%s", note);
    return NULL;
}
