#include "tools/diagnosis/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/diagnosis/logs/causes.h"
#include "tools/readers/core/core.h"
#include "tools/readers/logs/logs.h"
#include "tools/readers/spool.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

struct inputs {
    struct report *report;
    struct logs *logs;
    struct journals *journals;
    struct inputs_tally tally;
    struct index seen;
    size_t repeated, skipped;
    const char *first_skipped;
};

static void fail(struct inputs *inputs, const char *path, const char *cause)
{
    text_complain("cannot read %s: %s", path, cause);
    inputs->tally.failed++;
}

static void skip(struct inputs *inputs, const char *path)
{
    if (!inputs->skipped++)
        inputs->first_skipped = arena_copy(&inputs->report->arena, path);
}

/* A file may be named twice, or be reached both by its name and through its folder. */
static bool was_read(struct inputs *inputs, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           !index_add_file(&inputs->seen, &status);
}

/* Returns whether it is a journal or a core dump. Both are read by position, so a pipe is spooled first. */
static bool read_binary(struct inputs *inputs, int descriptor, const char *path, bool named)
{
    unsigned char start[CORE_START_BYTES];
    size_t size = spool_peek(descriptor, start, sizeof start);
    bool is_journal = journal_is_journal(start, size);
    if (!is_journal && !core_is_dump(start, size))
        return false;
    if (is_journal && !named && *text_file_name(path) == '.') /* a draft, which the finished file replaces */
        return true;
    int file = spool_to_file(descriptor, JOURNAL_SIZE_LIMIT);
    const char *failure =
        file < 0     ? strerror(errno)
        : is_journal ? journals_read(inputs->journals, file, descriptor == STDIN_FILENO ? NULL : path)
                     : journals_read_dump(inputs->journals, file, path);
    if (failure)
        fail(inputs, path, failure);
    else
        inputs->tally.read++;
    if (file >= 0)
        close(file);
    return true;
}

/* What is in no known format is an error only if the user `named` it. */
static void read_descriptor(struct inputs *inputs, int descriptor, const char *path, bool named)
{
    if (read_binary(inputs, descriptor, path, named))
        return;
    enum logs_result result = logs_read(inputs->logs, descriptor, path);
    if (result == LOGS_READ)
        inputs->tally.read++;
    else if (result == LOGS_FAILED)
        fail(inputs, path, strerror(errno));
    else if (named)
        fail(inputs, path, "it is not a journal, a GPU core dump or a text log");
    else
        skip(inputs, path);
}

static void read_file(struct inputs *inputs, const char *path, bool named)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) {
        fail(inputs, path, strerror(errno));
        return;
    }
    if (was_read(inputs, descriptor))
        inputs->repeated++;
    else
        read_descriptor(inputs, descriptor, path, named);
    close(descriptor);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strverscmp((*left)->fts_name, (*right)->fts_name);
}

/* Links to files are followed, links to folders are not, and pipes and devices are never opened. */
static void read_entry(struct inputs *inputs, const FTSENT *entry)
{
    struct stat status;
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        fail(inputs, entry->fts_path, strerror(entry->fts_errno));
    else if (strcmp(entry->fts_name, INPUTS_HUNT_REPORT) == 0)
        return;
    else if (stat(entry->fts_path, &status) == 0 && S_ISREG(status.st_mode))
        read_file(inputs, entry->fts_path, false);
    else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
        skip(inputs, entry->fts_path);
}

static size_t files_met(const struct inputs *inputs)
{
    return inputs->tally.read + inputs->tally.failed + inputs->repeated;
}

static void read_folder(struct inputs *inputs, char *path)
{
    size_t before = files_met(inputs);
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk) {
        fail(inputs, path, strerror(errno));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(walk));)
        read_entry(inputs, entry);
    fts_close(walk);
    if (files_met(inputs) == before)
        fail(inputs, path, "the folder holds no journal, GPU core dump or text log");
}

struct inputs_tally inputs_read(struct report *report, char *const *paths, int count,
                                enum journals_purpose purpose)
{
    struct inputs inputs = {
        .report = report, .logs = logs_begin(report), .journals = journals_begin(report, purpose)};
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (strcmp(paths[i], "-") == 0)
            read_descriptor(&inputs, STDIN_FILENO, "<stdin>", true);
        else if (stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode))
            read_folder(&inputs, paths[i]);
        else
            read_file(&inputs, paths[i], true);
    }
    journals_finish(inputs.journals);
    causes_conclude(logs_events(inputs.logs));
    logs_release(inputs.logs);
    index_release(&inputs.seen);
    if (inputs.skipped)
        finding_add_line(
            report, &report->notes, "skipped %s, such as %s",
            text_count(&report->arena, inputs.skipped, "file that is no log", "files that are no logs"),
            inputs.first_skipped);
    return inputs.tally;
}
