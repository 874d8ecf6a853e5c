/* Correct programs that run long enough for cufence to make the allocator's calls in batches. Each loop says
 * on standard error whether it did. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/pytorch/programs/program.h"

enum {
    POOL = 1,
    STEPS = 700,
    BATCH = 2048, /* calls that wake the bookkeeper */
    PATIENCE_MS = 20000,
    SIZE = 4000,
    LARGE = 3 << 20
};

/* The allocator asks for the current device in each allocation. With several devices, so does cufence. */
static uint64_t questions(void)
{
    return SIMULATOR(cufence_sim_calls)("cuCtxGetDevice");
}

static uint64_t questions_unless_told(void)
{
    int devices;
    CHECK(cuDeviceGetCount(&devices));
    return devices > 1;
}

static bool waits(struct tensor *tensor, size_t size)
{
    uint64_t before = questions();
    *tensor = allocator_allocate(size);
    return questions() - before == questions_unless_told();
}

/* Leaves calls waiting, among them the allocation of the tensor that it returns. */
static struct tensor loop(void)
{
    struct tensor kept = allocator_allocate(SIZE), next;
    bool batched = false;
    for (int step = 0; step < STEPS; step++) {
        batched |= waits(&next, SIZE);
        allocator_free(kept);
        kept = next;
    }
    fprintf(stderr, batched ? "batched;" : "direct;");
    program_fill(NULL, kept, 1);
    return kept;
}

static void finish(struct tensor tensor)
{
    program_print_sum("tensor", tensor);
    allocator_free(tensor);
    allocator_free(loop());
    books_print_statistics("at the end");
    books_print_snapshot("at the end");
}

static void statistics(void)
{
    struct tensor tensor = loop();
    books_print_statistics("after the loop");
    finish(tensor);
}

static void snapshot(void)
{
    struct tensor tensor = loop();
    books_print_snapshot("after the loop");
    finish(tensor);
}

static void empty_cache(void)
{
    allocator_free(loop());
    allocator_empty_cache();
    finish(loop());
}

static void raw(void)
{
    struct tensor tensor = loop();
    CUdeviceptr other = allocator_raw_alloc(SIZE);
    books_print_snapshot("with both");
    allocator_free(loop());
    allocator_raw_delete(other);
    allocator_free(tensor);
    tensor = loop();
    allocator_disown(tensor);
    allocator_raw_delete(tensor.address);
    books_print_statistics("with none");
}

static struct tensor shared;

static void free_and_allocate(void)
{
    allocator_free(shared);
    EXPECT(books_last_profiled_address() == shared.address);
    shared = loop();
}

static void profiler(void)
{
    shared = loop();
    books_profile(free_and_allocate);
    finish(shared);
}

static void history(void)
{
    struct tensor tensor = loop();
    books_record_history();
    allocator_free(tensor);
    tensor = allocator_allocate(SIZE);
    books_print_history();
    program_fill(NULL, tensor, 1);
    finish(tensor);
}

/* Afterwards the heap has slots for LARGE tensors, and the allocator needs a new segment for one. */
static struct tensor fill_the_large_segment(void)
{
    for (int i = 0; i < 10; i++)
        allocator_free(allocator_allocate(LARGE));
    return allocator_allocate(19 * MIB);
}

static void fraction(void)
{
    struct tensor other = fill_the_large_segment(), tensor = loop();
    if (!scenario_has("from_settings"))
        allocator_set_fraction(0.03125);
    allocator_free(loop());
    EXPECT(!allocator_allocate(LARGE).address);
    allocator_free(other);
    finish(tensor);
}

static void record_stream(void)
{
    CUstream side = allocator_pooled_stream();
    struct tensor tensor = loop();
    scenario_hold(side);
    allocator_record_stream(tensor, side);
    allocator_free(tensor);
    tensor = loop();
    books_print_snapshot("while the stream is held");
    scenario_release();
    finish(tensor);
}

/* This filter would take the calls that wait, if they came after it. */
static void private_pool(void)
{
    struct tensor before = loop();
    allocator_begin_routing(POOL, NULL);
    struct tensor inside = loop();
    allocator_end_routing(POOL, NULL);
    books_print_snapshot("with the pool");
    allocator_free(before);
    struct tensor after = loop();
    allocator_free(inside);
    allocator_release_pool(POOL);
    allocator_empty_cache();
    finish(after);
}

