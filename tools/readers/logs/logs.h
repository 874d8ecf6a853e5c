/* Text logs of any job, read once from start to end in bounded memory. */
#pragma once

#include "tools/model/log_events.h"

enum logs_result {
    LOGS_READ,     /* a cut or damaged log counts too; the report is then marked partial */
    LOGS_NOT_TEXT, /* nothing was taken from it */
    LOGS_FAILED    /* errno says why */
};

struct logs *logs_begin(struct report *report);
/* Reads to the end of `descriptor`, which may be a pipe, and leaves it open. Citations carry `name`. */
enum logs_result logs_read(struct logs *logs, int descriptor, const char *name);
/* What the logs read so far show, for causes_conclude. It lasts until logs_release. */
struct log_events *logs_events(struct logs *logs);
void logs_release(struct logs *logs);
