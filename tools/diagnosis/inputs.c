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

/* Files that one note tells of. */
struct noted {
    size_t count;
    const char *first;
};

struct inputs {
    struct report *report;
    struct logs *logs;
    struct journals *journals;
    struct inputs_tally tally;
    struct index seen;
    size_t repeated;
    struct noted skipped, packed, empty;
};

static void fail(struct inputs *inputs, const char *path, const char *cause)
{
    text_complain("cannot read %s: %s", path, cause);
    inputs->tally.failed++;
}

static void note(struct inputs *inputs, struct noted *noted, const char *path)
{
    if (!noted->count++)
        noted->first = arena_copy(&inputs->report->arena, path);
}

/* A file may be named twice, or be reached both by its name and through its folder. */
static bool was_read(struct inputs *inputs, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           !index_add_file(&inputs->seen, &status);
}

/* Journals and core dumps are read by position, so a pipe or a packed file is spooled first. */
static const char *read_by_position(struct inputs *inputs, struct decompress *input, const char *path,
                                    bool from_stdin)
{
    int file = spool_to_file(input, JOURNAL_SIZE_LIMIT);
    if (file < 0)
        return errno == EFBIG ? "a pipe or a packed file may give at most 1 GiB; unpack it into a file"
                              : strerror(errno);
    const char *failure = journal_is_journal(input->start, input->start_size)
                              ? journals_read(inputs->journals, file, from_stdin ? NULL : path)
                              : journals_read_dump(inputs->journals, file, path);
    close(file);
    inputs->tally.read += !failure;
    return failure;
}

static const char *read_log(struct inputs *inputs, struct decompress *input, const char *path, bool named)
{
    enum logs_result result = logs_read(inputs->logs, input, path);
    if (input->error)
        return strerror(input->error);
    if (result == LOGS_EMPTY && input->damaged)
        return "it is cut or damaged, and nothing could be unpacked";
    if (result == LOGS_NOT_TEXT && named)
        return "it is not a journal, a GPU core dump or a text log";
    if (result == LOGS_NOT_TEXT || result == LOGS_EMPTY)
        note(inputs, result == LOGS_EMPTY ? &inputs->empty : &inputs->skipped, path);
    inputs->tally.read += result != LOGS_NOT_TEXT;
    return result == LOGS_TEXT_ENDS ? "it begins as a log, but goes on with bytes that are not text" : NULL;
}

/* Gives NULL, or the cause of the failure. What is in no known format is one only if the user `named` it. */
static const char *read_unpacked(struct inputs *inputs, struct decompress *input, const char *path,
                                 bool named, bool from_stdin)
{
    const char *packing = decompress_other_packing(input);
    bool is_journal = journal_is_journal(input->start, input->start_size);
    if (is_journal && !named && *text_file_name(path) == '.') /* a draft, which the finished file replaces */
        return NULL;
    if (is_journal || core_is_dump(input->start, input->start_size))
        return read_by_position(inputs, input, path, from_stdin);
    if (!packing)
        return read_log(inputs, input, path, named);
    if (named)
        return arena_printf(&inputs->report->arena, "it is packed with %s; unpack it first", packing);
    /* PyTorch and NumPy save their arrays as zip files. */
    bool is_data = strcmp(packing, "zip") == 0 && !text_ends_with(path, ".zip");
    note(inputs, is_data ? &inputs->skipped : &inputs->packed, path);
    return NULL;
}

static void read_descriptor(struct inputs *inputs, int descriptor, const char *path, bool named)
{
    struct report *report = inputs->report;
    struct decompress input;
    if (!decompress_open(&input, descriptor)) {
        fail(inputs, path, strerror(errno));
        return;
    }
    size_t before = inputs->tally.read;
    const char *failure = read_unpacked(inputs, &input, path, named, descriptor == STDIN_FILENO);
    if (failure)
        fail(inputs, path, failure);
    if (input.damaged && inputs->tally.read > before) {
        report->partial = true;
        finding_add_line(report, &report->notes, "%s is cut or damaged, and could be unpacked only in part",
                         path);
    }
    decompress_close(&input);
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
        note(inputs, &inputs->skipped, entry->fts_path);
}

static size_t files_met(const struct inputs *inputs)
{
    return inputs->tally.read + inputs->tally.failed + inputs->repeated;
}

static void read_folder(struct inputs *inputs, char *path)
{
    size_t before = files_met(inputs), packed = inputs->packed.count;
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk) {
        fail(inputs, path, strerror(errno));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(walk));)
        read_entry(inputs, entry);
    fts_close(walk);
    if (files_met(inputs) == before)
        fail(inputs, path,
             inputs->packed.count > packed ? "the folder holds only packed files; unpack them first"
                                           : "the folder holds no journal, GPU core dump or text log");
}

static void add_notes(const struct inputs *inputs)
{
    struct report *report = inputs->report;
    struct arena *arena = &report->arena;
    if (inputs->empty.count == 1)
        finding_add_line(report, &report->notes, "%s is empty", inputs->empty.first);
    else if (inputs->empty.count)
        finding_add_line(report, &report->notes, "%s inputs are empty, such as %s",
                         text_number(arena, inputs->empty.count), inputs->empty.first);
    if (inputs->packed.count)
        finding_add_line(report, &report->notes, "skipped %s, such as %s; unpack what should be read",
                         text_count(arena, inputs->packed.count, "packed file", "packed files"),
                         inputs->packed.first);
    if (inputs->skipped.count)
        finding_add_line(
            report, &report->notes, "skipped %s, such as %s",
            text_count(arena, inputs->skipped.count, "file that is no log", "files that are no logs"),
            inputs->skipped.first);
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
    add_notes(&inputs);
    return inputs.tally;
}
