#include "interpose/journal/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/base/hot.h"
#include "interpose/base/log.h"
#include "interpose/base/settings.h"
#include "interpose/base/time.h"
#include "interpose/journal/folder.h"
#include "interpose/shared/journal/rewrite.h"

enum {
    MOST_NAME_TRIES = 10000
};

/* `path` is empty unless the journal has been on disk. */
LARGE static char folder[PATH_MAX], name[128], path[PATH_MAX + NAME_MAX], draft[sizeof path], memory_path[64];
static struct journal_header *mapped;
static uint64_t always_usable;
/* The file behind the mapping: where it is, if anywhere, and what tells it from another at that path. */
static const char *_Atomic place;
static _Atomic ino_t inode;
static atomic_bool sealed;
static atomic_int unreported_error;

static bool make_folder(const char *wanted, bool with_parents)
{
    char partial[PATH_MAX];
    memcpy(partial, wanted, sizeof partial);
    for (char *slash = strchr(partial + 1, '/'); slash && with_parents; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    return mkdir(partial, 0700) == 0 || errno == EEXIST;
}

static void choose_name(const struct journal_header *header, const char *host)
{
    int length = snprintf(name, sizeof name, "%.64s-%d", host, header->pid);
    if (header->rank >= 0)
        snprintf(name + length, sizeof name - (size_t)length, "-rank%d", header->rank);
    for (char *at = name; (at = strchr(at, '/'));)
        *at = '_';
}

/* Containers repeat host names and process ids, so a name may be taken. Holding the draft reserves it. */
static int open_draft(void)
{
    char suffix[16] = "", wanted[sizeof path];
    for (int try = 1; try <= MOST_NAME_TRIES; snprintf(suffix, sizeof suffix, "-%d", ++try)) {
        snprintf(wanted, sizeof wanted, "%s/%s%s", folder, name, suffix);
        snprintf(draft, sizeof draft, "%s/.%s%s", folder, name, suffix);
        if (access(wanted, F_OK) == 0)
            continue;
        int descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (descriptor < 0 && errno != EEXIST)
            return -1;
        if (descriptor >= 0 && access(wanted, F_OK) != 0) {
            if (strcmp(path, wanted) != 0) /* other threads may be reading it */
                memcpy(path, wanted, sizeof path);
            return descriptor;
        }
        if (descriptor >= 0) { /* its last holder has finished in between */
            close(descriptor);
            unlink(draft);
        }
    }
    return -1;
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

/* Blocks are allocated before they are touched, so that a full disk cannot raise SIGBUS. */
static bool allocate(int descriptor, uint64_t offset, uint64_t size)
{
    size = file_whole_pieces(size);
    return rewrite_may_reach(offset + size) &&
           (errno = posix_fallocate(descriptor, (off_t)offset, (off_t)size)) == 0;
}

static bool allocate_usable(int descriptor, const struct journal_header *header)
{
    bool enough = allocate(descriptor, 0, always_usable);
    for (const struct journal_section *at = header->sections; enough && at < header->sections + SECTION_COUNT;
         at++)
        enough = at->offset < always_usable || allocate(descriptor, at->offset, journal_section_size(at));
    return enough;
}

/* Maps the file, or with -1 plain memory, and gives it all that the journal holds so far. */
static void *fill(int descriptor, const struct journal_header *header)
{
    char *mapping = mmap(NULL, header->size, PROT_READ | PROT_WRITE,
                         descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    if (!mapped)
        return memcpy(mapping, header, sizeof *header);
    for (const struct journal_section *at = header->sections; at < header->sections + SECTION_COUNT; at++)
        if (at->offset >= always_usable)
            memcpy(mapping + at->offset, (const char *)header + at->offset, at->count * at->record_size);
    if (descriptor >= 0 && !sealed && lseek(descriptor, 0, SEEK_END) >= 0)
        rewrite_copy_trailer(descriptor, path, header->size);
    return memcpy(mapping, header, always_usable);
}

static void *create_on_disk(const struct journal_header *header)
{
    struct stat status;
    int descriptor = rewrite_may_reach(header->size) ? above_standard_streams(open_draft()) : -1;
    if (descriptor < 0)
        return NULL;
    folder_hold(descriptor);
    void *mapping = ftruncate(descriptor, (off_t)header->size) == 0 && allocate_usable(descriptor, header)
                        ? fill(descriptor, header)
                        : NULL;
    if (mapping && fstat(descriptor, &status) == 0 && rename(draft, path) == 0) {
        inode = status.st_ino;
        place = path;
    } else if (mapping) {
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

/* Call it straight after the failure on disk, for errno. */
static void *create_in_memory(const struct journal_header *header)
{
    int error = errno,
        descriptor = rewrite_may_reach(header->size)
                         ? above_standard_streams((int)syscall(SYS_memfd_create, "cufence", MFD_CLOEXEC))
                         : -1;
    void *mapping =
        descriptor >= 0 && ftruncate(descriptor, (off_t)header->size) == 0 ? fill(descriptor, header) : NULL;
    snprintf(memory_path, sizeof memory_path, "/proc/%d/fd/%d", header->pid, descriptor);
    const char *readable = mapping ? memory_path : NULL;
    if (!mapping && descriptor >= 0)
        close(descriptor);
    if (!mapping && !(mapping = fill(-1, header)))
        return NULL;
    place = readable;
    unreported_error = sealed ? 0 : error;
    return mapping;
}

static void warn_if_left_disk(void) BLOCKS
{
    int error = atomic_exchange(&unreported_error, 0);
    if (error)
        log_line("cannot write a journal in %s: %s; checking goes on, but %s", settings()->dir,
                 strerror(error), *path ? "a kill would leave no record" : "nothing is kept");
}

struct journal_header *file_create(const struct journal_header *header, uint64_t usable, const char *host)
{
    always_usable = usable;
    choose_name(header, host);
    if (rewrite_may_reach(header->size) && make_folder(settings()->dir, true) &&
        realpath(settings()->dir, folder))
        mapped = create_on_disk(header);
    if (!mapped) {
        *path = '\0';
        mapped = create_in_memory(header);
    }
    warn_if_left_disk();
    return mapped;
}

/* Puts the copy in the place of the mapping. With the lock held, nothing has been written since it was made.
 */
static bool adopt(void *copy) REQUIRES(main_lock)
{
    return copy &&
           mremap(copy, mapped->size, mapped->size, MREMAP_MAYMOVE | MREMAP_FIXED, mapped) != MAP_FAILED;
}

/* A file that merely cannot be reached, as after the job has changed its user, is not gone. */
static bool is_gone(void)
{
    struct stat status;
    return stat(path, &status) == 0 ? !sealed && status.st_ino != inode
                                    : errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
}

/* The file is opened anew, since the job may close a descriptor that we kept, and use its number again. */
static bool allocate_on_disk(uint64_t offset, uint64_t size)
{
    struct stat status;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    errno = ENOENT;
    bool allocated =
        fstat(descriptor, &status) == 0 && status.st_ino == inode && allocate(descriptor, offset, size);
    int error = errno;
    close(descriptor);
    errno = error;
    return allocated;
}

bool file_allocate(uint64_t offset, uint64_t size)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool usable = place != path || allocate_on_disk(offset, size);
    /* What is left on disk would go stale, and look like a job that hangs. */
    if (!usable && (usable = adopt(create_in_memory(mapped))) && !sealed && !is_gone())
        unlink(path);
    pthread_setcancelstate(cancel_state, NULL);
    return usable;
}

static bool needs_putting_back(void)
{
    return place == path && !sealed && is_gone();
}

static void put_back(bool urgent) BLOCKS
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_take(&main_lock);
    if (needs_putting_back() && (make_folder(folder, urgent) || urgent) && !adopt(create_on_disk(mapped)))
        adopt(create_in_memory(mapped));
    lock_drop(&main_lock);
    pthread_setcancelstate(cancel_state, NULL);
}

/* The pause, and leaving the parents alone, keep us out of the way of a job that is clearing its own folder.
 */
void file_watch(uint64_t now)
{
    static uint64_t last_look;
    static bool was_gone;
    warn_if_left_disk();
    if (now - last_look < SECOND)
        return;
    last_look = now;
    bool gone = needs_putting_back();
    if (gone && was_gone)
        put_back(false);
    was_gone = gone && !was_gone;
}

const char *file_path(void)
{
    if (needs_putting_back())
        put_back(true);
    warn_if_left_disk();
    return sealed ? path : place;
}

bool file_sibling(const char *suffix, char *sibling, size_t size)
{
    return place == path && (size_t)snprintf(sibling, size, "%s%s", path, suffix) < size;
}

void file_trailer(const char *key, const void *value, size_t size)
{
    const char *file = file_path();
    if (file)
        rewrite_trailer(file, key, value, size);
}

/* For a journal that is no longer on disk. */
static bool find_new_path(void)
{
    int descriptor = make_folder(folder, true) ? open_draft() : -1;
    return descriptor >= 0 && close(descriptor) == 0 && unlink(draft) == 0;
}

void file_seal(const struct journal_header *journal, bool summary_only)
{
    warn_if_left_disk();
    if (!*path)
        return;
    lock_take(&main_lock); /* The journal is not put back from here on. */
    bool was_sealed = sealed, on_disk = (sealed || place == path) && !is_gone();
    sealed = true;
    lock_drop(&main_lock);
    if (on_disk && was_sealed)
        return;
    /* Only `cufence run` has a use for a summary that is worth making a deleted folder again. */
    sealed = (on_disk || ((!summary_only || *journal->run) && find_new_path())) &&
             rewrite_compact(path, place == memory_path ? memory_path : path, journal, summary_only);
}

void file_prune(const struct journal_header *journal)
{
    if (*path)
        folder_tidy(folder, journal);
}
