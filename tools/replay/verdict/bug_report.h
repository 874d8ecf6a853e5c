/* The folder for a bug report: REPORT.md, a picture, and the launch. */
#pragma once

#include "tools/replay/experiment/experiment.h"

/* Makes a new folder, and adds it to the finding. With `numbered`, a number is put after a name that is
 * taken. Returns NULL, or the cause of the failure. */
const char *bug_report_write(struct report *report, const char *path, bool numbered, struct finding *finding,
                             const struct launch *launch, const struct experiment *experiment);
