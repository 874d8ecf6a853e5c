/* Launches that are still unfinished when the journal's rings come round. A fault or a hang may lie in any of
 * them, however much other streams have launched since. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

/* Whether it is being submitted, or its stream has yet to finish it. */
bool overdue_is_unfinished(const struct journal_launch *launch) REQUIRES(main_lock);
/* The rings are about to overwrite this launch or its parameters. Call it for each launch, in order. */
void overdue_consider(const struct journal_launch *launch) REQUIRES(main_lock);
/* The driver has answered for a launch that was considered while it was being submitted. */
void overdue_complete(const struct journal_launch *launch) REQUIRES(main_lock);
/* The parameters, if this is a record of SECTION_OVERDUE; else NULL. */
const void *overdue_bytes(const struct journal_launch *launch) REQUIRES(main_lock);
