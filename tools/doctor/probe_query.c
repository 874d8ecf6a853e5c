/* Tests, without a fault, whether the kernel module accepts the library's query for the fault record. The
 * query needs handles that libcuda creates by ioctl, so the command interposes ioctl. Outside this probe it
 * only forwards. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>

#include "interpose/shared/fault_record.h"
#include "tools/doctor/gpu.h"
#include "tools/doctor/machine.h"
#include "tools/doctor/probe.h"

static atomic_bool watching;
static _Thread_local bool asking, answered;

/* The module's status is the last word of a query. */
static bool is_accepted(unsigned long request, const char *query)
{
    uint32_t status;
    memcpy(&status, query + _IOC_SIZE(request) - sizeof status, sizeof status);
    return status == 0;
}

__attribute__((visibility("default"))) int ioctl(int descriptor, unsigned long request, ...)
{
    static __typeof__(ioctl) *_Atomic forward;
    va_list arguments;
    va_start(arguments, request);
    void *block = va_arg(arguments, void *);
    va_end(arguments);
    if (!forward)
        forward = dlsym(RTLD_NEXT, "ioctl");
    int result = forward(descriptor, request, block);
    if (result == 0 && asking)
        answered |= is_accepted(request, block);
    else if (result == 0 && watching)
        fault_record_watch(descriptor, request, block, 0);
    return result;
}

void probe_query(int device)
{
    watching = true;
    if (!GPU_TRY(cuInit(0)) || machine_driver_uses_mps() || !gpu_enter(device))
        return;
    asking = true;
    fault_record_read(&(struct journal_evidence){0});
    asking = false;
    probe_emit("record", json_boolean(answered));
}
