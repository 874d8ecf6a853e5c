/* Triton: gpuAssert in third_party/nvidia/backend/driver.c, and triton/runtime/errors.py. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (!match(scan->text, "out of resource: %s, Required: %u, Hardware limit: %u", &found))
        return strstr(scan->text, "Triton Error [CUDA]") && failure_open(scan, "Triton");
    struct log_event *event = failure_open_as(scan, REPORTER_CALL, KIND_INVALID_LAUNCH);
    if (event)
        scan_add_text(scan, &event->finding.facts,
                      "a Triton kernel needs more %.*s than the GPU has: %" PRIu64 " of %" PRIu64,
                      (int)found.texts[0].length, found.texts[0].start, found.numbers[0], found.numbers[1]);
    return true;
}

const struct format triton_format = {ANY_OF("Triton Error [CUDA]", "out of resource: "), read_line, false};
