/* A wait for another GPU that timed out, in any library's words. */
#include <string.h>

#include "tools/readers/logs/formats/failure.h"
#include "tools/readers/logs/formats/words.h"

/* Most lines with the word only set a limit. */
static const char *timeout_in(const char *text)
{
    struct match found;
    const char *at = words_find(text, ANY_OF("timed out"));
    if (at)
        return at;
    return match_any(text,
                     ANY_OF(" timeout, %w: %d", " timeout check failed", " timeout for %*, %w: %d",
                            " timeout waiting", " timeout expired", " timeout detected", " timeout after ",
                            "rror: %* timeout$"),
                     &found)
               ? strstr(found.start, " timeout") + 1
               : NULL;
}

static bool read_line(struct scan *scan)
{
    const char *text = scan->text, *at = scan->alarming && !scan->warning ? timeout_in(text) : NULL;
    if (!at || words_are_hypothetical(text, at) ||
        words_find(text, ANY_OF("info", "warn", "warning", "retrying")))
        return false;
    /* These libraries wait inside a kernel, which prints the line and then traps. */
    bool in_kernel = words_find(text, ANY_OF("nvl", "nvshmem", "deepep", "deepgemm"));
    if (!in_kernel && !words_find(text, ANY_OF("nccl")))
        return false;
    struct log_event *event =
        failure_open_as(scan, in_kernel ? REPORTER_ASSERTION : REPORTER_PEER, KIND_HANG);
    if (!event)
        return false;
    event->sticky = in_kernel;
    event->by_words = event->secondhand = event->finding.victim = true;
    event->finding.certainty = CERTAINTY_SUSPECTED;
    scan_add_text(scan, &event->finding.facts, "%s for another GPU timed out",
                  in_kernel ? "a kernel's wait" : "a wait");
    scan_add_text(scan, &event->finding.notes,
                  "Look at the ranks that did not time out, and at the links between them.");
    return true;
}

const struct format timeout_format = {NO_KEYWORDS, read_line, true};
