/* endings STEP...: starts CUDA, takes the steps below in the order given, and returns 0. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "examples/driver/support.h"

static void overrun_silently(void)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, 4000));
    LAUNCH(NULL, "fill_words", buffer, 0, 1001, 7);
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(buffer));
}

static void fault_unseen(void)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, 4096));
    LAUNCH(NULL, "fill_words", buffer, 0, 1025, 7);
}

static void fault(void)
{
    fault_unseen();
    fprintf(stderr, "the job got error %d\n", cuCtxSynchronize());
}

static void refuse_launch(void)
{
    cuLaunchKernel(support_kernel("do_nothing"), 1, 1, 1, 4096, 1, 1, 0, NULL, PARAMETERS(0), NULL);
}

static void hold_secret(void)
{
    char secret[64];
    CUdeviceptr buffer;
    memset(secret, 'Q', sizeof secret);
    CHECK(cuMemAlloc(&buffer, sizeof secret));
    CHECK(cuMemcpyHtoD(buffer, secret, sizeof secret));
    LAUNCH(NULL, "sum_bytes", buffer, 0, 4096, buffer);
    cuCtxSynchronize();
}

static uint32_t *flag;

static void spin(void)
{
    CHECK(cuMemAllocHost((void **)&flag, sizeof *flag));
    *flag = 0;
    LAUNCH(NULL, "spin_until", (uintptr_t)flag);
}

static void release(void)
{
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

static void synchronize(void)
{
    CHECK(cuCtxSynchronize());
}

static void await_file(void)
{
    while (access("go", F_OK) != 0)
        usleep(1000);
}

static void churn(void)
{
    for (uint64_t size = 1;; size = size % 5000 + 1) {
        CUdeviceptr buffer;
        CHECK(cuMemAllocAsync(&buffer, size, NULL));
        LAUNCH(NULL, "fill_bytes", buffer, 0, size, 7);
        CHECK(cuMemFreeAsync(buffer, NULL));
    }
}

/* More than the journal's table of live buffers starts with. */
static void hold_many_buffers(void)
{
    CUdeviceptr buffer;
    for (int i = 0; i < 10000; i++)
        CHECK(cuMemAllocAsync(&buffer, 24, NULL));
}

static void delete_folder(void)
{
    support_expect(system("rm -r \"${DELETE:-cufence-logs}\""), 0, "rm"); /* NOLINT(cert-env33-c) */
}

static void unwind(void)
{
    int (*run)(char **) = dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_LOCAL), "plugin_main");
    run(NULL);
}

static void ignore_children(void)
{
    signal(SIGCHLD, SIG_IGN);
}

static void break_standard_error(void)
{
    int ends[2];
    support_expect(pipe(ends), 0, "pipe");
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
}

static void forbid_files(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
}

static void on_abort(int number)
{
    static const char message[] = "the job's own handler\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) > 0 ? number : 1);
}

static void handle_abort(void)
{
    signal(SIGABRT, on_abort);
}

static void *volatile block;

/* glibc aborts with the lock of its heap held, if the process has threads. First the sizes that it would
 * serve without that lock are used up. */
static void abort_in_free(void)
{
    for (size_t size = 8; size <= 1024; size += 8)
        for (int i = 0; i < 8; i++)
            block = malloc(size);
    void *volatile twice = malloc(5000);
    block = malloc(5000);
    free(twice);
    free(twice); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static int stay(struct dl_phdr_info *object, size_t size, void *arrived)
{
    (void)object;
    (void)size;
    pthread_barrier_wait(arrived);
    return pause();
}

static void *stay_in_loader(void *arrived)
{
    dl_iterate_phdr(stay, arrived);
    return NULL;
}

/* Another thread holds the loader's lock for good. */
static void block_loader(void)
{
    static pthread_barrier_t arrived;
    pthread_t thread;
    pthread_barrier_init(&arrived, NULL, 2);
    support_expect(pthread_create(&thread, NULL, stay_in_loader, &arrived), 0, "pthread_create");
    pthread_barrier_wait(&arrived);
}

static void print_late(void)
{
    printf("last handler\n");
}

static void print(void)
{
    printf("buffered, ");
}

static void vanish(void)
{
    _exit(0);
}

static void segfault(void)
{
    signal(SIGSEGV, SIG_DFL); /* a sanitizer's handler would turn it into an exit status */
    raise(SIGSEGV);
}

static void be_killed(void)
{
    raise(SIGKILL);
}

static void fail(void)
{
    exit(3);
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"overrun_silently", overrun_silently},
    {"fault_unseen", fault_unseen},
    {"fault", fault},
    {"refuse_launch", refuse_launch},
    {"hold_secret", hold_secret},
    {"spin", spin},
    {"release", release},
    {"synchronize", synchronize},
    {"await_file", await_file},
    {"churn", churn},
    {"hold_many_buffers", hold_many_buffers},
    {"delete_folder", delete_folder},
    {"unwind", unwind},
    {"ignore_children", ignore_children},
    {"break_standard_error", break_standard_error},
    {"forbid_files", forbid_files},
    {"handle_abort", handle_abort},
    {"abort_in_free", abort_in_free},
    {"block_loader", block_loader},
    {"print", print},
    {"vanish", vanish},
    {"segfault", segfault},
    {"be_killed", be_killed},
    {"fail", fail},
    {"abort", abort},
};

int main(int argc, char **argv)
{
    if (support_has_argument(argc, argv, "print"))
        atexit(print_late); /* registered before cufence's, so it runs after */
    support_start(argc, argv);
    for (int i = 1; i < argc; i++) {
        size_t step = 0;
        while (strcmp(steps[step].name, argv[i]) != 0)
            support_expect(++step < sizeof steps / sizeof *steps, true, argv[i]);
        steps[step].take();
    }
}
