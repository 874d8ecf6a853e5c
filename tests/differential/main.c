/* random_program legal|any FIRST_SEED COUNT PATIENCE
 * A call counts as waiting for a held stream if it takes PATIENCE milliseconds. With `kernels`, no
 * stream is held by cuStreamWaitValue32. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/differential/program.h"
#include "tests/driver/green.h"

enum {
    STEPS = 60,
    MILLISECOND = 1000000,
    MILLISECONDS_PER_SECOND = 1000
};

struct program program;
static uint64_t random_state;
static long patience;
static bool holds_by_kernel;
static uint32_t *gate;
static sem_t step_done;

size_t program_random(size_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state >> 33) % limit;
}

CUresult program_show(const char *call, CUresult result)
{
    printf(" %.*s=%d", (int)strcspn(call, "("), call, result);
    return result;
}

/* Gives non-null if the time ran out first. */
static void *open_gate(void *unused)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + patience * MILLISECOND;
    until.tv_sec += nanoseconds / MILLISECOND / MILLISECONDS_PER_SECOND;
    until.tv_nsec = nanoseconds % ((long)MILLISECOND * MILLISECONDS_PER_SECOND);
    bool timed_out = sem_timedwait(&step_done, &until) != 0 && errno == ETIMEDOUT;
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
    return timed_out ? gate : unused;
}

/* One stream waits for the host meanwhile, in a kernel or without one. */
static void step_beside_held_stream(void (*step)(void))
{
    pthread_t thread;
    void *waited;
    size_t stream = program_random(STREAM_COUNT);
    CHECK(cuCtxSynchronize());
    *gate = 0;
    if (program_random(2) || holds_by_kernel)
        LAUNCH_GRID(program.streams[stream], 1, 1, "spin_until", (uintptr_t)gate);
    else
        CHECK(cuStreamWaitValue32(program.streams[stream], (uintptr_t)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    sem_init(&step_done, 0, 0);
    support_expect(pthread_create(&thread, NULL, open_gate, NULL), 0, "starting a thread");
    step();
    sem_post(&step_done);
    pthread_join(thread, &waited);
    printf(" | %s held stream %zu", waited ? "waited for" : "went past", stream);
    CHECK(cuCtxSynchronize());
}

static void take_step(void)
{
    static const struct {
        void (*run)(void);
        size_t weight;
        bool illegal, beside_held_stream;
    } steps[] = {
        {buffers_step_allocate, 20, .beside_held_stream = true},
        {buffers_step_free, 14, .beside_held_stream = true},
        {buffers_step_misuse, 5, .illegal = true},
        {work_step_write, 14, .beside_held_stream = true},
        {work_step_copy, 10, .beside_held_stream = true},
        {work_step_read, 7, .beside_held_stream = true},
        {work_step_delay, 4, .beside_held_stream = false},
        {work_step_wait, 5, .beside_held_stream = true},
        {work_step_replace_stream, 2, .beside_held_stream = true},
        {queries_step_attributes, 4, .beside_held_stream = false},
        {queries_step_others, 4, .beside_held_stream = true},
        {queries_step_sync_memops, 5, .beside_held_stream = true},
        {captures_step, 6, .beside_held_stream = false},
    };
    size_t row = 0;
    for (size_t chosen = program_random(100); chosen >= steps[row].weight; row++)
        chosen -= steps[row].weight;
    if (steps[row].illegal && program.legal)
        return;
    if (steps[row].beside_held_stream && program_random(10) == 0)
        step_beside_held_stream(steps[row].run);
    else
        steps[row].run();
    puts(";");
}

static void take_steps(void)
{
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0}};
    CHECK(cuMemPoolCreate(&program.own_pool, &properties));
    CHECK(cuDeviceGetDefaultMemPool(&program.default_pool, 0));
    CHECK(cuEventCreate(&program.event, CU_EVENT_DISABLE_TIMING));
    program.streams[PER_THREAD] = CU_STREAM_PER_THREAD;
    /* A green context has no per-thread stream. */
    int first_own =
        SHOW(cuStreamSynchronize(CU_STREAM_PER_THREAD)) == CUDA_ERROR_INVALID_HANDLE ? PER_THREAD : BLOCKING;
    for (int stream = first_own; stream < STREAM_COUNT; stream++)
        CHECK(cuStreamCreate(&program.streams[stream], stream <= BLOCKING ? 0 : CU_STREAM_NON_BLOCKING));
    for (int step = 0; step < STEPS; step++)
        take_step();
    for (struct buffer *buffer; (buffer = buffers_pick()); puts(";")) {
        buffers_print(buffer);
        buffers_release(buffer, buffer->stream);
    }
    CHECK(cuCtxSynchronize());
    for (int stream = first_own; stream < STREAM_COUNT; stream++)
        CHECK(cuStreamDestroy(program.streams[stream]));
    CHECK(cuEventDestroy(program.event));
    CHECK(cuMemPoolDestroy(program.own_pool));
}

static void run_in_green_context(void)
{
    CUgreenCtx green = green_create();
    CUcontext context;
    CHECK(cuCtxFromGreenCtx(&context, green));
    CHECK(cuCtxPushCurrent(context));
    take_steps();
    CHECK(cuCtxPopCurrent(&context));
    CHECK(cuGreenCtxDestroy(green));
}

static void run_in_own_context(void)
{
    CHECK(cuCtxCreate(&program.context, NULL, 0, 0));
    support_load_kernels();
    take_steps();
    CHECK(cuCtxDestroy(program.context));
    support_load_kernels();
}

int main(int argc, char **argv)
{
    if (argc != 5 && argc != 6) {
        fprintf(stderr, "usage: %s legal|any FIRST_SEED COUNT PATIENCE [kernels]\n", argv[0]);
        return 2;
    }
    long first = strtol(argv[2], NULL, 10), count = strtol(argv[3], NULL, 10);
    patience = strtol(argv[4], NULL, 10);
    holds_by_kernel = support_has_argument(argc, argv, "kernels");
    setvbuf(stdout, NULL, _IOLBF, 0);
    support_start(0, NULL);
    CHECK(cuMemHostAlloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_PORTABLE));
    for (long seed = first; seed < first + count; seed++) {
        program = (struct program){.legal = strcmp(argv[1], "legal") == 0};
        random_state = (uint64_t)seed * 0x9e3779b97f4a7c15U;
        CHECK(cuCtxGetCurrent(&program.context));
        printf("program %ld\n", seed);
        (seed % 50 == 9 ? run_in_own_context : seed % 10 == 3 ? run_in_green_context : take_steps)();
    }
    return 0;
}
