#include "interpose/journal/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/base/time.h"
#include "interpose/shared/journal/rewrite.h"

enum {
    SUMMARIES_KEPT = 8
};

struct summaries {
    size_t count;
    struct summary {
        uint64_t ended;
        char name[NAME_MAX + 1];
    } kept[SUMMARIES_KEPT + 1];
};

void folder_hold(int descriptor)
{
    flock(descriptor, LOCK_SH | LOCK_NB);
}

/* The ranks of one job end at different times, so only what ended before this process began is an earlier
 * run's. */
static bool is_earlier(const struct journal_header *header, const struct journal_header *own)
{
    bool same_run = *own->run && strncmp(header->run, own->run, sizeof header->run) == 0;
    return memcmp(header->magic, JOURNAL_MAGIC, sizeof header->magic) == 0 &&
           header->version <= JOURNAL_VERSION && header->heartbeat < own->start_time && !same_run;
}

static bool is_summary(const struct journal_header *header)
{
    return header->state == JOURNAL_EXITED && header->sections[SECTION_EVIDENCE].count == 0 &&
           header->sections[SECTION_LAUNCHES].count == 0;
}

static void keep_newest(struct summaries *summaries, int folder, const char *name, uint64_t ended)
{
    struct summary *kept = summaries->kept, *oldest = kept;
    kept[summaries->count].ended = ended;
    snprintf(kept[summaries->count].name, sizeof kept->name, "%s", name);
    if (++summaries->count <= SUMMARIES_KEPT)
        return;
    for (size_t i = 1; i < summaries->count; i++)
        if (kept[i].ended < oldest->ended)
            oldest = &kept[i];
    unlinkat(folder, oldest->name, 0);
    *oldest = kept[--summaries->count];
}

/* Sections that have grown lie elsewhere than ours. */
static bool is_laid_out_alike(const struct journal_header *header, const struct journal_header *own)
{
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        const struct journal_section *section = &header->sections[i];
        if (section->record_size != own->sections[i].record_size || section->offset >= own->size ||
            journal_section_size(section) > own->size - section->offset)
            return false;
    }
    return header->size == own->size && header->header_size == own->header_size;
}

static const char *host_of(const struct journal_header *header)
{
    const struct journal_section *strings = &header->sections[SECTION_STRINGS];
    return (const char *)header + strings->offset + (header->host < strings->capacity ? header->host : 0);
}

/* A container may share our host name and not our process ids, and a file system may keep its locks to one
 * host or have none. So the id, the lock and the host must all agree that the process is gone. */
static void shrink_if_abandoned(int descriptor, const char *path, const struct journal_header *header,
                                const struct journal_header *own)
{
    struct stat status;
    if (!is_laid_out_alike(header, own) || header->pid <= 0 || kill(header->pid, 0) == 0 || errno != ESRCH ||
        fstat(descriptor, &status) != 0 || status.st_uid != geteuid() ||
        (uint64_t)status.st_size < header->size || flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return;
    struct journal_header *whole = mmap(NULL, header->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (whole == MAP_FAILED)
        return;
    if (strcmp(host_of(whole), host_of(own)) == 0)
        rewrite_compact(path, path, whole, false);
    munmap(whole, header->size);
}

void folder_tidy(const char *folder, const struct journal_header *own)
{
    struct summaries summaries = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    uint64_t start = time_steady();
    for (struct dirent *entry; time_steady() - start < SECOND && (entry = readdir(listing));) {
        char path[PATH_MAX + NAME_MAX + 1];
        struct journal_header header;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        int descriptor = *entry->d_name == '.' || (entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN)
                             ? -1
                             : open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (descriptor < 0)
            continue;
        bool earlier =
            pread(descriptor, &header, sizeof header, 0) == sizeof header && is_earlier(&header, own);
        if (earlier && is_summary(&header))
            keep_newest(&summaries, dirfd(listing), entry->d_name, header.heartbeat);
        else if (earlier)
            shrink_if_abandoned(descriptor, path, &header, own);
        close(descriptor);
    }
    closedir(listing);
}
