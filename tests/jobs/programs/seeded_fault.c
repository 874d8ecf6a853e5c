/* seeded_fault SEED [starved] [hang]: one bad launch among hundreds like it, all from the same line and on
 * the same buffers, so that only the progress of the streams can tell it. Prints that launch's number. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1024,
    MOST_STREAMS = 4,
    STARVED_SECONDS = 5,
    MOST_SECONDS = 40 /* so that a stall fails the test with its seed */
};
enum layout {
    ONE_STREAM,
    PER_THREAD,
    SEVERAL_STREAMS,
    BESIDE_A_WAITING_KERNEL, /* as a collective is, while another rank is late */
    LAYOUTS
};
enum kind {
    WRITE,
    READ,
    INDIRECT,
    MISALIGNED,
    ASSERTION,
    TRAP,
    KINDS
};

static unsigned seed;
static uint64_t launches;
static CUstream streams[MOST_STREAMS];
static CUdeviceptr buffers[MOST_STREAMS], table, result;

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&seed) % limit;
}

struct launch {
    const char *kernel;
    uint64_t values[SUPPORT_PARAMETERS];
};

static struct launch of_kind(enum kind kind, unsigned stream, bool bad)
{
    const struct launch all[KINDS] = {
        [WRITE] = {"fill_words", {buffers[stream], 0, WORDS + bad, 1}},
        [READ] = {"sum_words", {buffers[stream], 0, WORDS + bad, result}},
        [INDIRECT] = {"fill_indirect", {table + stream * sizeof *buffers, 0, WORDS + bad, 1}},
        [MISALIGNED] = {"load_word", {buffers[stream], bad, result}},
        [ASSERTION] = {"assert_below", {buffers[stream], bad ? 0 : UINT32_MAX}},
        [TRAP] = {bad ? "trap_now" : "sleep_for", {below(8) == 0}},
    };
    return all[kind];
}

static CUresult launch(CUstream stream, struct launch work)
{
    launches++;
    return cuLaunchKernel(support_kernel(work.kernel), 1, 1, 1, 32, 1, 1, 0, stream,
                          support_point_at(work.values, (void *[SUPPORT_PARAMETERS]){0}), NULL);
}

/* It ends, because a starved thread that is inside the driver holds up every other. */
static void *spin(void *unused)
{
    for (time_t end = time(NULL) + STARVED_SECONDS; time(NULL) < end;)
        continue;
    return unused;
}

static pid_t find_poller(void)
{
    DIR *tasks = opendir("/proc/self/task");
    pid_t found = 0;
    for (const struct dirent *task; tasks && !found && (task = readdir(tasks));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && strcmp(name, "cufence-poller\n") == 0)
            found = (pid_t)strtol(task->d_name, NULL, 10);
        EXPECT(!file || fclose(file) == 0);
    }
    EXPECT(found && closedir(tasks) == 0);
    return found;
}

/* The poller gets only what a busy thread leaves of one core. */
static void starve_poller(void)
{
    cpu_set_t core;
    pthread_t thread;
    pid_t poller = find_poller();
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    EXPECT(pthread_create(&thread, NULL, spin, NULL) == 0 &&
           pthread_setaffinity_np(thread, sizeof core, &core) == 0);
    EXPECT(sched_setaffinity(poller, sizeof core, &core) == 0 &&
           sched_setscheduler(poller, SCHED_IDLE, &(struct sched_param){0}) == 0);
}

/* Returns how many streams take the work. */
static unsigned prepare(enum layout layout)
{
    for (size_t i = 0; i < MOST_STREAMS; i++) {
        streams[i] = layout == PER_THREAD ? CU_STREAM_PER_THREAD : scenario_stream();
        CHECK(cuMemAlloc(&buffers[i], 4 * WORDS));
        CHECK(cuMemsetD32(buffers[i], 1, WORDS));
    }
    CHECK(cuMemAlloc(&table, sizeof buffers));
    CHECK(cuMemAlloc(&result, 8));
    CHECK(cuMemcpyHtoD(table, buffers, sizeof buffers));
    /* The driver loads a kernel at its first use, and that would wait for the kernel that is held. */
    for (enum kind kind = 0; kind < KINDS; kind++)
        CHECK(launch(NULL, of_kind(kind, 0, false)));
    support_kernel("trap_now");
    CHECK(cuCtxSynchronize());
    if (layout == BESIDE_A_WAITING_KERNEL) {
        scenario_hold(streams[1]);
        launches++;
    }
    return layout == SEVERAL_STREAMS ? MOST_STREAMS : 1;
}

int main(int argc, char **argv)
{
    EXPECT(argc > 1);
    seed = (unsigned)strtoul(argv[1], NULL, 10);
    alarm(MOST_SECONDS);
    support_start(argc, argv);
    bool hangs = support_has_argument(argc, argv, "hang");
    enum layout layout = below(hangs ? SEVERAL_STREAMS : LAYOUTS);
    volatile uint32_t *flags; /* the first is set just before a hang, and the second never */
    CHECK(cuMemAllocHost((void **)&flags, 2 * sizeof *flags));
    flags[0] = flags[1] = 0;
    unsigned stream_count = prepare(layout), bad = 50 + below(500), count = bad + 1 + below(100);
    if (support_has_argument(argc, argv, "starved"))
        starve_poller();

    CUresult status = CUDA_SUCCESS;
    for (unsigned i = 0; i < count && status == CUDA_SUCCESS; i++) {
        unsigned stream = below(stream_count);
        struct launch work = of_kind(below(KINDS), stream, i == bad);
        if (hangs && i + 1 == bad)
            work = (struct launch){"fill_words", {(uintptr_t)flags, 0, 1, 1}};
        if (hangs && i == bad)
            work = (struct launch){"spin_until", {(uintptr_t)(flags + 1)}};
        if (stream_count > 1 && i <= bad && below(10) == 0)
            scenario_order(streams[below(stream_count)], streams[stream]);
        if (i == bad)
            EXPECT(printf("%lu\n", launches + 1) > 0 && fflush(stdout) == 0);
        status = launch(streams[stream], work);
    }
    if (hangs)
        scenario_wait_for(flags);
    if (hangs && usleep(1500000) == 0)
        raise(SIGKILL);
    /* The job may also be in another call, which could keep the poller out of the driver. */
    CUmodule module;
    if (below(4) == 0 && layout != BESIDE_A_WAITING_KERNEL)
        cuModuleLoadData(&module, support_ptx);
    if (below(2))
        usleep(200000);
    for (unsigned stream = 0; stream < stream_count && status == CUDA_SUCCESS; stream++)
        status = cuStreamSynchronize(streams[stream]);
    return status != CUDA_SUCCESS;
}
