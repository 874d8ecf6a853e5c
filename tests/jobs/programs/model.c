/* model SEED STEPS THREADS [may-run-out]: a random job that is correct by construction.
 *
 * Every buffer holds one word over and over, and has a home: the stream behind whose work its next use must
 * come. Kernels add what they read to a total that the host predicts. So memory that is handed out or painted
 * too early changes the total, and memory that is unmapped too early faults. After each step the checked
 * library checks its heap, so the job needs that library. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "tests/checked/checked.h"
#include "tests/jobs/programs/scenario.h"

enum {
    LEGACY,
    PER_THREAD,
    FIRST_BLOCKING,
    FIRST_NON_BLOCKING = FIRST_BLOCKING + 2,
    STREAMS = FIRST_NON_BLOCKING + 3,
    BUFFERS = 40,
    GRAPHS = 3,
    MOST_THREADS = 8
};

struct buffer {
    CUdeviceptr address; /* 0 for none */
    size_t words;
    uint32_t value;
    unsigned home;
    bool from_pool;
};

struct graph {
    CUgraphExec exec;
    struct buffer *input; /* NULL once that is gone; the graph is then never launched again */
};

struct worker {
    uint64_t random, expected;
    CUdeviceptr total;
    CUdeviceptr *table; /* pinned; each entry is used once */
    CUstream streams[STREAMS];
    CUmemoryPool pool;
    struct buffer buffers[BUFFERS];
    struct graph graphs[GRAPHS];
};

static unsigned long steps;
static bool may_run_out;
static __typeof__(cufence_test_check_heap) *check_heap;
/* Waiting for the context would end another thread's capture. */
static pthread_rwlock_t capturing = PTHREAD_RWLOCK_INITIALIZER;

static unsigned pick(struct worker *worker, unsigned choices)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(worker->random >> 33) % choices;
}