/* More frees than a backlog holds. */
static void many_frees(void)
{
    static struct tensor many[6000];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < LENGTH(many); i++)
            many[i] = allocator_allocate(500);
        struct tensor tensor = loop();
        for (size_t i = 0; i < LENGTH(many); i++)
            allocator_free(many[i * 7 % LENGTH(many)]);
        allocator_free(tensor);
        books_print_statistics("with none");
    }
}

/* Tensors come and go on two streams, and the allocator now and then needs a segment for a call that waited.
 */
static void at_random(void)
{
    static const size_t sizes[] = {100, 4000, 70000, MIB, 3 * MIB};
    struct tensor live[40] = {0};
    CUstream streams[] = {NULL, allocator_pooled_stream()};
    unsigned seed = 1;
    allocator_free(loop());
    for (int step = 0; step < 40000; step++) {
        struct tensor *tensor = &live[rand_r(&seed) % LENGTH(live)];
        if (tensor->address)
            allocator_free(*tensor);
        if (rand_r(&seed) % 500 == 0) {
            CHECK(cuCtxSynchronize());
            allocator_use_stream(streams[rand_r(&seed) % LENGTH(streams)]);
        }
        *tensor = allocator_allocate(sizes[rand_r(&seed) % LENGTH(sizes)]);
        if (rand_r(&seed) % 1000 == 0)
            books_print_statistics("on the way");
    }
    books_print_snapshot("at the end");
    for (size_t i = 0; i < LENGTH(live); i++)
        allocator_free(live[i]);
}

static void late_segment(void)
{
    struct tensor other = fill_the_large_segment(), tensor = loop();
    struct tensor large;
    fprintf(stderr, waits(&large, LARGE) ? "waits;" : "served;");
    program_fill(NULL, large, 2);
    books_print_snapshot("with the large one");
    program_print_sum("large", large);
    allocator_free(large);
    allocator_free(other);
    finish(tensor);
}

static struct tensor *_Atomic handed_on;

static void hand_on(struct tensor *mine)
{
    struct tensor *theirs = atomic_exchange(&handed_on, mine);
    if (theirs)
        allocator_free(*theirs);
    free(theirs);
}

static void *churn(void *unused)
{
    support_use_device(0);
    for (int step = 0; step < 5000; step++) {
        struct tensor *mine = malloc(sizeof *mine);
        *mine = allocator_allocate(SIZE);
        hand_on(mine);
        if (step % 1500 == 0)
            allocator_empty_cache();
    }
    return unused;
}

static void threads(void)
{
    pthread_t workers[4];
    struct tensor tensor = loop();
    for (size_t i = 0; i < LENGTH(workers); i++)
        EXPECT(pthread_create(&workers[i], NULL, churn, NULL) == 0);
    for (size_t i = 0; i < LENGTH(workers); i++)
        EXPECT(pthread_join(workers[i], NULL) == 0);
    hand_on(NULL);
    allocator_free(tensor);
    books_print_allocated("at the end");
}

static void print_device(void)
{
    CUdevice device;
    CHECK(cuCtxGetDevice(&device));
    printf("device %d is current\n", device);
}

static void two_devices(void)
{
    support_use_device(1);
    struct tensor there = loop();
    support_use_device(0);
    books_print_snapshot("from device 0");
    print_device();
    struct tensor here = loop();
    support_use_device(1);
    allocator_free(there);
    there = allocator_allocate(SIZE);
    print_device();
    books_print_snapshot("from device 1");
    allocator_free(here);
    allocator_free(there);
}

