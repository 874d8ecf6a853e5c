/* Which stray accesses are found. This suite also runs on a GPU, with CUFENCE_TEST_DRIVER=real. */
#include <stdint.h>

#include "tests/jobs/job.h"

enum {
    PAGE = 2 << 20,
    DEFAULT_ALIGNMENT = 512,
    LARGEST_PACKED = 1 << 20,
    LONGEST_ZONE = 4096,
    CASES_PER_JOB = 8
};

struct layout {
    const char *settings;
    long alignment;
    bool guard_before, packed, strict;
    bool may_pack; /* the automatic budget packs some of a job's buffers */
};

/* It runs on for `length` bytes from an edge. */
struct stray {
    long size, length;
    bool before, reads;
};

struct batch {
    struct layout layout;
    struct stray strays[CASES_PER_JOB];
    size_t count;
    bool alone; /* it may fault */
};

static LIST(struct batch) batches;

static long round_up(long number, long unit)
{
    return (number + unit - 1) / unit * unit;
}

/* The mapped bytes between a guarded buffer's edge and the guard on that side. */
static long slack(const struct layout *layout, long size, bool before)
{
    long mapping = round_up(size, PAGE),
         front = layout->guard_before ? 0 : mapping - round_up(size, layout->alignment);
    return before ? front : mapping - front - size;
}

static bool meets_guard(const struct layout *layout, const struct stray *stray)
{
    return !layout->packed && stray->length > slack(layout, stray->size, stray->before);
}

static void plan(const struct layout *layout, struct stray stray)
{
    /* In a slab, a long run goes through other cases' buffers, and perhaps off the end. */
    bool alone = meets_guard(layout, &stray) || (layout->packed && stray.length > 2 * LONGEST_ZONE);
    struct batch *batch = NULL;
    LIST_EACH (open, &batches)
        if (!alone && !open->alone && open->count < CASES_PER_JOB &&
            open->layout.settings == layout->settings)
            batch = open;
    if (!batch)
        *(batch = LIST_ADD(&job_arena, &batches)) = (struct batch){*layout, .alone = alone};
    batch->strays[batch->count++] = stray;
}

static const char *command_for(const struct batch *batch)
{
    const char *command = TEXT("%s stray", batch->layout.settings);
    for (const struct stray *stray = batch->strays; stray < batch->strays + batch->count; stray++)
        command = TEXT("%s %s:%ld:%ld:%ld", command, stray->reads ? "sum_bytes" : "fill_bytes", stray->size,
                       stray->before ? -stray->length : stray->size, stray->length);
    return command;
}

static json_t *finding_at(const struct job *job, const char *address)
{
    size_t index;
    json_t *finding;
    json_array_foreach (json_at(job->report, "findings"), index, finding)
        if (json_at(finding, "buffer.address") &&
            strcmp(json_text_at(finding, "buffer.address"), address) == 0)
            return finding;
    ck_abort_msg("%s\nno finding names the buffer at %s\n%.3000s", job->command, address, job->outcome.err);
}

static void judge_stray(const struct job *job, const struct layout *layout, const struct stray *stray,
                        json_t *finding)
{
    bool faulted = job->outcome.status == JOB_FAILED;
    const char *kernel = stray->reads ? "sum_bytes" : "fill_bytes";
    job_assert_claims(job, finding,
                      TEXT("kind=out-of-bounds; certainty=observed; access=%s; buffer.size=%ld; evidence=%s",
                           stray->reads ? "read" : "write", stray->size,
                           faulted ? "fault-record" : "redzone"));
    job_assert_claims(job, finding,
                      faulted || layout->strict ? TEXT("kernel.name=%s; buffer.argument=0", kernel)
                                                : TEXT("candidates~%s", kernel));
    long distance = json_number_at(finding, "distance");
    ck_assert_msg(stray->before ? distance < 0 && distance >= -stray->length
                                : distance >= 0 && distance < stray->length,
                  "%s\nthe distance %ld is outside the access", job->command, distance);
    if (!faulted && stray->length <= 256)
        job_assert_claims(
            job, finding,
            TEXT("distance=%ld; length=%ld", stray->before ? -stray->length : 0, stray->length));
}

