/* JAX and TensorFlow, through XLA's stream executor and its allocator. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (match_any(scan->text,
                  ANY_OF("RESOURCE_EXHAUSTED: %*ut of memory", "RESOURCE_EXHAUSTED: Failed to allocate",
                         "Resource exhausted: Out of memory", "OOM when allocating tensor%*GPU"),
                  &found))
        return failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY) != NULL;
    if (match(scan->text, "Failed to launch CUDA kernel: %w with", &found)) {
        struct log_event *event = failure_open(scan, "XLA");
        char call[128];
        int length = snprintf(call, sizeof call, "the launch of %.*s", (int)MIN(found.texts[0].length, 100),
                              found.texts[0].start);
        if (event)
            failure_returned_by(scan, (struct slice){call, (size_t)length});
        return event != NULL;
    }
    /* XLA's allocator retries with smaller sizes, so one failed attempt is only a warning. */
    if (match(scan->text, "ailed to allocate %* from device: ", &found) && !strstr(scan->text, "Error: ")) {
        struct log_event *event = failure_open(scan, "XLA");
        if (event && event->finding.kind == KIND_OUT_OF_MEMORY)
            event->finding.severity = SEVERITY_WARNING;
        return event != NULL;
    }
    return text_contains_any(scan->text, ANY_OF("XlaRuntimeError: ", "JaxRuntimeError: ")) &&
           failure_open(scan, NULL);
}

const struct format jax_format = {
    ANY_OF("RESOURCE_EXHAUSTED", "Resource exhausted", "OOM when allocating",
           " from device: ", "XlaRuntimeError", "JaxRuntimeError", "Failed to launch CUDA"),
    read_line,
    false,
};
