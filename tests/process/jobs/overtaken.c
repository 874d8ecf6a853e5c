/* overtaken STEP...: one stream is held up by a kernel that spins, and the steps below give work to it and to
 * a second stream, which runs freely. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "examples/driver/support.h"

enum {
    MORE_THAN_THE_HISTORY = 150000,
    MORE_THAN_THE_RING = 20000,
    WIDE_PARAMETER = 4000,
    BETWEEN_WAITS = 500
};

static CUstream held, free_running;
static CUdeviceptr buffer;
static uint32_t *flags;
static CUfunction wide_kernel;

static void overrun(void)
{
    LAUNCH(held, "fill_words", buffer, 0, 1025, 7);
}

static void overrun_silently(void)
{
    LAUNCH(held, "fill_words", buffer, -1, 1, 7);
}

static void use_buffer(void)
{
    LAUNCH(free_running, "fill_bytes", buffer, 0, 1, 7);
}

static void launch_many(CUstream stream, CUfunction kernel, int count)
{
    static char parameter[WIDE_PARAMETER];
    for (int i = 1; i <= count; i++) {
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){parameter}, NULL));
        if (stream == free_running && (i % BETWEEN_WAITS == 0 || i == count))
            CHECK(cuStreamSynchronize(stream));
    }
}

static void many_launches(void)
{
    launch_many(free_running, support_kernel("do_nothing"), MORE_THAN_THE_HISTORY);
}

static void some_launches(void)
{
    launch_many(free_running, support_kernel("do_nothing"), MORE_THAN_THE_RING);
}

/* Loading waits for running kernels. */
static void load_wide_kernel(void)
{
    CUmodule module;
    CHECK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n"
                                    ".visible .entry wide(.param .align 8 .b8 bytes[4000])\n{\nret;\n}\n"));
    CHECK(cuModuleGetFunction(&wide_kernel, module, "wide"));
}

static void many_bytes(void)
{
    launch_many(free_running, wide_kernel, 5000);
}

static void backlog(void)
{
    launch_many(held, support_kernel("do_nothing"), MORE_THAN_THE_RING);
}

static void hold_again(void)
{
    LAUNCH(held, "spin_until", (uintptr_t)&flags[1]);
}

static void queue_another(void)
{
    LAUNCH(held, "sleep_for", 0);
}

/* From here on the second stream has unfinished work too. */
static void keep_busy(void)
{
    LAUNCH(free_running, "spin_until", (uintptr_t)&flags[1]);
}

static void release(void)
{
    __atomic_store_n(&flags[0], 1, __ATOMIC_RELEASE);
}

static void synchronize(void)
{
    cuStreamSynchronize(held);
}

static void wait_for_kill(void)
{
    puts("waiting");
    fflush(stdout);
    pause();
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"overrun", overrun},
    {"overrun_silently", overrun_silently},
    {"use_buffer", use_buffer},
    {"many_launches", many_launches},
    {"some_launches", some_launches},
    {"many_bytes", many_bytes},
    {"backlog", backlog},
    {"hold_again", hold_again},
    {"queue_another", queue_another},
    {"keep_busy", keep_busy},
    {"release", release},
    {"synchronize", synchronize},
    {"wait_for_kill", wait_for_kill},
};

int main(int argc, char **argv)
{
    support_start(argc, argv);
    load_wide_kernel();
    CHECK(cuStreamCreate(&held, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&free_running, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&buffer, 4096));
    CHECK(cuMemAllocHost((void **)&flags, 2 * sizeof *flags));
    flags[0] = flags[1] = 0;
    LAUNCH(held, "spin_until", (uintptr_t)&flags[0]);
    for (int i = 1; i < argc; i++) {
        size_t step = 0;
        while (strcmp(steps[step].name, argv[i]) != 0)
            support_expect(++step < sizeof steps / sizeof *steps, true, argv[i]);
        steps[step].take();
    }
}
