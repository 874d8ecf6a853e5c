/* Failures that are not the GPU's. The report names them in a note when a log holds nothing else, or only
 * ranks that waited. The kind of such an event is never shown.
 */
#include <string.h>

#include "tools/readers/logs/formats/formats.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    const struct traceback *traceback = &scan->process->traceback;
    const char *statement = NULL;
    if (text_contains_any(scan->text, ANY_OF("Out of memory: Kill", "out of memory: Kill", "oom-kill",
                                             "oom_kill event", "OOMKilled", "DefaultCPUAllocator: ")))
        statement = "that the host's memory ran out, not the GPU's";
    else if (traceback->state == TRACEBACK_RAISED && traceback->python.count &&
             match(scan->text, "^%p: ", &found) && !strstr(scan->text, "In user code"))
        statement = "an exception that is not the GPU's";
    if (statement)
        scan_open(scan, REPORTER_UNRELATED, KIND_HANG)->statement = statement;
    return statement != NULL;
}

const struct format unrelated_format = {
    ANY_OF("of memory: Kill", "oom-kill", "oom_kill event", "OOMKilled", "DefaultCPUAllocator"),
    read_line,
    true,
};
