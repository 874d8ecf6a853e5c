/* Jobs that end in an awkward way. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

static CUdeviceptr buffer;

static void launch_late(CUstream stream)
{
    LAUNCH(stream, "fill_bytes", buffer, 0, 8, 1); /* so that it is loaded */
    LAUNCH(stream, "sleep_for", 200);
    LAUNCH(stream, "fill_bytes", buffer, scenario_has("correct") ? 0 : 4096, 8, 1);
}

static void *launch_on_own_stream(void *unused)
{
    support_use_device(0);
    launch_late(CU_STREAM_PER_THREAD);
    return unused;
}

/* Its last kernel overruns after main has returned. The arguments choose the stream. */
static void fault_at_exit(void)
{
    pthread_t thread;
    CUstream stream = scenario_has("legacy") ? NULL : scenario_stream();
    CHECK(cuMemAlloc(&buffer, 4096));
    if (scenario_has("per-thread"))
        EXPECT(pthread_create(&thread, NULL, launch_on_own_stream, NULL) == 0 &&
               pthread_join(thread, NULL) == 0);
    else
        launch_late(stream);
    if (scenario_has("destroyed"))
        CHECK(cuStreamDestroy(stream));
    exit(0);
}

/* Standard error becomes a pipe. Once a hang has been reported there, it is filled and never read again, so
 * the line that withdraws the hang cannot be written. Run it with the option `hang`. */
static void full_stderr(void)
{
    char line[1024] = "";
    int ends[2];
    EXPECT(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    FILE *reading = fdopen(ends[0], "r");
    scenario_hold(scenario_stream());
    while (!strstr(line, "SUMMARY"))
        EXPECT(fgets(line, sizeof line, reading));
    EXPECT(fgetc(reading) == '\n');
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    while (write(ends[1], "x", 1) == 1)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    scenario_release();
    CHECK(cuMemAlloc(&buffer, 4096));
}

SCENARIOS(SCENARIO(fault_at_exit), SCENARIO(full_stderr))
