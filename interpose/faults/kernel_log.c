#include "interpose/faults/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interpose/base/hot.h"
#include "interpose/base/time.h"

static const char *after(const char *line, const char *text)
{
    const char *found = strstr(line, text);
    return found ? found + strlen(text) : NULL;
}

/* With core dumps armed the driver logs an UNRECOGNIZED fault whose address means nothing. */
bool kernel_log_parse(const char *line, int pid, struct journal_evidence *evidence)
{
    const char *process = after(line, "): 31, pid="), *address = after(line, "faulted @ 0x"),
               *type = after(line, " ACCESS_TYPE_");
    char *rest;
    if (!strstr(line, "NVRM: Xid") || !process || !address || !type || strstr(line, "UNRECOGNIZED") ||
        strtol(process, NULL, 10) != pid)
        return false;
    evidence->address = strtoull(address, &rest, 16);
    if (*rest == '_')
        evidence->address = evidence->address << 32 | strtoull(rest + 1, NULL, 16);
    evidence->access = strstr(type, "ATOMIC")  ? JOURNAL_ATOMIC
                       : strstr(type, "WRITE") ? JOURNAL_WRITE
                       : strstr(type, "READ")  ? JOURNAL_READ
                                               : JOURNAL_ACCESS_UNKNOWN;
    evidence->source = SOURCE_KERNEL_LOG;
    return true;
}

/* Each read gives one record: "priority,number,microseconds,flags;text". */
void kernel_log_read(struct journal_evidence *evidence)
{
    LARGE static char record[8192];
    int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    uint64_t now = time_steady();
    if (log < 0)
        return;
    for (ssize_t size; (size = read(log, record, sizeof record - 1)) > 0 || (size < 0 && errno == EPIPE);) {
        record[size > 0 ? size : 0] = '\0';
        const char *number = after(record, ","), *time = number ? after(number, ",") : NULL;
        if (time && strtoull(time, NULL, 10) * MICROSECOND + 60 * SECOND > now)
            kernel_log_parse(record, getpid(), evidence);
    }
    close(log);
}
