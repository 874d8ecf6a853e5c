/* No record is lost to other threads, and none is left half written by a kill. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/process/shell.h"
#include "tools/diagnosis/journal/journals.h"

enum {
    CROWD_RECORDS = 16 * 50,
    KILLS = SANITIZED ? 50 : 1000,
    SIZE_ARGUMENT = 2
};

static const char *only_journal(struct arena *arena, const char *folder)
{
    glob_t found;
    ck_assert_int_eq(glob(arena_printf(arena, "%s/*", folder), 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    const char *path = arena_copy(arena, found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static struct journal open_journal(struct arena *arena, const char *path)
{
    struct journal journal;
    int descriptor = open(path, O_RDONLY);
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    close(descriptor);
    ck_assert(bytes != MAP_FAILED);
    ck_assert_pstr_eq(journal_parse(arena, bytes, size, &journal), NULL);
    ck_assert(!journal.partial);
    return journal;
}

/* The `count` of a launch of fill_bytes; 0 if anything that it refers to is missing. */
static uint64_t count_of(const struct journal *journal, uint64_t number)
{
    struct journal_launch launch;
    struct journal_kernel kernel;
    struct journal_site site;
    uint64_t count = 0;
    JOURNAL_GET(journal, SECTION_LAUNCHES, number, &launch);
    JOURNAL_GET(journal, SECTION_KERNELS, launch.what, &kernel);
    const char *name = journal_get_text(journal, kernel.name);
    const unsigned char *bytes = journal_get_bytes(journal, SECTION_LAUNCHES, &launch);
    if (launch.number == number && name && strcmp(name, "fill_bytes") == 0 && bytes &&
        journal_get_site(journal, launch.site, &site))
        memcpy(&count, bytes + SIZE_ARGUMENT * sizeof count, sizeof count);
    return count;
}

START_TEST(sixteen_threads_that_allocate_launch_and_fork_lose_no_record)
{
    struct arena arena = {0};
    struct journal_buffer buffer;
    int launched[CROWD_RECORDS + 1] = {0}, freed[CROWD_RECORDS + 1] = {0};
    struct outcome job = process_run(SIMULATED "CUFENCE_DIR=. " PRELOADED JOBS "crowd");
    ck_assert_status(job, 0);
    ck_assert_str_eq(job.err, "");
    struct journal journal = open_journal(&arena, only_journal(&arena, process_scratch()));
    ck_assert_uint_eq(journal.header.state, JOURNAL_RUNNING);
    ck_assert_uint_eq(journal.header.launches, CROWD_RECORDS);
    ck_assert_uint_eq(journal.header.guarded + journal.header.redzoned, CROWD_RECORDS);
    for (uint64_t id = 1; id <= CROWD_RECORDS; id++) {
        JOURNAL_GET(&journal, SECTION_FREES, id, &buffer);
        ck_assert(count_of(&journal, id) <= CROWD_RECORDS && buffer.size <= CROWD_RECORDS);
        launched[count_of(&journal, id)]++;
        freed[buffer.size]++;
    }
    for (int size = 1; size <= CROWD_RECORDS; size++)
        ck_assert_msg(launched[size] == 1 && freed[size] == 1, "%d launches and %d frees of size %d",
                      launched[size], freed[size], size);
    arena_release(&arena);
}
END_TEST

static _Noreturn void become_job(struct arena *arena, const char *build, const char *step)
{
    char *environment[] = {arena_printf(arena, "LD_PRELOAD=%s/lib/libcufence.so", build),
                           arena_printf(arena, "LD_LIBRARY_PATH=%s/sim", build),
                           arena_printf(arena, "CUFENCE_DIR=%s", process_scratch()),
                           "ASAN_OPTIONS=verify_asan_link_order=0", NULL};
    execve(arena_printf(arena, "%s/tests/process/endings", build), (char *[]){"endings", (char *)step, NULL},
           environment);
    _exit(127);
}

/* The moment is counted from when the journal gets its name. A job without a step is killed around its exit.
 */
static void start_and_kill(struct arena *arena, int watch, const char *step, unsigned microseconds)
{
    char events[4096];
    const char *build = getenv("CUFENCE_TEST_BUILD");
    int status;
    pid_t job = fork();
    if (job == 0)
        become_job(arena, build ? build : "build", step);
    ck_assert_msg(poll(&(struct pollfd){watch, POLLIN, 0}, 1, 120000) == 1, "the job made no journal");
    usleep(microseconds);
    kill(job, SIGKILL);
    ck_assert_int_eq(waitpid(job, &status, 0), job);
    ck_assert(status == SIGKILL || (!step && status == 0));
    while (read(watch, events, sizeof events) > 0)
        continue;
}

/* Returns the number of launches. */
static uint64_t check_killed(struct report *report)
{
    const char *path = only_journal(&report->arena, process_scratch());
    struct journal journal = open_journal(&report->arena, path);
    uint64_t total = journal_total(&journal, SECTION_LAUNCHES), number = total > 1000 ? total - 1000 : 1;
    while (number <= total && count_of(&journal, number) == (number - 1) % 5000 + 1)
        number++;
    ck_assert_msg(number > total, "launch %d is not whole", (int)number);
    journals_diagnose(journals_begin(report, JOURNALS_AFTERWARDS), &journal, NULL);
    ck_assert(!report->partial);
    LIST_EACH (finding, &report->findings)
        ck_assert_int_eq((*finding)->kind, KIND_HANG); /* a loaded machine can hold a kernel up */
    munmap((void *)journal.bytes, journal.size);
    unlink(path);
    unlink(arena_printf(&report->arena, "%s/.%s", process_scratch(), basename(path)));
    return total;
}

START_TEST(a_kill_at_any_moment_leaves_a_readable_journal)
{
    unsigned seed = 1, longest = 8000, busy = 0;
    int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    ck_assert_int_ge(inotify_add_watch(watch, process_scratch(), IN_MOVED_TO), 0);
    /* The window follows the machine's speed, so that most kills come among the launches. */
    for (int round = 0; round < KILLS; round++) {
        struct report report = {0};
        bool churns = round % 5;
        start_and_kill(&report.arena, watch, churns ? "churn" : NULL, rand_r(&seed) % longest);
        bool launched = check_killed(&report) != 0;
        busy += launched;
        if (churns)
            longest = launched ? longest - longest / 16 : longest + longest / 8 + 1;
        arena_release(&report.arena);
    }
    ck_assert_uint_gt(busy, KILLS / 10);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, sixteen_threads_that_allocate_launch_and_fork_lose_no_record);
    tcase_add_test(tests, a_kill_at_any_moment_leaves_a_readable_journal);
}
