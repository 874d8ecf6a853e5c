#include "tools/diagnosis/logs/advice.h"

#include <cuda.h>

#include "tools/model/errors.h"
#include "tools/text/text.h"

#define RUN "cufence run -- <the job's command>"
#define DOCTOR "cufence doctor"

static const struct advice by_kind[KIND_COUNT] = {
    [KIND_HARDWARE] = {"This is a fault of the GPU, its links or its firmware, not of the job's code.",
                       DOCTOR},
    [KIND_WRONG_DEVICE] = {"The log does not show which device the memory and the stream belong to.", RUN},
    [KIND_NO_KERNEL_IMAGE] =
        {"A library holds no code that this GPU and driver can run. This is a matter of how it was "
         "built, not a memory bug.",
         "cufence inspect <the framework's folder, or the extension>"},
    [KIND_OUT_OF_BOUNDS] = {"The log does not show which argument this is, or where it was allocated.", RUN},
    [KIND_USE_AFTER_FREE] = {"The log does not show which argument this is.", RUN},
    [KIND_UNINITIALIZED] =
        {"The log does not show where the buffer was allocated, or whether the value matters.",
         "cufence hunt -- <the job's command>"},
    [KIND_RACE] = {NULL, "put a barrier, such as __syncthreads(), between the two accesses"},
    [KIND_BARRIER] = {NULL,
                      "have every thread that the barrier or its mask counts on reach that same barrier"},
    [KIND_INVALID_FREE] = {"The log does not show where the pointer came from.", RUN},
    [KIND_DEVICE_ASSERT] = {"A kernel refused its input, most often an index or a label out of range.", RUN},
    [KIND_INVALID_LAUNCH] = {"The call was refused and nothing ran. The log does not show its arguments.",
                             RUN},
    [KIND_FAILED_CAPTURE] = {"A call did what is not allowed while a stream is captured into a graph.",
                             "move that call out of the capture, or run it once before"},
    [KIND_OUT_OF_MEMORY] =
        {"The GPU's memory ran out. This is not a memory bug: use a smaller batch or model, or stop "
         "what else holds the GPU.",
         "nvidia-smi"},
    [KIND_LIBRARY_ERROR] =
        {"The log does not show what lies behind this status. A library reports a kernel's fault, its "
         "own or an earlier one, in the same way.",
         RUN},
    [KIND_HANG] = {"The log does not show what was running at the time.",
                   "cufence run --hang 300 -- <the job's command>"},
    [KIND_LEAK] = {NULL, "cufence run --leaks on -- <the job's command>"},
};

/* `next` is NULL unless the error's number says more than its kind. */
static struct advice by_error(int64_t code)
{
    switch (code) {
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_STUB_LIBRARY:
    case ERRORS_INSUFFICIENT_DRIVER:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return (struct advice){
            "CUDA could not use the device. This is a matter of the machine's set-up, not a memory bug.",
            DOCTOR};
    case CUDA_ERROR_INVALID_DEVICE:
        return (struct advice){
            "The log does not show why. The job may ask for a GPU that it was not given, or an "
            "earlier error may have left it a wrong number.",
            "compare the job's device numbers with CUDA_VISIBLE_DEVICES and nvidia-smi -L"};
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
        return (struct advice){"The cause is an earlier call in the capture, which the log does not show.",
                               "look in the captured code for a synchronisation, a copy to the host or a "
                               "first use of a library"};
    default:
        return (struct advice){0};
    }
}

static struct advice for_hardware(const struct finding *finding)
{
    if (finding->certainty == CERTAINTY_SUSPECTED)
        return (struct advice){"The log does not show whether the machine or the job is at fault.", DOCTOR};
    if (finding->severity == SEVERITY_WARNING)
        return (struct advice){"The GPU can go on after this. Tell whoever runs the node if it recurs.",
                               DOCTOR};
    return by_kind[KIND_HARDWARE];
}

static struct advice for_fault(const struct finding *finding)
{
    bool named = finding->kernel.name;
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION)
        return (struct advice){
            named ? "The log does not show what the kernel was built for, or whether it came from PTX."
                  : "The log does not show which kernel it was, its library, or what it was built for.",
            RUN};
    return (struct advice){named ? "The log does not show which buffer the kernel meant."
                                 : "The log does not show which kernel it was, or which buffer.",
                           RUN};
}

/* A table's sentence is left out where the log does show what it calls unknown. */
static struct advice for_kind(const struct log_event *event)
{
    const struct finding *finding = &event->finding;
    struct advice advice = by_kind[finding->kind];
    if (finding->kind == KIND_HARDWARE)
        return for_hardware(finding);
    if (finding->kind == KIND_NO_KERNEL_IMAGE && finding->certainty == CERTAINTY_SUSPECTED)
        advice.unknown =
            "The log does not show that a kernel failed for this. A build that has PTX may still run.";
    if (finding->kind == KIND_RACE && !event->space && event->reporter == REPORTER_CHECKER)
        return (struct advice){NULL,
                               "make the kernel's stream wait for the stream that allocates the buffer"};
    if (finding->kind == KIND_LIBRARY_ERROR && (finding->error.known || event->reporter >= REPORTER_HINT))
        return (struct advice){"The log does not show what went wrong before this.", RUN};
    if (finding->kind == KIND_OUT_OF_MEMORY &&
        text_contains_any(finding->citations.items->text,
                          ANY_OF("HostAlloc", "MallocHost", "AllocHost", "HostRegister", "pinned memory")))
        return (struct advice){"The host had no more memory to pin. This is not the GPU's memory.",
                               "free -h; ulimit -l"};
    if (event->space || stack_own_frame(&finding->traces[TRACE_ALLOCATED]) ||
        (finding->kind == KIND_HANG && event->reporter <= REPORTER_ASSERTION))
        advice.unknown = NULL;
    return advice.next ? advice : for_fault(finding);
}

struct advice advice_for(const struct log_event *event)
{
    const struct finding *finding = &event->finding;
    if (event->reporter == REPORTER_CUFENCE)
        return (struct advice){"This is read back from a printed report. The job's journal holds more.",
                               "cufence report <the job's cufence-logs folder>"};
    if (event->reporter == REPORTER_CHECKER && log_events_is_drjits(event))
        return (struct advice){
            "Dr.Jit's debug mode left this access out. Without that mode, it goes to other memory.",
            finding->traces[TRACE_LAUNCHED].python.count
                ? "correct the index at that line, or mask the access with `active`"
                : "move that code into a function, for which Dr.Jit prints the line"};
    if (event->peer_or_hardware)
        return (struct advice){
            "The job's own bad access to another GPU's memory gives this, as when that GPU's process "
            "has freed it or died. So does a hardware error, which leaves Xids of ECC or NVLink errors too.",
            finding->kind == KIND_HARDWARE ? DOCTOR
            : event->bus                   ? RUN
                                           : "sudo dmesg | cufence report - <the job's log>"};
    struct advice advice = by_error(finding->error.value);
    return advice.next ? advice : for_kind(event);
}
