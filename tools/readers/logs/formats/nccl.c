/* NCCL's own errors, and the watchdog in PyTorch's ProcessGroupNCCL.cpp. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_timeout(struct scan *scan)
{
    struct match found;
    if (!text_contains_any(scan->text, ANY_OF("Watchdog caught coll", "operation timeout: WorkNCCL",
                                              "watchdog got stuck", "Timeout at NCCL work")))
        return false;
    struct log_event *event = failure_open_as(scan, REPORTER_PEER, KIND_HANG);
    if (!event)
        return true;
    event->finding.victim = true;
    event->finding.severity = SEVERITY_ERROR;
    if (match(scan->text, "SeqNum=%u, OpType=%w%* ran for %u milli", &found))
        scan_add_text(scan, &event->finding.facts,
                      "collective %" PRIu64 ", %.*s, had not finished after %" PRIu64 " s", found.numbers[0],
                      (int)found.texts[0].length, found.texts[0].start, found.numbers[1] / 1000);
    scan_add_text(
        scan, &event->finding.notes,
        "A rank that times out only waited. Look at the ranks that did not: one died, hung, or skipped "
        "the collective.");
    return true;
}

static bool read_error(struct scan *scan)
{
    struct match found;
    bool lost_peer = text_contains_any(
        scan->text, ANY_OF("ncclRemoteError", "remote process exited", "communicator was aborted"));
    if (!lost_peer &&
        !match_any(scan->text,
                   ANY_OF("NCCL error in", "NCCL error: ", "NCCL error(", "NCCL Error %d", "nccl%wError: "),
                   &found))
        return false;
    if (failure_open(scan, NULL))
        return true;
    bool own = strstr(scan->text, "nhandled cuda error") || strstr(scan->text, "ncclUnhandledCudaError");
    struct log_event *event =
        failure_open_as(scan, own ? REPORTER_STATUS : REPORTER_PEER, KIND_LIBRARY_ERROR);
    if (!event)
        return true;
    event->finding.victim = !own;
    event->finding.kernel.library = "NCCL";
    scan_add_text(scan, &event->finding.facts,
                  own         ? "a CUDA call failed inside NCCL"
                  : lost_peer ? "NCCL lost another rank"
                              : "NCCL failed");
    scan_add_text(scan, &event->finding.notes, "With NCCL_DEBUG=WARN, NCCL prints its reason.");
    return true;
}

/* NCCL does not say which call it was. */
static bool read_cuda_failure(struct scan *scan)
{
    if (!strstr(scan->text, "Cuda failure ") || !failure_open(scan, "NCCL"))
        return false;
    failure_returned_by(scan, (struct slice){"NCCL", 4});
    return true;
}

static bool read_line(struct scan *scan)
{
    return read_timeout(scan) || read_cuda_failure(scan) || read_error(scan);
}

const struct format nccl_format = {
    ANY_OF("Watchdog caught", "timeout: WorkNCCL", "watchdog got stuck", "Timeout at NCCL work", "NCCL error",
           "NCCL Error", "Cuda failure ", "ncclRemoteError", "ncclSystemError", "ncclInternalError",
           "ncclUnhandledCudaError", "remote process exited", "NCCL communicator was aborted"),
    read_line,
    false,
};
