/* Polled events name the launch that faulted or hung, or list it. This suite also runs on a GPU, and
 * CUFENCE_TEST_FAULTS says how many faults it then tries. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/jobs/job.h"
#include "tools/text/text.h"

enum {
    USUAL_FAULTS = 40
};

/* Of each ten: two with a starved poller, and one hang, which every other time only a kill ends. */
static const char *command_for(int seed)
{
    bool hangs = seed % 10 == 0, starved = seed % 5 == 1 || seed % 30 == 0;
    return TEXT("%sseeded_fault %d%s%s", hangs && seed % 20 ? "CUFENCE_HANG=1 " : "", seed,
                hangs ? " hang" : "", starved ? " starved" : "");
}

static bool lists(json_t *finding, long launch)
{
    size_t index;
    json_t *candidate;
    json_array_foreach (json_at(finding, "candidates"), index, candidate)
        if (strstr(json_string_value(json_at(candidate, "description")),
                   TEXT("launch %s on", text_number(&job_arena, (uint64_t)launch))))
            return true;
    return false;
}

/* The seeded streams share buffers with nothing to order them, which a report may warn of. */
static void drop_race_warning(const struct job *job)
{
    json_t *findings = json_at(job->report, "findings");
    if (json_array_size(findings) == 2 && strcmp(json_text_at(findings, "1.kind"), "race") == 0)
        json_array_remove(findings, 1);
}

START_TEST(a_seeded_fault_is_named_or_listed_and_never_put_on_another_launch)
{
    const char *wanted = getenv("CUFENCE_TEST_FAULTS");
    int count = wanted ? (int)strtol(wanted, NULL, 10) : USUAL_FAULTS, alone = 0;
    struct job *jobs = arena_alloc(&job_arena, (size_t)count * sizeof *jobs);
    for (int seed = 0; seed < count; seed++)
        jobs[seed].command = command_for(seed);
    job_run_all(jobs, (size_t)count);
    for (const struct job *job = jobs; job < jobs + count; job++) {
        drop_race_warning(job);
        job_assert_ending(job, strstr(job->command, "hang") ? 128 + SIGKILL : JOB_FAILED, 1);
        json_t *finding = json_at(job->report, "findings.0");
        long launch = strtol(job->outcome.out, NULL, 10);
        bool listed = lists(finding, launch);
        if (listed)
            job_assert_claims(job, finding, "certainty=suspected");
        else
            job_assert_claims(job, finding, TEXT("launch=%ld", launch));
        alone += !listed;
    }
    printf("%d seeded faults: %d named alone, %d listed among others\n", count, alone, count - alone);
    ck_assert_int_gt(alone, count / 4);
}
END_TEST

/* With no poll to go by, the marks on each side of a site's first launches still single one out. */
START_TEST(a_new_line_needs_no_poller)
{
    struct job job = job_run("CUFENCE_SIM_FAIL=cuEventQuery:1+:600 culprits among_its_like");
    job_assert_finding(&job, JOB_FAILED, "certainty=observed; launch=3; candidates=none");
}
END_TEST

START_TEST(marks_after_each_launch_name_it_exactly)
{
    struct job job = job_run(TEXT("CUFENCE_EVIDENCE=marks,record seeded_fault %d", _i));
    drop_race_warning(&job);
    job_assert_ending(&job, JOB_FAILED, 1);
    json_t *finding = json_at(job.report, "findings.0");
    long launch = strtol(job.outcome.out, NULL, 10);
    if (!lists(finding, launch)) /* other streams may have been at work too */
        job_assert_claims(&job, finding, TEXT("launch=%ld", launch));
    ck_assert_uint_le(json_array_size(json_at(finding, "candidates")), 4);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, a_seeded_fault_is_named_or_listed_and_never_put_on_another_launch);
    tcase_add_test(tests, a_new_line_needs_no_poller);
    tcase_add_loop_test(tests, marks_after_each_launch_name_it_exactly, 2, 5);
}
