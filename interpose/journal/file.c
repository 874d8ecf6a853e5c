#include "interpose/journal/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/base/log.h"
#include "interpose/base/settings.h"
#include "interpose/journal/folder.h"
#include "interpose/shared/journal/rewrite.h"

enum {
    MOST_NAME_TRIES = 10000
};

static char folder[PATH_MAX], path[PATH_MAX + NAME_MAX], draft[sizeof path];
static bool on_disk, sealed;

static bool make_folder(void)
{
    char partial[PATH_MAX];
    memcpy(partial, settings()->dir, sizeof partial);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    return (mkdir(partial, 0700) == 0 || errno == EEXIST) && realpath(partial, folder);
}

/* Containers repeat host names and process ids, so a name may be taken. Holding the draft reserves it. */
static int open_draft(const struct journal_header *header, const char *host)
{
    char name[128];
    int length = snprintf(name, sizeof name, "%.64s-%d", host, header->pid);
    if (header->rank >= 0)
        length += snprintf(name + length, sizeof name - (size_t)length, "-rank%d", header->rank);
    for (char *at = name; (at = strchr(at, '/'));)
        *at = '_';
    for (int try = 1; try <= MOST_NAME_TRIES; try++) {
        if (try > 1)
            snprintf(name + length, sizeof name - (size_t)length, "-%d", try);
        snprintf(path, sizeof path, "%s/%s", folder, name);
        snprintf(draft, sizeof draft, "%s/.%s", folder, name);
        if (access(path, F_OK) == 0)
            continue;
        int descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor < 0 ? errno != EEXIST : access(path, F_OK) != 0)
            return descriptor;
        if (descriptor >= 0) { /* its last holder has finished in between */
            close(descriptor);
            unlink(draft);
        }
    }
    return -1;
}

static void *map(int descriptor, const struct journal_header *header)
{
    void *mapping = mmap(NULL, header->size, PROT_READ | PROT_WRITE,
                         descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
    return mapping == MAP_FAILED ? NULL : memcpy(mapping, header, sizeof *header);
}

/* Where the job has closed a standard stream, what it prints must not land in the journal. */
static int above_standard_streams(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

/* Every block is allocated now, so that a full disk cannot raise SIGBUS later. */
static void *create_on_disk(const struct journal_header *header, const char *host)
{
    int descriptor = rewrite_may_reach(header->size) && make_folder()
                         ? above_standard_streams(open_draft(header, host))
                         : -1;
    if (descriptor < 0)
        return NULL;
    folder_hold(descriptor);
    errno = posix_fallocate(descriptor, 0, (off_t)header->size);
    void *mapping = errno ? NULL : map(descriptor, header);
    if (mapping && rename(draft, path) != 0) {
        munmap(mapping, header->size);
        mapping = NULL;
    }
    int error = errno;
    if (!mapping)
        unlink(draft);
    close(descriptor);
    errno = error;
    return mapping;
}

static void *create_in_memory(const struct journal_header *header)
{
    int descriptor = rewrite_may_reach(header->size)
                         ? above_standard_streams((int)syscall(SYS_memfd_create, "cufence", MFD_CLOEXEC))
                         : -1;
    void *mapping =
        descriptor >= 0 && ftruncate(descriptor, (off_t)header->size) == 0 ? map(descriptor, header) : NULL;
    path[0] = '\0';
    if (mapping)
        snprintf(path, sizeof path, "/proc/%d/fd/%d", header->pid, descriptor);
    else if (descriptor >= 0)
        close(descriptor);
    return mapping ? mapping : map(-1, header);
}

struct journal_header *file_create(const struct journal_header *header, const char *host)
{
    void *mapping = create_on_disk(header, host);
    on_disk = mapping != NULL;
    if (on_disk)
        return mapping;
    log_line("cannot write a journal in %s: %s; checking goes on, but nothing is kept", settings()->dir,
             strerror(errno));
    return create_in_memory(header);
}

const char *file_path(void)
{
    return *path ? path : NULL;
}

bool file_sibling(const char *suffix, char *sibling, size_t size)
{
    return on_disk && (size_t)snprintf(sibling, size, "%s%s", path, suffix) < size;
}

void file_trailer(const char *key, const void *value, size_t size)
{
    if (*path)
        rewrite_trailer(path, key, value, size);
}

void file_seal(const struct journal_header *journal, bool summary_only)
{
    if (on_disk && !sealed)
        sealed = rewrite_compact(path, journal, summary_only);
}

void file_prune(const struct journal_header *journal)
{
    if (on_disk)
        folder_tidy(folder, journal);
}
