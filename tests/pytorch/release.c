#include "tests/pytorch/release.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/process/shell.h"

#define FILES ".deps/pytorch"

enum {
    RELEASE_LIMIT = 64
};

static struct release releases[RELEASE_LIMIT];
static int release_count;

/* The build writes PYTORCH_VERSIONS into a file. */
static void read_versions(void)
{
    if (release_count)
        return;
    const char *build = getenv("CUFENCE_TEST_BUILD");
    const char *path = TEXT("%s/tests/pytorch/versions", build ? build : "build");
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(1);
    }
    while (release_count < RELEASE_LIMIT && fscanf(file, "%15s", releases[release_count].version) == 1) {
        struct release *release = &releases[release_count++];
        release->minor = (int)strtol(release->version + strlen("2."), NULL, 10);
    }
    fclose(file);
}

static bool is_fetched(const struct release *release)
{
    return access(TEXT(FILES "/%s", release->version), F_OK) == 0;
}

void release_add_test(TCase *tests, const TTest *test, int row, int first_minor, int last_minor)
{
    read_versions();
    for (int i = 0; i < release_count; i++) {
        int index = row * RELEASE_LIMIT + i;
        if (releases[i].minor >= first_minor && releases[i].minor <= last_minor && is_fetched(&releases[i]))
            tcase_add_loop_test(tests, test, index, index + 1);
    }
}

const struct release *release_of(int index)
{
    return &releases[index % RELEASE_LIMIT];
}

int release_row(int index)
{
    return index / RELEASE_LIMIT;
}

START_TEST(the_release_was_fetched)
{
    const char *reason =
        TEXT("PyTorch %s is not in " FILES "; make pytorch-files fetches it", release_of(_i)->version);
    const char *in_ci = getenv("CI");
    ck_assert_msg(!in_ci || !*in_ci, "%s", reason);
    suite_skip(reason);
}
END_TEST

void release_add_missing(TCase *tests)
{
    read_versions();
    for (int i = 0; i < release_count; i++)
        if (!is_fetched(&releases[i]))
            tcase_add_loop_test(tests, the_release_was_fetched, i, i + 1);
}

const char *release_libraries(const struct release *release)
{
    return TEXT("$ROOT/" FILES "/%s/lib", release->version);
}

static const char *command_line(const struct release *release, struct release_job what)
{
    /* The tester's own settings would change what is tested. */
    unsetenv("PYTORCH_ALLOC_CONF");
    unsetenv("PYTORCH_CUDA_ALLOC_CONF");
    unsetenv("PYTORCH_NO_CUDA_MEMORY_CACHING");
    return TEXT(
        "LSAN_OPTIONS=print_suppressions=0:suppressions=$ROOT/tests/pytorch/leaks.supp "
        "LD_LIBRARY_PATH=$PWD:%s:$BUILD/tests/pytorch/runtime:$BUILD/sim %s%s%s$BUILD/tests/pytorch/%s/%s",
        release_libraries(release), what.variables ? what.variables : "", what.variables ? " " : "",
        strstr(what.command, ".so ") ? "$BUILD/tests/pytorch/import " : "", release->version, what.command);
}

struct outcome release_run_natively(const struct release *release, struct release_job what)
{
    const char *command = command_line(release, what);
    struct outcome native = process_run("%s", command);
    ck_assert_msg(native.status == 0, "%s\nended with %d without cufence:\n%.2500s", command, native.status,
                  native.err);
    return native;
}

struct job release_run(const struct release *release, struct release_job what)
{
    struct job job = job_run(command_line(release, what));
    /* Claims about lines look for the program's source file, and failures quote the command. */
    job.program = arena_copy_n(&job_arena, what.command, strcspn(what.command, ". "));
    job.command =
        TEXT("PyTorch %s: %s %s", release->version, what.variables ? what.variables : "", what.command);
    return job;
}

struct job release_assert_as_native(const struct release *release, struct release_job what)
{
    struct outcome native = release_run_natively(release, what);
    ck_assert_str_ne(native.out, "");
    struct job job = release_run(release, what);
    job_assert_silent(&job);
    if (strcmp(native.out, job.outcome.out) != 0) {
        process_write("native", native.out, strlen(native.out));
        process_write("cufence", job.outcome.out, strlen(job.outcome.out));
        ck_abort_msg("%s\n%.3000s", job.command, process_run("diff -U 2 native cufence").out);
    }
    return job;
}

const char *release_notes(const struct job *job)
{
    const char *notes = "";
    size_t index;
    json_t *note;
    json_array_foreach (json_at(job->report, "notes"), index, note)
        notes = TEXT("%s%s\n", notes, json_string_value(note));
    return notes;
}
