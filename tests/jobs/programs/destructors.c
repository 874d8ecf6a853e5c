/* destructors WHEN [WHAT...]: a buffer is freed at exit, by a handler that stands for a C++ global's
 * destructor. It is registered `before_init`, `before_context`, or is the program's own `fini`. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

static int argument_count;
static char **arguments;
static CUdeviceptr buffer;

static bool has(const char *word)
{
    return support_has_argument(argument_count, arguments, word);
}

static void destroy(void)
{
    if (has("overrun") || has("fault"))
        LAUNCH(NULL, "fill_bytes", buffer, has("fault") ? 4096 : -8, 8, 1);
    if (has("copy"))
        EXPECT(cuMemsetD8(buffer, 0, 8) != CUDA_SUCCESS);
    if (has("vanish"))
        _exit(0);
    if (has("keep"))
        return;
    CUresult result = has("async") ? cuMemFreeAsync(buffer, NULL) : cuMemFree(buffer);
    EXPECT(result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED || has("reset"));
    if (has("twice"))
        cuMemFree(buffer);
}

__attribute__((destructor)) static void fini(void)
{
    if (has("fini"))
        destroy();
}

/* As the CUDA runtime's own handler ends the context. */
static void reset(void)
{
    CHECK(cuDevicePrimaryCtxReset(0));
}

int main(int argc, char **argv)
{
    argument_count = argc;
    arguments = argv;
    if (has("before_init"))
        atexit(destroy);
    CHECK(cuInit(0));
    if (has("before_context"))
        atexit(destroy);
    if (has("reset"))
        atexit(reset);
    support_use_device(0);
    CHECK(cuMemAlloc(&buffer, 4096));
    LAUNCH(NULL, "fill_bytes", buffer, has("overrun_in_main") ? -8 : 0, 8, 1);
}
