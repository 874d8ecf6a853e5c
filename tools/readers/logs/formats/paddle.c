/* Paddle: paddle/phi/core/enforce.h. The Python stack comes first, then the C++ one, then the summary. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_remarks(struct scan *scan)
{
    struct match found;
    bool taken = strstr(scan->text, "[Hint: ") != NULL;
    if (match_any(scan->text, ANY_OF("(at %p:%u)", " at (%p:%u)"), &found) && !scan->process->stage++)
        failure_checked_at(scan, found.texts[0], found.numbers[0]);
    return taken;
}

/* The warning proves no failure, because the build's PTX may still run. */
static bool read_incompatible(struct scan *scan)
{
    struct match found;
    if (!match(scan->text,
               "machine is %w, which is not compatible with Paddle installation with arch:", &found))
        return false;
    struct finding *finding = &scan_open(scan, REPORTER_STATUS, KIND_NO_KERNEL_IMAGE)->finding;
    finding->certainty = CERTAINTY_SUSPECTED;
    finding->severity = SEVERITY_WARNING;
    scan_add_text(scan, &finding->facts, "Paddle was not built for this GPU's architecture, %s",
                  scan_keep(scan, found.texts[0]));
    while (match(found.end, "^ %u", &found))
        scan_add_text(scan, &finding->kernel.built_for, "sm_%" PRIu64, found.numbers[0]);
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    struct log_event *event = scan_event(scan);
    if (read_incompatible(scan))
        return true;
    if (event && match(scan->text, "[operator < %w > error]", &found)) {
        failure_returned_by(scan, found.texts[0]);
        return true;
    }
    if (match(scan->text, "Out of memory error on GPU %u", &found)) {
        if ((event = failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY)))
            event->finding.process.gpu = KNOWN(found.numbers[0]);
    } else if (match_any(scan->text,
                         ANY_OF("ExternalError: ", "(External) ", " at (%p:%d)", "CUDA error(%d)",
                                "Cuda error(%d)"),
                         &found)) {
        event = failure_open(scan, "Paddle");
    } else {
        return event && read_remarks(scan);
    }
    if (event)
        read_remarks(scan);
    return event != NULL;
}

const struct format paddle_format = {
    ANY_OF("ExternalError", "(External)", "CUDA error(", "Cuda error(", " at (/",
           "Out of memory error on GPU", "compatible with Paddle"),
    read_line,
    false,
};
