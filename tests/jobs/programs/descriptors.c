/* descriptors [lowered]: a process shares a buffer while it has no file descriptor to spare, and again
 * afterwards. With `lowered` its limit falls below the descriptors that are open, for a moment. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/jobs/programs/scenario.h"

enum {
    LIMIT = 128,
    WORDS = 1000
};

static int handles[2], replies[2];

static void guest(void)
{
    CUipcMemHandle handle;
    CUdeviceptr shared;
    close(handles[1]);
    while (read(handles[0], &handle, sizeof handle) == sizeof handle) {
        CHECK(cuIpcOpenMemHandle(&shared, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
        support_expect_words(shared, WORDS, 3);
        CHECK(cuIpcCloseMemHandle(shared));
        EXPECT(write(replies[1], "", 1) == 1);
    }
}

static void offer(const CUipcMemHandle *handle)
{
    EXPECT(write(handles[1], handle, sizeof *handle) == sizeof *handle);
}

static void await_reply(void)
{
    char reply;
    EXPECT(read(replies[0], &reply, 1) == 1);
}

static void owner(bool lowered)
{
    CUipcMemHandle handle;
    CUdeviceptr buffer;
    struct rlimit limit;
    int taken[LIMIT], count = 0;
    close(replies[1]);
    CHECK(cuMemAlloc(&buffer, WORDS * sizeof(uint32_t)));
    CHECK(cuMemsetD32(buffer, 3, WORDS));
    CHECK(cuCtxSynchronize());
    CHECK(cuIpcGetMemHandle(&handle, buffer));
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowered ? 1 : LIMIT, limit.rlim_max}) == 0);
    while ((taken[count] = dup(handles[0])) >= 0)
        count++;
    offer(&handle);
    if (lowered) {
        usleep(500000);
        EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    }
    await_reply();
    while (count)
        close(taken[--count]);
    offer(&handle);
    await_reply();
    close(handles[1]);
}

int main(int argc, char **argv)
{
    int status = 0;
    EXPECT(pipe(handles) == 0 && pipe(replies) == 0);
    pid_t child = fork();
    support_start(argc, argv);
    if (child == 0)
        guest();
    else
        owner(support_has_argument(argc, argv, "lowered"));
    EXPECT(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}
