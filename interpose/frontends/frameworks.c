#include "interpose/frontends/frameworks.h"

#include <string.h>

#include "interpose/base/loader.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/ownership.h"

#define ROW(name) &name##_framework,
static struct framework *const frameworks[] = {FRAMEWORKS(ROW) NULL};

struct framework *frameworks_find(const char *name)
{
    struct framework *const *row = frameworks;
    while (*row && strcmp((*row)->name, name) != 0)
        row++;
    return *row;
}

struct stack_hints frameworks_stack_hints(void)
{
#define ALLOCATOR(name) &name##_framework.allocator,
    static const struct allocator_hint *const allocators[] = {FRAMEWORKS(ALLOCATOR) NULL};
    return (struct stack_hints){allocators, pytorch_framework.backward_functions};
}

void frameworks_set_pool_note(struct framework *framework, const char *note, bool is_checked)
{
    framework->pool_is_checked = is_checked;
    framework->pool_note = note;
}

static void note_pool(const char *path, void *unused)
{
    (void)unused;
    for (struct framework *const *row = frameworks; *row; row++) {
        const char *note = (*row)->pool_note;
        if (note && strstr(path, (*row)->library))
            ((*row)->pool_is_checked ? journal_note_routine : journal_note_unlocked)(note);
    }
}

void frameworks_note_pools(void)
{
    loader_each_object(note_pool, NULL);
}

void frameworks_at_exit(void)
{
    for (struct framework *const *row = frameworks; *row; row++)
        if ((*row)->at_exit)
            (*row)->at_exit();
}

static void list_library(const char *path, void *data)
{
    static const char *const toolkit[] = {"libcudart", "libcublas.", "libcudnn.", "libnccl.", NULL};
    bool wanted = ownership_name_starts_with_any(path, toolkit);
    (void)data;
    for (struct framework *const *row = frameworks; *row; row++)
        wanted |= ownership_name_starts_with_any(path, (const char *[]){(*row)->versioned_library, NULL});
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
