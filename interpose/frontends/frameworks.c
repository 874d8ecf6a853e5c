#include "interpose/frontends/frameworks.h"

#include <string.h>

#include "interpose/base/loader.h"
#include "interpose/journal/journal.h"

#define ROW(name) &name##_framework,
static struct framework *const frameworks[] = {FRAMEWORKS(ROW) NULL};

struct framework *frameworks_find(const char *name)
{
    struct framework *const *row = frameworks;
    while (*row && strcmp((*row)->name, name) != 0)
        row++;
    return *row;
}

static void note_pool(const char *path, void *data)
{
    const struct framework *framework = data;
    if (framework->pool_note && strstr(path, framework->library))
        journal_note_unlocked(framework->pool_note);
}

void frameworks_note_pools(void)
{
    for (struct framework *const *row = frameworks; *row; row++)
        loader_each_object(note_pool, *row);
}

static bool is_named(const char *path, const char *start)
{
    return start && strncmp(basename(path), start, strlen(start)) == 0;
}

static void list_library(const char *path, void *data)
{
    bool wanted = is_named(path, "libcudart") || is_named(path, "libcublas.") ||
                  is_named(path, "libcudnn.") || is_named(path, "libnccl.");
    (void)data;
    for (struct framework *const *row = frameworks; *row; row++)
        wanted |= is_named(path, (*row)->versioned_library);
    if (!wanted)
        return;
    lock_take(&main_lock);
    journal_list_once(SECTION_LIBRARIES, path);
    lock_drop(&main_lock);
}

void frameworks_list_libraries(void)
{
    loader_each_object(list_library, NULL);
}
