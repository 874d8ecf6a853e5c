#include "interpose/replay/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/journal/rewrite.h"
#include "interpose/shared/saved_inputs.h"

enum {
    FILES_KEPT = 8,
    CHUNK = 4 << 20
};

struct saving {
    const struct inputs_request *request;
    struct saved_input entries[SAVED_INPUTS_MOST_BUFFERS];
    size_t count;
    uint64_t total;
    bool incomplete;
    char path[PATH_MAX];
    char chunk[CHUNK];
};

static bool matches(const char *symbol)
{
    char pattern[sizeof(option_path) + 2];
    snprintf(pattern, sizeof pattern, "*%s*", settings()->capture);
    return symbol && fnmatch(pattern, symbol, 0) == 0;
}

static void add_buffer_at(struct saving *saving, uint64_t address) REQUIRES(main_lock)
{
    struct heap_buffer answer;
    const struct journal_buffer *buffer =
        heap_find(job_heap, address, &answer) ? &answer.record : foreign_find(address);
    if (!buffer || buffer->died || address - buffer->address > buffer->size)
        return;
    for (size_t i = 0; i < saving->count; i++)
        if (saving->entries[i].address == buffer->address)
            return;
    if (saving->count == SAVED_INPUTS_MOST_BUFFERS ||
        saving->total + buffer->size > SAVED_INPUTS_MOST_BYTES) {
        saving->incomplete = true;
        return;
    }
    saving->entries[saving->count++] = (struct saved_input){buffer->address, buffer->size};
    saving->total += buffer->size;
}

static void add_pointed_to(struct saving *saving, const char *bytes, size_t size) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + offset, sizeof word);
        add_buffer_at(saving, word);
    }
    lock_drop(&main_lock);
}

static bool put(int file, const void *bytes, size_t size)
{
    off_t at = lseek(file, 0, SEEK_CUR);
    if (at < 0 || !rewrite_may_reach((uint64_t)at + size))
        return false;
    errno = ENOSPC; /* for a short write */
    return write(file, bytes, size) == (ssize_t)size;
}

static bool put_buffer(struct saving *saving, int file, struct saved_input entry)
{
    const struct inputs_request *request = saving->request;
    bool good = put(file, &entry, sizeof entry);
    for (uint64_t done = 0; good && done < entry.size; done += CHUNK) {
        size_t part = entry.size - done < CHUNK ? entry.size - done : CHUNK;
        good = !request->via->cuMemcpyAsync((uintptr_t)saving->chunk, entry.address + done, part,
                                            request->stream) &&
               !request->via->cuStreamSynchronize(request->stream);
        errno = EIO;
        good = good && put(file, saving->chunk, part);
    }
    if (good && entry.size <= SAVED_INPUTS_LARGEST_TABLE)
        add_pointed_to(saving, saving->chunk, entry.size);
    return good;
}

static bool path_of(uint64_t number, char path[PATH_MAX])
{
    char suffix[48];
    snprintf(suffix, sizeof suffix, SAVED_INPUTS_SUFFIX, number);
    errno = ENOENT;
    return file_sibling(suffix, path, PATH_MAX);
}

static bool write_file(struct saving *saving)
{
    const struct inputs_request *request = saving->request;
    int file = path_of(request->launch->number, saving->path)
                   ? open(saving->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)
                   : -1;
    if (file < 0)
        return false;
    add_pointed_to(saving, request->bytes, request->launch->size);
    bool good = put(file, SAVED_INPUTS_MAGIC, SAVED_INPUTS_MAGIC_SIZE);
    for (size_t i = 0; good && i < saving->count; i++)
        good = put_buffer(saving, file, saving->entries[i]);
    int error = errno;
    close(file);
    if (!good)
        unlink(saving->path);
    errno = error;
    return good;
}

static void remove_oldest(struct saving *saving) EXCLUDES(main_lock)
{
    static uint64_t numbers[FILES_KEPT] GUARDED_BY(main_lock), written GUARDED_BY(main_lock);
    lock_take(&main_lock);
    uint64_t oldest = numbers[written % FILES_KEPT];
    numbers[written++ % FILES_KEPT] = saving->request->launch->number;
    for (uint32_t id = 1; oldest && id <= journal_count(SECTION_KEPT); id++) {
        const struct journal_launch *kept = journal_record(SECTION_KEPT, id);
        oldest = kept->number == oldest && !(kept->flags & LAUNCH_NODE) ? 0 : oldest;
    }
    journal_note(
        "Kernel inputs were saved beside the journal, in files named *.capture-N. They are user data: "
        "share them only as you would share the job's tensors.");
    if (saving->incomplete)
        journal_note("A captured launch had more than 256 buffers or 4 GiB; the rest was not saved.");
    lock_drop(&main_lock);
    if (oldest && path_of(oldest, saving->path))
        unlink(saving->path);
}

OFF_PATH void inputs_save(const struct inputs_request *request)
{
    struct context_scope scope;
    if (!matches(request->symbol) || !contexts_enter(request->context, &scope))
        return;
    /* An error here is an earlier launch's, and the job gets it from its own call. */
    struct saving *saving =
        request->via->cuStreamSynchronize(request->stream) ? NULL : calloc(1, sizeof *saving);
    if (saving) {
        saving->request = request;
        if (write_file(saving))
            remove_oldest(saving);
        else
            log_once("cannot save the inputs of %s: %s", request->symbol, strerror(errno));
    }
    free(saving);
    contexts_leave(&scope);
}
