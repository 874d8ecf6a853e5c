#include "tests/support/process.h"

#include <check.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/text/arena.h"

static struct arena arena;
static json_t *parsed;
static char *scratch;
static pid_t owner;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

/* Check leaves a failed test with _exit, so its folder stays for a look. */
static void remove_scratch(void)
{
    if (getpid() == owner)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *process_scratch(void)
{
    if (!scratch) {
        const char *base = getenv("TMPDIR");
        scratch = arena_printf(&arena, "%s/cufence-test-XXXXXX", base ? base : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(scratch));
        owner = getpid();
        atexit(remove_scratch);
    }
    return scratch;
}

const char *process_write(const char *name, const void *bytes, size_t size)
{
    const char *path = arena_printf(&arena, "%s/%s", process_scratch(), name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write %s", path);
    return path;
}

char *process_read(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
    size_t length = (size_t)ftell(file);
    char *bytes = arena_alloc(&arena, length + 1);
    rewind(file);
    ck_assert_uint_eq(fread(bytes, 1, length, file), length);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

static _Noreturn void become_shell(const char *command, const char *folder, const char *out, const char *err)
{
    char root[PATH_MAX];
    const char *build = getenv("CUFENCE_TEST_BUILD"), *path = getenv("PATH");
    if (!getcwd(root, sizeof root))
        _exit(125);
    build = build ? arena_copy(&arena, build) : arena_printf(&arena, "%s/build", root);
    unsetenv("CUFENCE_TEST_BUILD");
    /* nohup and background jobs ignore these, and a shell cannot trap what it found ignored. */
    signal(SIGHUP, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    /* In a sanitized build the preloaded library comes before the runtime, LeakSanitizer can crash on
     * libunwind's thread-local storage, and every process would sleep at exit. */
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0:intercept_tls_get_addr=0", 0);
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0", 0);
    /* Each suite has its own cache, because suites run side by side. */
    const char *cache = arena_printf(&arena, "%s/test-cache/%s", build, program_invocation_short_name);
    setenv("XDG_CACHE_HOME", cache, 1);
    setenv("ROOT", root, 1);
    setenv("BUILD", build, 1);
    setenv("PATH", arena_printf(&arena, "%s/bin:%s", build, path ? path : "/usr/bin:/bin"), 1);
    if (chdir(folder) == 0 && freopen("/dev/null", "r", stdin) && freopen(out, "w", stdout) &&
        freopen(err, "w", stderr))
        execl("/bin/bash", "bash", "-c", command, (char *)NULL);
    _exit(125);
}

struct outcome process_run(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *command = arena_vprintf(&arena, format, args);
    va_end(args);
    const char *folder = process_scratch();
    const char *out = arena_printf(&arena, "%s.out", folder), *err = arena_printf(&arena, "%s.err", folder);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        become_shell(command, folder, out, err);
    int status = 0;
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                              process_read(out, NULL), process_read(err, NULL)};
    unlink(out);
    unlink(err);
    return outcome;
}

json_t *process_json(struct outcome outcome)
{
    json_error_t error;
    json_t *root = json_loads(outcome.out, 0, &error);
    ck_assert_msg(root, "not JSON (%s):\n%.1500s\n%.1500s", error.text, outcome.out, outcome.err);
    if (!parsed)
        parsed = json_array();
    json_array_append_new(parsed, root);
    return root;
}

json_t *json_at(json_t *root, const char *path)
{
    char *rest = arena_copy(&arena, path);
    for (char *step; root && (step = strsep(&rest, "."));)
        root =
            json_is_array(root) ? json_array_get(root, strtoul(step, NULL, 10)) : json_object_get(root, step);
    return root;
}

const char *json_text_at(json_t *root, const char *path)
{
    json_t *value = json_at(root, path);
    ck_assert_msg(json_is_string(value), "no text at %s in %.3000s", path, json_dumps(root, JSON_COMPACT));
    return json_string_value(value);
}

long long json_number_at(json_t *root, const char *path)
{
    json_t *value = json_at(root, path);
    ck_assert_msg(json_is_integer(value), "no number at %s in %.3000s", path, json_dumps(root, JSON_COMPACT));
    return json_integer_value(value);
}
