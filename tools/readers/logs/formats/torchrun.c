/* torchrun's account of its workers: torch/distributed/elastic/multiprocessing. Its "root cause" is merely
 * the first worker that it saw exit, so these lines are never more than echoes. */
#include <string.h>

#include "tools/readers/logs/formats/formats.h"

static struct log_event *open_exit(struct scan *scan, const char *statement)
{
    struct log_event *event = scan_open(scan, REPORTER_UNRELATED, KIND_HANG);
    event->statement = statement;
    event->finding.victim = true;
    event->finding.process = (struct process_facts){0};
    return event;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    if (match(scan->text, "failed (exitcode: %p) local_rank: %d", &found) ||
        match(scan->text, "exitcode : %p (pid: %d)", &found)) {
        open_exit(scan, match_is(found.texts[0], "-9")
                            ? "a worker that was killed, as happens when the host's memory runs out"
                            : "a worker that failed");
        return true;
    }
    return strstr(scan->text, "ChildFailedError") != NULL;
}

const struct format torchrun_format = {ANY_OF("failed (exitcode: ", "exitcode  :", "ChildFailedError"),
                                       read_line, false};