/* In every way that a job can, including one that cufence does not see. */
static void move(struct worker *worker, struct buffer *buffer, unsigned to)
{
    CUstream first = worker->streams[buffer->home], then = worker->streams[to];
    bool implied = buffer->home < FIRST_NON_BLOCKING && to < FIRST_NON_BLOCKING &&
                   (buffer->home == LEGACY || to == LEGACY);
    unsigned way = pick(worker, 16);
    buffer->home = to;
    if (first == then || implied)
        return;
    if (way == 0) {
        CHECK(cuStreamSynchronize(first));
    } else if (way == 1) {
        while (cuStreamQuery(first) == CUDA_ERROR_NOT_READY)
            sched_yield();
    } else if (way < 5) {
        CUdeviceptr flag = (uintptr_t)worker->table++;
        CHECK(cuStreamWriteValue32(first, flag, 1, 0));
        CHECK(cuStreamWaitValue32(then, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    } else {
        scenario_order(first, then);
    }
}

static CUstream move_anywhere(struct worker *worker, struct buffer *buffer)
{
    move(worker, buffer, pick(worker, 2) ? buffer->home : pick(worker, STREAMS));
    return worker->streams[buffer->home];
}

static void fill(struct worker *worker, struct buffer *buffer)
{
    CUstream stream = move_anywhere(worker, buffer);
    unsigned way = pick(worker, 4);
    buffer->value = pick(worker, INT32_MAX);
    struct view view = {buffer->words, buffer->address, buffer->value};
    if (way == 0) {
        LAUNCH(stream, "fill_words", buffer->address, 0, buffer->words, buffer->value);
    } else if (way == 1) {
        CHECK(cuMemsetD32Async(buffer->address, buffer->value, buffer->words, stream));
    } else if (way == 2) {
        CHECK(cuLaunchKernel(support_kernel("fill_view"), 1, 1, 1, 256, 1, 1, 0, stream, (void *[]){&view},
                             NULL));
    } else {
        *worker->table = buffer->address;
        LAUNCH(stream, "fill_indirect", (uintptr_t)worker->table++, 0, buffer->words, buffer->value);
    }
}

static void check(struct worker *worker, struct buffer *buffer)
{
    LAUNCH(move_anywhere(worker, buffer), "sum_words", buffer->address, 0, buffer->words, worker->total);
    worker->expected += buffer->words * buffer->value;
}

static void allocate(struct worker *worker, struct buffer *buffer)
{
    static const unsigned usual[] = {1, 250, 1000, 1024, 8352};
    unsigned kind = pick(worker, 8), size = pick(worker, 32);
    *buffer = (struct buffer){.home = pick(worker, STREAMS), .from_pool = kind > 1};
    buffer->words = size < 20 ? usual[size % 5] : 1 + pick(worker, size < 31 ? 4000 : 800000);
    CUstream stream = worker->streams[buffer->home];
    size_t bytes = 4 * buffer->words, pitch = 0;
    CUresult result = kind == 0   ? cuMemAlloc(&buffer->address, bytes)
                      : kind == 1 ? cuMemAllocPitch(&buffer->address, &pitch, bytes, 2, 4)
                      : kind == 2 ? cuMemAllocFromPoolAsync(&buffer->address, bytes, worker->pool, stream)
                                  : cuMemAllocAsync(&buffer->address, bytes, stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && may_run_out) {
        buffer->address = 0;
        return;
    }
    CHECK(result);
    buffer->words = pitch ? 2 * pitch / 4 : buffer->words;
    fill(worker, buffer);
}

static void release(struct worker *worker, struct buffer *buffer)
{
    check(worker, buffer);
    if (!pick(worker, 4)) /* a last use that may be hidden from cufence */
        fill(worker, buffer);
    if (buffer->from_pool && pick(worker, 16)) {
        CHECK(cuMemFreeAsync(buffer->address, move_anywhere(worker, buffer)));
    } else {
        if (buffer->from_pool)
            CHECK(cuStreamSynchronize(worker->streams[buffer->home]));
        CHECK(cuMemFree(buffer->address));
    }
    buffer->address = 0;
    for (struct graph *graph = worker->graphs; graph < worker->graphs + GRAPHS; graph++)
        graph->input = graph->input == buffer ? NULL : graph->input;
}

/* A buffer that nothing uses may be freed at once. */
static void allocate_in_vain(struct worker *worker)
{
    CUdeviceptr unused;
    if (cuMemAllocAsync(&unused, 4000, worker->streams[pick(worker, STREAMS)]) == CUDA_SUCCESS)
        CHECK(cuMemFree(unused));
}

static void create_stream(struct worker *worker, unsigned index)
{
    CHECK(cuStreamCreate(&worker->streams[index],
                         index < FIRST_NON_BLOCKING ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
}

static void renew_stream(struct worker *worker)
{
    unsigned index = FIRST_BLOCKING + pick(worker, STREAMS - FIRST_BLOCKING);
    CUstream old = worker->streams[index];
    create_stream(worker, index);
    scenario_order(old, worker->streams[index]);
    CHECK(cuStreamDestroy(old));
}

/* The graph copies its input to memory of its own, and sums that. */
static void capture(struct worker *worker, struct graph *graph, struct buffer *input)
{
    CUstream stream = worker->streams[FIRST_NON_BLOCKING + pick(worker, STREAMS - FIRST_NON_BLOCKING)];
    CUdeviceptr scratch;
    CUgraph captured;
    pthread_rwlock_rdlock(&capturing);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    if (cuMemAlloc(&scratch, 4000) == CUDA_SUCCESS)
        CHECK(cuMemFree(scratch));
    bool own_memory = pick(worker, 2) && cuMemAllocAsync(&scratch, 4 * input->words, stream) == CUDA_SUCCESS;
    if (own_memory)
        CHECK(cuMemcpyDtoDAsync(scratch, input->address, 4 * input->words, stream));
    LAUNCH(stream, "sum_words", own_memory ? scratch : input->address, 0, input->words, worker->total);
    if (own_memory)
        CHECK(cuMemFreeAsync(scratch, stream));
    CHECK(cuStreamEndCapture(stream, &captured));
    pthread_rwlock_unlock(&capturing);
    if (graph->exec &&
        cuGraphExecUpdate(graph->exec, captured, &(CUgraphExecUpdateResultInfo){0}) != CUDA_SUCCESS) {
        CHECK(cuGraphExecDestroy(graph->exec));
        graph->exec = NULL;
    }
    if (!graph->exec)
        CHECK(cuGraphInstantiate(&graph->exec, captured, 0));
    CHECK(cuGraphDestroy(captured));
    graph->input = input;
}

static void replay(struct worker *worker, const struct graph *graph)
{
    CHECK(cuGraphLaunch(graph->exec, move_anywhere(worker, graph->input)));
    worker->expected += graph->input->words * graph->input->value;
}

static void wait_for_context(void)
{
    pthread_rwlock_wrlock(&capturing);
    CHECK(cuCtxSynchronize());
    pthread_rwlock_unlock(&capturing);
}

static void step(struct worker *worker)
{
    struct buffer *buffer = &worker->buffers[pick(worker, BUFFERS)];
    struct graph *graph = &worker->graphs[pick(worker, GRAPHS)];
    unsigned choice = pick(worker, 200);
    if (!buffer->address)
        allocate(worker, buffer);
    else if (choice < 100)
        release(worker, buffer);
    else if (choice < 125)
        check(worker, buffer);
    else if (choice < 145)
        fill(worker, buffer);
    else if (choice < 160)
        LAUNCH(worker->streams[pick(worker, STREAMS)], "sleep_for", 2);
    else if (choice < 180 && graph->input)
        replay(worker, graph);
    else if (choice < 186)
        capture(worker, graph, buffer);
    else if (choice < 191)
        allocate_in_vain(worker);
    else if (choice < 196)
        renew_stream(worker);
    else if (choice < 199)
        CHECK(cuMemPoolTrimTo(worker->pool, 0));
    else
        wait_for_context();
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    uint64_t *pinned;
    size_t entries = 8 * (steps + BUFFERS);
    support_use_device(0);
    CHECK(cuMemAllocHost((void **)&pinned, entries * sizeof *pinned));
    memset(pinned, 0, entries * sizeof *pinned);
    worker->total = (uintptr_t)pinned;
    worker->table = (CUdeviceptr *)pinned + 1;
    worker->streams[PER_THREAD] = CU_STREAM_PER_THREAD;
    for (unsigned index = FIRST_BLOCKING; index < STREAMS; index++)
        create_stream(worker, index);
    CHECK(cuMemPoolCreate(&worker->pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                           .location.type = CU_MEM_LOCATION_TYPE_DEVICE}));
    for (unsigned long i = 0; i < steps; i++) {
        step(worker);
        check_heap();
    }
    for (struct buffer *buffer = worker->buffers; buffer < worker->buffers + BUFFERS; buffer++)
        if (buffer->address)
            release(worker, buffer);
    wait_for_context();
    support_expect(*pinned, worker->expected, "the sum of all that was read");
    CHECK(cuMemPoolDestroy(worker->pool));
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    EXPECT(argc > 3);
    unsigned long seed = strtoul(argv[1], NULL, 10), count = strtoul(argv[3], NULL, 10);
    steps = strtoul(argv[2], NULL, 10);
    may_run_out = support_has_argument(argc, argv, "may-run-out");
    check_heap = dlsym(RTLD_DEFAULT, "cufence_test_check_heap");
    EXPECT(check_heap && count <= MOST_THREADS);
    CHECK(cuInit(0));
    for (unsigned long i = 0; i < count; i++) {
        workers[i].random = seed * MOST_THREADS + i;
        EXPECT(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    }
    for (unsigned long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
