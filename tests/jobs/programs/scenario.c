#include "tests/jobs/programs/scenario.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int argument_count;
static char **arguments;
static uint32_t *gate;

int scenario_main(int argc, char **argv, const struct scenario *scenarios)
{
    argument_count = argc;
    arguments = argv;
    while (scenarios->name && (argc < 2 || strcmp(scenarios->name, argv[1]) != 0))
        scenarios++;
    if (!scenarios->name) {
        fprintf(stderr, "%s: the first argument names no scenario\n", argv[0]);
        return 2;
    }
    support_start(argc, argv);
    scenarios->run();
    CHECK(cuCtxSynchronize());
    return 0;
}

bool scenario_has(const char *word)
{
    return support_has_argument(argument_count, arguments, word);
}

CUstream scenario_stream(void)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

void scenario_order(CUstream first, CUstream then)
{
    CUevent event;
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(then, event, 0));
    CHECK(cuEventDestroy(event));
}

void scenario_hold(CUstream stream)
{
    CHECK(cuMemAllocHost((void **)&gate, sizeof *gate));
    *gate = 0;
    LAUNCH(stream, "spin_until", (uintptr_t)gate);
}

void scenario_release(void)
{
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}

uint64_t scenario_host_memory(enum scenario_memory which)
{
    char text[128] = "", *rest;
    FILE *sizes = fopen("/proc/self/statm", "r");
    EXPECT(sizes && fgets(text, sizeof text, sizes) && fclose(sizes) == 0);
    uint64_t addresses = strtoull(text, &rest, 10);
    return (which == SCENARIO_ADDRESSES ? addresses : strtoull(rest, NULL, 10)) * sysconf(_SC_PAGESIZE);
}

__attribute__((no_sanitize("thread"))) void scenario_wait_for(const volatile uint32_t *word)
{
    while (!*word)
        usleep(1000);
}

void *scenario_simulator(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        support_skip("this needs the simulated driver");
    return function;
}
