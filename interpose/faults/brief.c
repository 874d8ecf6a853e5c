#include "interpose/faults/brief.h"

#include <inttypes.h>
#include <limits.h>

#include "interpose/base/log.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/stacks/sites.h"
#include "shim/driver.h"

static const char *place_of(uint32_t site) REQUIRES(main_lock)
{
    return sites_place(site) ? journal_text(sites_place(site)) : "an unknown line";
}

void brief_log(const struct journal_evidence *evidence)
{
    static const char *const what[] = {
        [EVIDENCE_FAULT] = "GPU fault",
        [EVIDENCE_DAMAGE] = "write outside a live buffer",
        [EVIDENCE_BAD_COPY] = "copy outside a live buffer",
        [EVIDENCE_BAD_FREE] = "invalid free",
        [EVIDENCE_REFUSED] = "refused call",
        [EVIDENCE_LEAK] = "leak",
        [EVIDENCE_HANG] = "hang",
        [EVIDENCE_CHANGED_SOURCE] = "change to pinned memory under a queued copy",
    };
    lock_take(&main_lock);
    const struct journal_launch *launch = journal_record(SECTION_KEPT, evidence->kept);
    const struct journal_kernel *kernel =
        launch && launch->kind == LAUNCH_KERNEL ? journal_record(SECTION_KERNELS, launch->what) : NULL;
    const char *name = kernel ? journal_text(kernel->name) : NULL,
               *launched = place_of(launch ? launch->site : 0), *allocated = place_of(evidence->buffer.site);
    lock_drop(&main_lock);
    log_line("%s%s%s", what[evidence->kind], evidence->result ? ": " : "",
             evidence->result ? driver_error_name((CUresult)evidence->result) : "");
    if (name)
        log_line("  likely kernel %s, launched at %s", name, launched);
    if (evidence->buffer.id)
        log_line("  at offset %" PRId64 " of a buffer of %" PRIu64 " bytes, allocated at %s",
                 (int64_t)(evidence->address - evidence->buffer.address), evidence->buffer.size, allocated);
    char path[PATH_MAX];
    if (file_sibling("", path, sizeof path))
        log_line("  the cufence command did not run; for the full report: cufence report %s", path);
    else
        log_line("  the full report needs a journal, and none could be written");
}
