#include "tests/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/process/shell.h"

/* A process on a GPU spends most of its time waiting for the driver. */
enum {
    AT_ONCE_REAL = 12,
    AT_ONCE_SIMULATED = 2
};

struct arena job_arena;

static bool on_real_driver(void)
{
    const char *driver = getenv("CUFENCE_TEST_DRIVER");
    return driver && strcmp(driver, "real") == 0;
}

static void write_script(struct job *job, size_t number)
{
    const char *start = job->command;
    while (memchr(start, '=', strcspn(start, " ")))
        start += strcspn(start, " ") + 1;
    job->program = arena_copy_n(&job_arena, start, strcspn(start, " "));
    const char *run = job->hunts ? TEXT("hunt %s", job->hunts) : "run",
               *report =
                   job->hunts ? "{ cat $0.logs/hunt.json || echo {}; }" : "cufence report --json $0.logs";
    const char *script =
        TEXT("PATH=$BUILD/tests/jobs/programs:$BUILD/examples/driver:$PATH\n"
             "%s\n"
             "%.*s %scufence %s --dir $0.logs -- %s >$0.out 2>$0.err\n"
             "echo $? >$0.status\n"
             "%s >$0.json 2>>$0.err\n",
             on_real_driver() ? "" : "export LD_LIBRARY_PATH=$BUILD/sim", (int)(start - job->command),
             job->command, job->checked || SANITIZED ? "$BUILD/checked/bin/" : "", run, start, report);
    process_write(TEXT("job-%zu", number), script, strlen(script));
}

static const char *result_of(size_t number, const char *ending)
{
    return process_read(TEXT("%s/job-%zu.%s", process_scratch(), number, ending), NULL);
}

void job_run_all(struct job *jobs, size_t count)
{
    static size_t next;
    size_t first = next;
    for (size_t i = 0; i < count; i++)
        write_script(&jobs[i], next++);
    process_run("seq -f job-%%g %zu %zu | xargs -n 1 -P %d bash", first, next - 1,
                on_real_driver() ? AT_ONCE_REAL : AT_ONCE_SIMULATED);
    for (size_t i = 0; i < count; i++) {
        struct job *job = &jobs[i];
        job->outcome = (struct outcome){(int)strtol(result_of(first + i, "status"), NULL, 10),
                                        result_of(first + i, "out"), result_of(first + i, "err")};
        job->report = process_json((struct outcome){0, result_of(first + i, "json"),
                                                    TEXT("%s\n%s", job->command, job->outcome.err)});
    }
}

struct job job_run(const char *command)
{
    struct job job = {.command = command};
    job_run_all(&job, 1);
    return job;
}

struct job job_hunt(const char *options, const char *command)
{
    struct job job = {.command = command, .hunts = options};
    job_run_all(&job, 1);
    return job;
}

void job_assert_passes_natively(const char *command)
{
    struct outcome native = process_run("PATH=$BUILD/tests/jobs/programs:$PATH %s%s",
                                        on_real_driver() ? "" : "LD_LIBRARY_PATH=$BUILD/sim ", command);
    ck_assert_msg(native.status == 0, "%s ended with %d without cufence:\n%.2500s", command, native.status,
                  native.err);
}

struct job job_run_checked(const char *command)
{
    struct job job = {.command = command, .checked = true};
    job_run_all(&job, 1);
    return job;
}

static const char *as_text(json_t *value)
{
    if (!value || json_is_string(value))
        return value ? json_string_value(value) : "none";
    char *dump = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    const char *text = arena_copy(&job_arena, dump);
    free(dump);
    return text;
}

static const char *first_own_line(const struct job *job, json_t *trace)
{
    size_t index;
    json_t *frame;
    json_array_foreach (json_at(trace, "native"), index, frame)
        if (strstr(as_text(json_at(frame, "file")), TEXT("/%s.c", job->program)))
            return as_text(json_at(frame, "source"));
    return "none";
}

void job_assert_claims(const struct job *job, json_t *finding, const char *claims)
{
    for (char *claim = arena_copy(&job_arena, claims), *next; claim; claim = next ? next + 2 : NULL) {
        if ((next = strstr(claim, "; ")))
            *next = '\0';
        size_t length = strcspn(claim, "=~@");
        json_t *value = length ? json_at(finding, arena_copy_n(&job_arena, claim, length)) : finding;
        const char *found = claim[length] == '@' ? first_own_line(job, value) : as_text(value),
                   *wanted = claim + length + 1;
        ck_assert_msg(claim[length] == '=' ? strcmp(found, wanted) == 0 : strstr(found, wanted) != NULL,
                      "%.300s\nexpected %s, found %.600s\n%.2500s", job->command, claim, found,
                      job->outcome.err);
    }
}

void job_assert_ending(const struct job *job, int status, size_t findings)
{
    size_t found = json_array_size(json_at(job->report, "findings"));
    ck_assert_msg(job->outcome.status == status && found == findings,
                  "%.300s\nexpected status %d and %zu findings, not %d and %zu\n%.3000s", job->command,
                  status, findings, job->outcome.status, found, job->outcome.err);
    ck_assert_msg(!strstr(job->outcome.err, "Sanitizer") && !strstr(job->outcome.err, "runtime error"),
                  "%.300s\n%.3000s", job->command, job->outcome.err);
}

void job_assert_finding(const struct job *job, int status, const char *claims)
{
    job_assert_ending(job, status, 1);
    job_assert_claims(job, json_at(job->report, "findings.0"), claims);
    ck_assert_contains(job->outcome.err, "SUMMARY: cufence: ");
}

void job_assert_silent(const struct job *job)
{
    job_assert_ending(job, 0, 0);
    ck_assert_lacks(job->outcome.err, "SUMMARY");
}

struct job job_check(const struct job_case *row)
{
    struct job job = job_run(row->command);
    if (row->claims)
        job_assert_finding(&job, row->status, row->claims);
    else
        job_assert_silent(&job);
    return job;
}
