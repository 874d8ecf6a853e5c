/* Dr.Jit and Enoki before it: drjit-core's cuda_core.cpp and malloc.cpp. Any error ends the process at once.
 */
#include <cuda.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (strstr(scan->text, "jit_malloc(): out of memory"))
        return failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY) != NULL;
    struct log_event *event =
        match(scan->text, "_check(): %*API error", &found) ? failure_open(scan, "Dr.Jit") : NULL;
    if (!event)
        return false;
    event->secondhand = false;
    if (event->finding.kind == KIND_INVALID_LAUNCH && event->finding.error.value == CUDA_ERROR_INVALID_VALUE)
        event->finding.kind = KIND_LIBRARY_ERROR; /* the message does not say that it was a launch */
    if (match(found.end, " in %p:%u", &found))
        failure_checked_at(scan, found.texts[0], found.numbers[0]);
    return true;
}

const struct format drjit_format = {ANY_OF("_check(): ", "jit_malloc(): "), read_line, false};
