/* Text logs of any job, read once from start to end in bounded memory. */
#pragma once

#include "tools/model/log_events.h"
#include "tools/readers/decompress.h"

enum logs_result {
    LOGS_READ,
    LOGS_EMPTY,
    LOGS_NOT_TEXT, /* nothing was taken from it */
    LOGS_TEXT_ENDS /* a stream began as a log, and was given up when no more text came */
};

struct logs *logs_begin(struct report *report);
/* Citations carry `name`. The caller asks `input` whether it was damaged, or a read failed. */
enum logs_result logs_read(struct logs *logs, struct decompress *input, const char *name);
/* What the logs read so far show, for causes_conclude. It lasts until logs_release. */
struct log_events *logs_events(struct logs *logs);
void logs_release(struct logs *logs);
