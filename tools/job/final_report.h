/* What `cufence run` does with its job's journals once the job has ended. */
#pragma once

#include <stdbool.h>

#include "tools/model/job_end.h"

/* Prints what the job's processes have not printed themselves, and the summary. Shrinks the journals that
 * they left at full size. Returns whether any has an error finding. */
bool final_report_print(const char *folder, const char *run, const struct job_end *job);
