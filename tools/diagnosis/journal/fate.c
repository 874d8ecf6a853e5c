#include "tools/diagnosis/journal/fate.h"

#include <string.h>

#include "tools/readers/journal/writer.h"

/* A worker that died just before its parent waits for init to reap it, and a container's init may never do
 * so. A process whose first thread has left also shows as a zombie, so the threads are counted. */
static bool is_zombie(struct arena *arena, pid_t pid)
{
    char text[4096];
    FILE *file = fopen(arena_printf(arena, "/proc/%d/status", pid), "re");
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return strstr(text, "\nState:\tZ") && strstr(text, "\nThreads:\t1\n");
}

/* In the other order, a zombie that is reaped between the two checks would pass both. */
bool fate_has_ended(const struct journal *journal)
{
    return writer_is_from_here(journal) &&
           (is_zombie(journal->arena, journal->header.pid) || writer_is_gone(journal));
}

static bool is_the_job(const struct diagnosis_context *diagnosis)
{
    const struct job_end *job = diagnosis->report->job;
    return job && job->pid == diagnosis->journal->header.pid && writer_is_from_here(diagnosis->journal);
}

const char *fate_text(const struct diagnosis_context *diagnosis)
{
    const struct journal *journal = diagnosis->journal;
    if (is_the_job(diagnosis))
        return job_end_text(diagnosis->arena, diagnosis->report->job);
    if (journal->header.state == JOURNAL_EXITED)
        return arena_printf(diagnosis->arena, "exited with status %d", journal->header.exit_status);
    if (!writer_is_from_here(journal)) {
        const char *host = journal_get_text(journal, journal->header.host);
        return arena_printf(diagnosis->arena, "recorded no exit, and may still run on %s",
                            host ? host : "its own machine");
    }
    /* A fault closes the journal, so even an orderly exit after it is not recorded. */
    if (fate_has_ended(journal))
        return journal->header.state == JOURNAL_RUNNING ? "died of a signal or called _exit" : "has ended";
    return writer_is_alive(journal) ? "is still running" : "has ended or is stopped";
}

const char *fate_of_lost_worker(const struct diagnosis_context *diagnosis)
{
    const struct journal *journal = diagnosis->journal;
    const struct job_end *job = diagnosis->report->job;
    if (!job || journal->header.state != JOURNAL_RUNNING || is_the_job(diagnosis))
        return NULL;
    /* Another machine's process cannot be looked at, so only a failed job gives a reason to doubt it. */
    if (writer_is_from_here(journal) ? !fate_has_ended(journal) : job_end_is_success(job))
        return NULL;
    int rank = journal->header.rank;
    const char *about = text_join(diagnosis->arena, journal_get_text(journal, journal->header.program),
                                  rank >= 0 ? arena_printf(diagnosis->arena, "rank %d", rank) : NULL);
    return arena_printf(diagnosis->arena, "process %d%s %s", journal->header.pid,
                        about ? arena_printf(diagnosis->arena, " (%s)", about) : "", fate_text(diagnosis));
}