static void in_a_child(void)
{
    struct tensor tensor = loop();
    CHECK(cuCtxSynchronize());
    pid_t child = fork();
    if (child == 0) {
        allocator_free(tensor);
        _exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    finish(tensor);
}

/* Adds enough calls to wake the bookkeeper, and too few for this thread to settle them. */
static void fill_the_backlog(void)
{
    for (int step = 0; step < BATCH / 2; step++)
        allocator_free(allocator_allocate(SIZE));
}

static bool comes_to_pass(const char *call, uint64_t count)
{
    for (int i = 0; i < PATIENCE_MS && SIMULATOR(cufence_sim_calls)(call) < count; i++)
        usleep(1000);
    return SIMULATOR(cufence_sim_calls)(call) >= count;
}

static struct tensor settled_loop(void)
{
    struct tensor tensor = loop();
    books_print_statistics("after the loop");
    return tensor;
}

static void await_bookkeeper(uint64_t questions_before)
{
    uint64_t allocations = BATCH / 2 - 2;
    bool came =
        comes_to_pass("cuCtxGetDevice", questions_before + allocations * (1 + questions_unless_told()));
    fprintf(stderr, came ? "settled;" : "left;");
}

static void by_the_bookkeeper(void)
{
    support_use_device(scenario_has("second"));
    struct tensor before = settled_loop(), during = allocator_allocate(SIZE);
    uint64_t asked = questions();
    fill_the_backlog();
    await_bookkeeper(asked);
    print_device();
    allocator_free(during);
    books_print_snapshot("after the batch");
    finish(before);
}

/* The allocator asks whether its stream is capturing before it takes a segment. */
static void bookkeepers_segment(void)
{
    struct tensor other = fill_the_large_segment(), tensor = settled_loop(), large;
    bool fails = scenario_has("fails"), waited = waits(&large, LARGE);
    uint64_t asked = SIMULATOR(cufence_sim_calls)("cuStreamIsCapturing");
    if (fails)
        SIMULATOR(cufence_sim_fail)("cuStreamIsCapturing:1:1");
    fill_the_backlog();
    fprintf(stderr, waited && comes_to_pass("cuStreamIsCapturing", asked + 1) ? "grew;" : "served;");
    program_fill(NULL, large, 2);
    program_print_sum("large", large);
    if (!fails)
        books_print_snapshot("with the large one");
    allocator_free(large);
    allocator_free(other);
    allocator_free(tensor);
    allocator_free(loop());
    books_print_allocated("at the end");
}

/* By the time that the allocator takes a segment for it, the stream is gone. */
static void destroyed_stream(void)
{
    CUstream side;
    struct tensor tensor = settled_loop(), there;
    CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    program_fill(side, tensor, 1);
    allocator_use_stream(side);
    fprintf(stderr, waits(&there, SIZE) ? "waits;" : "served;");
    allocator_free(there);
    allocator_use_stream(NULL);
    CHECK(cuStreamDestroy(side));
    uint64_t asked = SIMULATOR(cufence_sim_calls)("cuStreamIsCapturing");
    books_print_statistics("without the stream");
    EXPECT(SIMULATOR(cufence_sim_calls)("cuStreamIsCapturing") - asked <= 1); /* the allocator's own */
    finish(tensor);
}

/* The legacy stream may not be asked about meanwhile. */
static void during_a_capture(void)
{
    CUstream blocking, side = allocator_pooled_stream();
    CUgraph graph;
    struct tensor tensor = settled_loop();
    program_fill(side, tensor, 1);
    CHECK(cuStreamCreate(&blocking, 0));
    allocator_use_stream(side);
    struct tensor there = allocator_allocate(SIZE);
    CHECK(cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
    fill_the_backlog();
    usleep(100000);
    CHECK(cuStreamEndCapture(blocking, &graph));
    allocator_use_stream(NULL);
    books_print_statistics("after the capture");
    allocator_free(there);
    finish(tensor);
}

/* Returns as soon as its batch has begun. */
static void set_the_bookkeeper_to_work(void)
{
    uint64_t asked = questions();
    fill_the_backlog();
    while (questions() == asked)
        continue;
}

/* Each child takes the allocator's lock, just as the bookkeeper has been woken. */
static void forks(void)
{
    struct tensor tensor = settled_loop();
    for (int round = 0; round < 10; round++) {
        set_the_bookkeeper_to_work();
        pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_MS / 1000);
            allocator_reset_peaks();
            _exit(0);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
        books_print_allocated("after a child");
    }
    finish(tensor);
}

/* Like the allocator's destructor, this is registered before the first tensor. */
static void expect_quiet(void)
{
    uint64_t asked = questions();
    usleep(50000);
    puts(questions() == asked ? "the allocator is at rest" : "the allocator is at work");
}

static void exits(void)
{
    EXPECT(atexit(expect_quiet) == 0);
    allocator_free(settled_loop());
    set_the_bookkeeper_to_work();
}

PROGRAM(SCENARIO(statistics), SCENARIO(snapshot), SCENARIO(empty_cache), SCENARIO(raw), SCENARIO(profiler),
        SCENARIO(history), SCENARIO(fraction), SCENARIO(record_stream), SCENARIO(private_pool),
        SCENARIO(many_frees), SCENARIO(at_random), SCENARIO(late_segment), SCENARIO(threads),
        SCENARIO(two_devices), SCENARIO(in_a_child), SCENARIO(by_the_bookkeeper),
        SCENARIO(bookkeepers_segment), SCENARIO(destroyed_stream), SCENARIO(during_a_capture),
        SCENARIO(forks), SCENARIO(exits))
