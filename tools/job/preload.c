#include "tools/job/preload.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/text/text.h"

const char *preload_find_library(struct arena *arena)
{
    char self[PATH_MAX] = "", library[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) {
        text_complain("cannot tell where the cufence command is: %s", strerror(errno));
        return NULL;
    }
    const char *expected =
        arena_printf(arena, "%.*s../lib/libcufence.so", (int)(text_file_name(self) - self), self);
    if (realpath(expected, library))
        return arena_copy(arena, library);
    text_complain("cannot find the library %s: %s", expected, strerror(errno));
    return NULL;
}

static void append_to(struct arena *arena, const char *variable, const char *entry)
{
    const char *others = getenv(variable);
    setenv(variable, others && *others ? arena_printf(arena, "%s:%s", others, entry) : entry, 1);
}

bool preload_remove(struct arena *arena)
{
    char *rest = arena_copy(arena, getenv("LD_PRELOAD"));
    bool found = false;
    unsetenv("LD_PRELOAD");
    for (const char *entry; (entry = strsep(&rest, ": "));)
        if (strcmp(text_file_name(entry), "libcufence.so") == 0)
            found = true;
        else if (*entry)
            append_to(arena, "LD_PRELOAD", entry);
    return found;
}

bool preload_set(struct arena *arena, const char *library)
{
    const char *name = text_file_name(library);
    if (strpbrk(library, ":;")) {
        text_complain("the loader cannot preload %s, because of the colon or semicolon in its path", library);
        return false;
    }
    /* Two copies of the library in one process would each take the other for the driver. */
    preload_remove(arena);
    /* LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. */
    bool has_space = strchr(library, ' ') != NULL;
    if (has_space)
        append_to(arena, "LD_LIBRARY_PATH", arena_copy_n(arena, library, (size_t)(name - library)));
    append_to(arena, "LD_PRELOAD", has_space ? name : library);
    return true;
}

void preload_restart_without(int argc, char **argv)
{
    struct arena arena = {0};
    if (preload_remove(&arena)) {
        char **words = arena_alloc(&arena, ((size_t)argc + 2) * sizeof *words);
        words[0] = "cufence";
        memcpy(words + 1, argv, (size_t)argc * sizeof *words);
        execv("/proc/self/exe", words);
    }
    arena_release(&arena);
}
