#include "tools/diagnosis/journal/dumps.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/diagnosis/core.h"

struct dump {
    dev_t device;
    ino_t inode;
    const char *path;
    struct core core;
    bool joined;
};

static const char *load(struct dumps *dumps, struct arena *arena, int descriptor, const char *path,
                        struct dump **found)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    LIST_EACH (known, &dumps->known)
        if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino) {
            *found = *known;
            return NULL;
        }
    struct dump *dump = arena_alloc(arena, sizeof *dump);
    *dump = (struct dump){status.st_dev, status.st_ino, .path = arena_copy(arena, path)};
    const char *failure = core_read(arena, descriptor, &dump->core);
    if (!failure)
        *found = *LIST_ADD(arena, &dumps->known) = dump;
    return failure;
}

const char *dumps_add(struct dumps *dumps, struct arena *arena, int descriptor, const char *path)
{
    struct dump *dump;
    return load(dumps, arena, descriptor, path, &dump);
}

void dumps_join(struct dumps *dumps, struct diagnosis_context *diagnosis)
{
    const char *path = arena_printf(diagnosis->arena, "%s.core", diagnosis->path);
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct dump *dump = NULL;
    if (descriptor < 0)
        return;
    const char *failure = load(dumps, diagnosis->arena, descriptor, path, &dump);
    close(descriptor);
    if (!dump) {
        finding_add_line(diagnosis->report, &diagnosis->report->notes, "cannot read %s: %s", path, failure);
        return;
    }
    dump->joined = true;
    diagnosis->core = &dump->core;
    diagnosis->core_path = dump->path;
}

void dumps_finish(struct dumps *dumps, struct report *report)
{
    LIST_EACH (dump, &dumps->known)
        if (!(*dump)->joined)
            core_diagnose(report, &(*dump)->core, (*dump)->path);
}
