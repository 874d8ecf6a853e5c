#include "interpose/replay/input_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "interpose/base/log.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/journal/rewrite.h"
#include "interpose/shared/saved_inputs.h"

enum {
    LAUNCHES_KEPT = 8
};

static struct created {
    uint64_t launch;
    struct created *next;
    char path[];
} * created GUARDED_BY(main_lock);

bool input_files_create(struct input_file *file, uint64_t launch, uint64_t node)
{
    char suffix[64];
    int length = snprintf(suffix, sizeof suffix, SAVED_INPUTS_SUFFIX, launch);
    if (node)
        snprintf(suffix + length, sizeof suffix - (size_t)length, SAVED_INPUTS_NODE_SUFFIX, node);
    errno = ENOENT;
    file->descriptor = file_sibling(suffix, file->path, sizeof file->path)
                           ? open(file->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)
                           : -1;
    struct created *entry = file->descriptor < 0 ? NULL : calloc(1, sizeof *entry + strlen(file->path) + 1);
    if (!entry)
        return false;
    entry->launch = launch;
    memcpy(entry->path, file->path, strlen(file->path));
    lock_take(&main_lock);
    LL_PREPEND(created, entry);
    lock_drop(&main_lock);
    return input_files_put(file, SAVED_INPUTS_MAGIC, SAVED_INPUTS_MAGIC_SIZE);
}

bool input_files_put(const struct input_file *file, const void *bytes, size_t size)
{
    return rewrite_all(file->descriptor, bytes, size);
}

void input_files_close(const struct input_file *file, bool whole, const char *symbol)
{
    if (whole)
        journal_note_unlocked(
            "Kernel inputs were saved beside the journal, in files named *.capture-N. They are user data: "
            "share them only as you would share the job's tensors.");
    else
        log_once("cannot save the inputs of %s: %s", symbol, strerror(errno));
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->descriptor >= 0 && !whole)
        unlink(file->path);
}

static bool is_kept(uint64_t launch) REQUIRES(main_lock)
{
    for (uint32_t id = 1; id <= journal_count(SECTION_KEPT); id++) {
        const struct journal_launch *kept = journal_record(SECTION_KEPT, id);
        if (kept->number == launch && !(kept->flags & LAUNCH_NODE))
            return true;
    }
    return false;
}

void input_files_end_launch(uint64_t launch)
{
    static uint64_t numbers[LAUNCHES_KEPT] GUARDED_BY(main_lock), ended GUARDED_BY(main_lock);
    struct created *old = NULL, *entry, *next;
    lock_take(&main_lock);
    uint64_t oldest = numbers[ended % LAUNCHES_KEPT];
    numbers[ended++ % LAUNCHES_KEPT] = launch;
    bool stays = is_kept(oldest);
    LL_FOREACH_SAFE (created, entry, next)
        if (entry->launch == oldest) {
            LL_DELETE(created, entry);
            LL_PREPEND(old, entry);
        }
    lock_drop(&main_lock);
    LL_FOREACH_SAFE (old, entry, next) {
        if (!stays)
            unlink(entry->path);
        free(entry);
    }
}
