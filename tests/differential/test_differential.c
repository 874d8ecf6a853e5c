/* Random programs print the same under cufence as natively. With CUFENCE_TEST_DRIVER=real there are 1,000. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"
#include "tools/text/arena.h"

#define PROGRAM "$BUILD/tests/differential/random_program"
#define SIMULATED "LD_LIBRARY_PATH=$BUILD/sim "
#define TEXT(...) arena_printf(&arena, __VA_ARGS__)

/* In milliseconds. A slow machine can make any call seem to wait, so a program that differs is tried again
 * with more patience. That outlasts the wait for paint in docs/differences.md, and no other. */
enum {
    HASTY = 15,
    PATIENT = 400,
    SEEDS_PER_BATCH = 25,
    TRIES = 3
};

static const struct batch {
    const char *calls, *options;
} batches[] = {
    {"legal", ""},
    {"any", ""},
    {"legal", "--mode strict"},
    {"any", "--budget 0"},
    {"legal", "--guard before"},
};

static struct arena arena;

static bool on_real_driver(void)
{
    const char *driver = getenv("CUFENCE_TEST_DRIVER");
    return driver && strcmp(driver, "real") == 0;
}

static const char *trace_with(const char *front, const char *calls, int first, int count, int patience,
                              const char *holds)
{
    struct outcome outcome = process_run("%s%s " PROGRAM " %s %d %d %d %s", on_real_driver() ? "" : SIMULATED,
                                         front, calls, first, count, patience, holds);
    ck_assert_msg(outcome.status == 0, "%s: %s programs from %d ended with %d:\n%.2500s", front, calls, first,
                  outcome.status, outcome.err);
    return outcome.out;
}

static const char *trace_of(const char *front, const char *calls, int first, int count, int patience)
{
    return trace_with(front, calls, first, count, patience, "");
}

static const char *part_for(const char *trace, int seed)
{
    const char *start = strstr(trace, TEXT("program %d\n", seed));
    ck_assert_ptr_nonnull(start);
    const char *end = strstr(start + 1, "program ");
    return arena_copy_n(&arena, start, end ? (size_t)(end - start) : strlen(start));
}

/* Only its waits may have been misjudged. */
static const char *without_waits(const char *trace)
{
    char *copy = arena_copy_n(&arena, trace, strlen(trace));
    for (char *wait; (wait = strchr(copy, '|'));) {
        const char *rest = wait + strcspn(wait, "\n");
        memmove(wait, rest, strlen(rest) + 1);
    }
    return copy;
}

static void assert_same(const char *expected, const char *trace)
{
    if (strcmp(expected, trace) == 0)
        return;
    process_write("expected", expected, strlen(expected));
    process_write("seen", trace, strlen(trace));
    ck_abort_msg("%.*s differs:\n%.3000s", (int)strcspn(trace, "\n"), trace,
                 process_run("diff expected seen").out);
}

/* Illegal calls are findings, so only a legal program's exit status is left to cufence. */
START_TEST(a_program_prints_the_same_under_cufence)
{
    const struct batch *batch = &batches[_i % COUNT(batches)];
    const char *cufence = TEXT("%scufence run %s %s --", on_real_driver() ? "" : "$BUILD/checked/bin/",
                               batch->options, strcmp(batch->calls, "legal") == 0 ? "" : "--exitcode 0");
    int shared_queues = 0, first = _i * SEEDS_PER_BATCH,
        count = on_real_driver() ? SEEDS_PER_BATCH : SEEDS_PER_BATCH / 2;
    const char *natives = trace_of("", batch->calls, first, count, HASTY),
               *traces = trace_of(cufence, batch->calls, first, count, HASTY);
    for (int seed = first; seed < first + count; seed++) {
        const char *native = part_for(natives, seed), *trace = part_for(traces, seed);
        assert_same(without_waits(native), without_waits(trace));
        for (int tries = 0; tries < TRIES && strcmp(native, trace) != 0; tries++) {
            native = trace_of("", batch->calls, seed, 1, PATIENT);
            trace = trace_of(cufence, batch->calls, seed, 1, PATIENT);
        }
        /* cuStreamWaitValue32 holds up a whole hardware queue, and cufence changes which streams share one
         * (docs/differences.md). That is rare, and a kernel in its place must then make no difference. */
        if (strcmp(native, trace) != 0 && on_real_driver() && shared_queues++ == 0) {
            assert_same(without_waits(native), without_waits(trace));
            printf("program %d waits otherwise beside cuStreamWaitValue32\n", seed);
            native = trace_with("", batch->calls, seed, 1, PATIENT, "kernels");
            trace = trace_with(cufence, batch->calls, seed, 1, PATIENT, "kernels");
        }
        assert_same(native, trace);
    }
}
END_TEST

/* These batches were recorded without cufence, on an H100 with driver 580, as random_program's output. They
 * must be recorded again when the programs change. */
static const int recorded_batches[] = {1, 16, 18, 22};

START_TEST(the_simulator_prints_what_a_gpu_printed)
{
    const char *calls = batches[recorded_batches[_i] % COUNT(batches)].calls;
    int first = recorded_batches[_i] * SEEDS_PER_BATCH;
    const char *recorded = process_run("zcat $ROOT/tests/differential/recorded/%s-%d.gz", calls, first).out,
               *traces = trace_of("", calls, first, SEEDS_PER_BATCH, HASTY);
    for (int seed = first; seed < first + SEEDS_PER_BATCH; seed++) {
        const char *expected = part_for(recorded, seed), *trace = part_for(traces, seed);
        for (int tries = 0; tries < TRIES && strcmp(expected, trace) != 0; tries++)
            trace = trace_of("", calls, seed, 1, PATIENT);
        assert_same(expected, trace);
    }
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_program_prints_the_same_under_cufence, 0,
                        on_real_driver() ? 1000 / SEEDS_PER_BATCH : COUNT(batches));
    if (!on_real_driver())
        tcase_add_loop_test(tests, the_simulator_prints_what_a_gpu_printed, 0, COUNT(recorded_batches));
}
