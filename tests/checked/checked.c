/* The checked library is the real one with its costly checks turned on, and with this file added. */
#include "tests/checked/checked.h"

#include <sys/uio.h>
#include <unistd.h>

#include "interpose/base/check.h"
#include "interpose/lifecycle/lifecycle.h"
#include "tests/checked/heap_checker.h"

void cufence_test_check_heap(void)
{
    const char *problem = lifecycle_started() ? heap_checker_run(job_heap) : NULL;
    if (problem)
        check_fatal("heap checker: %s", problem);
}

/* None of these waits for the GPU (driver 580). */
static bool never_blocks(const char *function)
{
    static const char *const functions[] = {"cuCtxGetCurrent",
                                            "cuCtxPushCurrent_v2",
                                            "cuCtxPopCurrent_v2",
                                            "cuThreadExchangeStreamCaptureMode",
                                            "cuMemAddressReserve",
                                            "cuMemCreate",
                                            "cuMemMap",
                                            "cuMemSetAccess",
                                            "cuMemUnmap",
                                            "cuMemRelease",
                                            "cuMemGetInfo_v2",
                                            "cuMemExportToShareableHandle",
                                            NULL};
    const char *const *known = functions;
    while (*known && strcmp(*known, function) != 0)
        known++;
    return *known != NULL;
}

void cufence_test_driver_called(const char *function)
{
    const char *lock = lock_innermost_held();
    if (lock && (strcmp(lock, "main_lock") == 0 || !never_blocks(function)))
        check_fatal("%s is held across %s", lock, function);
}

/* The linker sends the library's writes through these two. Standard error is left to log.c, whose last words
 * must get out whatever is held. */
__typeof__(write) __real_write, __wrap_write;
__typeof__(writev) __real_writev, __wrap_writev;

ssize_t __wrap_write(int descriptor, const void *bytes, size_t size)
{
    ASSERT(descriptor == STDERR_FILENO || !lock_innermost_held());
    return __real_write(descriptor, bytes, size);
}

ssize_t __wrap_writev(int descriptor, const struct iovec *parts, int count)
{
    ASSERT(!lock_innermost_held());
    return __real_writev(descriptor, parts, count);
}
