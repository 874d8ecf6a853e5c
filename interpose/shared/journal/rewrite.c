#include "interpose/shared/journal/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

bool rewrite_may_reach(uint64_t size)
{
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= size;
}

/* One write, so that entries of two writers do not mix. A cut one would hide all later ones, so it is taken
 * back. */
bool rewrite_trailer(const char *path, const char *key, const void *value, size_t size)
{
    struct journal_trailer entry = {JOURNAL_TRAILER_MAGIC, (uint32_t)strlen(key), size};
    struct iovec parts[] = {{&entry, sizeof entry}, {(void *)key, entry.key_size}, {(void *)value, size}};
    size_t total = sizeof entry + entry.key_size + size;
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    off_t end = lseek(descriptor, 0, SEEK_END);
    ssize_t written =
        end >= 0 && rewrite_may_reach((uint64_t)end + total) ? writev(descriptor, parts, 3) : -1;
    if (written > 0 && (size_t)written < total && ftruncate(descriptor, end) == 0)
        written = 0;
    close(descriptor);
    return written == (ssize_t)total;
}

bool rewrite_all(int descriptor, const void *bytes, size_t size)
{
    if (!rewrite_may_reach((uint64_t)lseek(descriptor, 0, SEEK_CUR) + size))
        return false;
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        bytes = (const char *)bytes + written;
        size -= (size_t)written;
    }
    return true;
}

bool rewrite_copy_trailer(int to, const char *path, uint64_t trailer_start)
{
    char block[4096];
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return errno == ENOENT || errno == ENOTDIR;
    bool copied = lseek(from, (off_t)trailer_start, SEEK_SET) >= 0;
    for (ssize_t size; copied && (size = read(from, block, sizeof block)) != 0;)
        copied = size > 0 && rewrite_all(to, block, (size_t)size);
    close(from);
    return copied;
}

static bool write_used_parts(int to, const struct journal_header *journal, struct journal_header *header,
                             bool summary_only)
{
    header->size = sizeof *header;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct journal_section *section = &header->sections[i];
        const char *records = (const char *)journal + section->offset;
        if (summary_only && i > SECTION_DEVICES)
            section->count = 0;
        if (section->count < section->capacity)
            section->capacity = (uint32_t)section->count;
        uint64_t size = (uint64_t)section->capacity * section->record_size;
        section->offset = header->size;
        header->size += (size + 7) / 8 * 8;
        if (lseek(to, (off_t)section->offset, SEEK_SET) < 0 || !rewrite_all(to, records, size))
            return false;
    }
    return rewrite_may_reach(header->size) && ftruncate(to, (off_t)header->size) == 0 &&
           lseek(to, 0, SEEK_SET) == 0 && rewrite_all(to, header, sizeof *header) &&
           lseek(to, 0, SEEK_END) >= 0;
}

/* Other threads may still be writing; like a kill, that costs at most their newest records. */
__attribute__((no_sanitize("thread"))) bool
rewrite_compact(const char *path, const char *source, const struct journal_header *journal, bool summary_only)
{
    char draft[PATH_MAX];
    const char *name = basename(path);
    if ((size_t)snprintf(draft, sizeof draft, "%.*s.%s", (int)(name - path), path, name) >= sizeof draft)
        return false;
    int to = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0)
        return false;
    struct journal_header header = *journal;
    bool written = write_used_parts(to, journal, &header, summary_only) &&
                   (summary_only || rewrite_copy_trailer(to, source, journal->size));
    if (close(to) == 0 && written && rename(draft, path) == 0)
        return true;
    unlink(draft);
    return false;
}
