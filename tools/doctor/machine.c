#include "tools/doctor/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/driver.h"

bool machine_has_mps(void)
{
    char control[PATH_MAX];
    const char *folder = getenv("CUDA_MPS_PIPE_DIRECTORY");
    snprintf(control, sizeof control, "%s/control", folder && *folder ? folder : "/tmp/nvidia-mps");
    return access(control, F_OK) == 0;
}

bool machine_driver_uses_mps(void)
{
    int count = 0, shared = 0;
    driver.cuDeviceGetCount(&count);
    for (CUdevice device = 0; device < count; device++)
        if (driver.cuDeviceGetAttribute(&shared, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device) == CUDA_SUCCESS &&
            shared)
            return true;
    return false;
}

const char *machine_other_tool(void)
{
    static const char *const signs[] = {
        "CUDA_INJECTION64_PATH",     "NV_SANITIZER_INJECTION_PORT_BASE", "NV_NSIGHT_INJECTION_PORT_BASE",
        "NSYS_PROFILING_SESSION_ID", "CUDA_DEVICE_WAITS_ON_EXCEPTION",   "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        const char *value = getenv(signs[i]);
        if (value && *value && strcmp(value, "0") != 0)
            return signs[i];
    }
    return NULL;
}

/* Some containers put /dev/null in the log's place, which opens and has nothing to read. */
const char *machine_kernel_log_trouble(void)
{
    char record[8192];
    int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log < 0)
        return strerror(errno);
    ssize_t size = read(log, record, sizeof record);
    int error = errno;
    close(log);
    if (size < 0)
        return error == EAGAIN || error == EPIPE ? NULL : strerror(error);
    return size ? NULL : "it is empty";
}