static void judge(const struct job *job, const struct batch *batch)
{
    const struct layout *layout = &batch->layout;
    bool faults = meets_guard(layout, batch->strays) || (batch->alone && job->outcome.status == JOB_FAILED);
    if (batch->strays->reads && !faults) {
        job_assert_silent(job);
        return;
    }
    job_assert_ending(job, faults ? JOB_FAILED : JOB_FINDING, batch->count);
    ck_assert(layout->may_pack || (json_number_at(job->report, "coverage.redzoned") != 0) == layout->packed);
    char *addresses = arena_copy(&job_arena, job->outcome.out);
    for (size_t i = 0; i < batch->count; i++)
        judge_stray(job, layout, &batch->strays[i], finding_at(job, strsep(&addresses, "\n")));
}

static void run_plan(void)
{
    struct job *jobs = arena_alloc(&job_arena, batches.count * sizeof *jobs);
    for (size_t i = 0; i < batches.count; i++)
        jobs[i].command = command_for(&batches.items[i]);
    job_run_all(jobs, batches.count);
    for (size_t i = 0; i < batches.count; i++)
        judge(&jobs[i], &batches.items[i]);
}

static const struct layout writing[] = {
    {"CUFENCE_MODE=guard", DEFAULT_ALIGNMENT, .may_pack = true},
    {"CUFENCE_MODE=strict", DEFAULT_ALIGNMENT, .strict = true, .may_pack = true},
    {"CUFENCE_BUDGET=5%", DEFAULT_ALIGNMENT, .strict = false},
    {"CUFENCE_BUDGET=5% CUFENCE_MODE=strict", DEFAULT_ALIGNMENT, .strict = true},
    {"CUFENCE_BUDGET=0", DEFAULT_ALIGNMENT, .packed = true},
    {"CUFENCE_BUDGET=0 CUFENCE_MODE=strict", DEFAULT_ALIGNMENT, .packed = true, .strict = true},
};

START_TEST(every_write_from_an_edge_is_found)
{
    static const long sizes[] = {1, 1000, 4096, 300001, PAGE, 1 << 30}, lengths[] = {1, 24, 5000, 1 << 20};
    const struct layout *layout = &writing[_i];
    for (int size = 0; size < COUNT(sizes) && (!layout->packed || sizes[size] <= LARGEST_PACKED); size++)
        for (int length = 0; length < COUNT(lengths); length++)
            for (int before = 0; before < 2; before++)
                plan(layout, (struct stray){sizes[size], lengths[length], before, false});
    run_plan();
}
END_TEST

/* On each side, the longest read that goes unseen and the shortest that is found. */
START_TEST(a_read_is_found_just_when_it_meets_a_guard)
{
    static const struct layout reading[] =
        {
            {"CUFENCE_ALIGN=auto", .alignment = DEFAULT_ALIGNMENT},
            {"CUFENCE_ALIGN=16", .alignment = 16},
            {"CUFENCE_ALIGN=4", .alignment = 4},
            {"CUFENCE_ALIGN=1", .alignment = 1},
            {"CUFENCE_GUARD=before", DEFAULT_ALIGNMENT, .guard_before = true},
            {"CUFENCE_GUARD=before CUFENCE_ALIGN=1", 1, .guard_before = true},
        },
                               packed = {"CUFENCE_BUDGET=0", DEFAULT_ALIGNMENT, .packed = true};
    const long size = 1001;
    for (int before = 0; before < 2; before++) {
        for (const struct layout *layout = reading; layout < reading + COUNT(reading); layout++) {
            long unseen = slack(layout, size, before);
            if (unseen)
                plan(layout, (struct stray){size, unseen, before, true});
            plan(layout, (struct stray){size, unseen + 1, before, true});
        }
        plan(&packed, (struct stray){size, LONGEST_ZONE, before, true});
    }
    run_plan();
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, every_write_from_an_edge_is_found, 0, COUNT(writing));
    tcase_add_test(tests, a_read_is_found_just_when_it_meets_a_guard);
}
