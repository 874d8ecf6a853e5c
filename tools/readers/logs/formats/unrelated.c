/* Failures that are not known to be the GPU's. The report names them in a note when a log holds nothing else,
 * or only ranks that waited. The kind of such an event is never shown. */
#include <string.h>

#include "tools/model/errors.h"
#include "tools/readers/logs/formats/codes.h"
#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/formats/words.h"

enum {
    MESSAGE_LINES = 3 /* how many of an exception's further lines are read */
};

static const char of_the_host[] = "an exception that is not the GPU's";
static const char unknown[] = "an exception that may be the GPU's, in words that cufence does not know";

static bool may_be_the_gpus(const char *text)
{
    struct code code;
    if (strstr(text, "No space left on device"))
        return false;
    const struct cuda_error *error =
        codes_next(text, text, &code) ? errors_by_code((int64_t)code.number) : NULL;
    return (error && error->sticky) || words_speak_of_gpu(text) || strcasestr(text, "alloc") ||
           strcasestr(text, "memory") ||
           words_find(text, ANY_OF("kernel", "triton", "nvidia", "oom", "device", "stream"));
}

static bool read_line(struct scan *scan)
{
    struct match found;
    const struct traceback *traceback = &scan->process->traceback;
    struct log_event *event = scan_event(scan);
    const char *statement = NULL;
    if (text_contains_any(scan->text, ANY_OF("Out of memory: Kill", "out of memory: Kill", "oom-kill",
                                             "oom_kill event", "OOMKilled", "DefaultCPUAllocator: "))) {
        statement = "that the host's memory ran out, not the GPU's";
    } else if (traceback->state == TRACEBACK_RAISED && traceback->python.count &&
               match_any(scan->text, ANY_OF("^%p: ", "^%pError$", "^%pError:$"), &found) &&
               !strstr(scan->text, "In user code")) {
        const char *raiser = traceback->python.items[traceback->python.count - 1].file;
        bool in_gpu_code = text_contains_any(raiser, ANY_OF("/cuda/", "cupy", "/triton/"));
        statement = in_gpu_code || may_be_the_gpus(scan->text) ? unknown : of_the_host;
    } else if (event && event->statement == of_the_host && scan->process->stage++ < MESSAGE_LINES &&
               words_speak_of_gpu(scan->text)) {
        event->statement = unknown;
    }
    if (statement)
        scan_open(scan, REPORTER_UNRELATED, KIND_HANG)->statement = statement;
    return statement != NULL;
}

const struct format unrelated_format = {
    ANY_OF("of memory: Kill", "oom-kill", "oom_kill event", "OOMKilled", "DefaultCPUAllocator"),
    read_line,
    true,
};
