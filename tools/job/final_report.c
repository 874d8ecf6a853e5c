#include "tools/job/final_report.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/shared/journal/rewrite.h"
#include "tools/diagnosis/journal/fate.h"
#include "tools/diagnosis/journal/journals.h"
#include "tools/diagnosis/order.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

struct final_report {
    struct report report;
    struct journals *journals;
    const char *run;
    size_t with_findings;
};

/* A process that ends by _exit or a signal cannot shrink its own journal. `header` is a private mapping, so
 * changing it leaves the file alone. */
static void shrink(const struct final_report *final, struct journal_header *header, const char *path,
                   bool has_findings)
{
    bool clean = job_end_is_success(final->report.job) && !has_findings;
    if (clean)
        header->state = JOURNAL_EXITED;
    rewrite_compact(path, path, header, clean);
}

static bool has_spare_room(const struct journal_header *header)
{
    const struct journal_section *strings = &header->sections[SECTION_STRINGS];
    return strings->count < strings->capacity;
}

static void read_own(struct final_report *final, int descriptor, const char *path)
{
    struct stat status;
    struct journal journal;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (uint64_t)status.st_size > JOURNAL_SIZE_LIMIT)
        return;
    size_t size = (size_t)status.st_size, before = final->report.findings.count;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return;
    if (!journal_parse(&final->report.arena, bytes, size, &journal) &&
        strcmp(journal.header.run, final->run) == 0) {
        journals_diagnose(final->journals, &journal, path);
        bool has_findings = final->report.findings.count > before;
        final->with_findings += has_findings;
        if (has_spare_room(&journal.header) && !journal.partial && fate_has_ended(&journal))
            shrink(final, bytes, path, has_findings);
    }
    munmap(bytes, size);
}

bool final_report_print(const char *folder, const char *run, const struct job_end *job)
{
    struct final_report final = {.report.job = job, .run = run};
    struct report *report = &final.report;
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    final.journals = journals_begin(report, JOURNALS_RUN_ENDED);
    for (int i = 0; i < count; free(entries[i++])) {
        const char *path = arena_printf(&report->arena, "%s/%s", folder, entries[i]->d_name);
        int descriptor =
            *entries[i]->d_name == '.' ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
        if (descriptor >= 0) {
            read_own(&final, descriptor, path);
            close(descriptor);
        }
    }
    if (count >= 0)
        free(entries);
    journals_finish(final.journals);
    order_findings(report);
    /* Among several processes' findings the root cause is hard to spot, so it is printed again. */
    if (final.with_findings > 1 && report->findings.count)
        report->findings.items[0]->shown = false;
    if (report->coverage.known || job_end_signal(job))
        render_text(stderr, report, false);
    if (report->findings.count) /* not a note, because wrapping would break the command */
        text_complain("to see this again: cufence report %s",
                      text_shell_path(&report->arena,
                                      final.with_findings > 1 ? folder : report->findings.items[0]->source));
    bool failed = finding_any_error(report);
    arena_release(&report->arena);
    return failed;
}
