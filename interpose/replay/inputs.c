#include "interpose/replay/inputs.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/replay/input_files.h"

enum {
    CHUNK = 4 << 20
};

struct saving {
    const struct inputs_request *request;
    struct inputs inputs;
    struct input_file file;
    char chunk[CHUNK];
};

OFF_PATH bool inputs_are_wanted(const char *symbol)
{
    char pattern[sizeof(option_path) + 2];
    snprintf(pattern, sizeof pattern, "*%s*", settings()->capture);
    return symbol && fnmatch(pattern, symbol, 0) == 0;
}

void inputs_add(struct inputs *inputs, uint64_t address)
{
    struct heap_buffer answer;
    bool in_heap = heap_find(job_heap, address, &answer);
    const struct journal_buffer *buffer =
        in_heap ? heap_buffer_meant(&answer, address) : foreign_find(address);
    if (!buffer || (in_heap && answer.record.died) || !journal_buffer_reaches(buffer, address))
        return;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->entries[i].address == buffer->address)
            return;
    if (inputs->count == SAVED_INPUTS_MOST_BUFFERS ||
        inputs->total + buffer->size > SAVED_INPUTS_MOST_BYTES) {
        journal_note("A captured launch had more than 256 buffers or 4 GiB; the rest was not saved.");
        return;
    }
    inputs->entries[inputs->count++] = (struct saved_input){buffer->address, buffer->size};
    inputs->total += buffer->size;
}

static void add_pointed_to(struct inputs *inputs, const char *bytes, size_t size) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + offset, sizeof word);
        inputs_add(inputs, word);
    }
    lock_drop(&main_lock);
}

static bool put_buffer(struct saving *saving, struct saved_input entry)
{
    const struct inputs_request *request = saving->request;
    bool good = input_files_put(&saving->file, &entry, sizeof entry);
    for (uint64_t done = 0; good && done < entry.size; done += CHUNK) {
        size_t part = at_most(entry.size - done, CHUNK);
        good = !request->via->cuMemcpyAsync((uintptr_t)saving->chunk, entry.address + done, part,
                                            request->stream) &&
               !request->via->cuStreamSynchronize(request->stream);
        errno = EIO;
        good = good && input_files_put(&saving->file, saving->chunk, part);
    }
    if (good && entry.size <= SAVED_INPUTS_LARGEST_TABLE)
        add_pointed_to(&saving->inputs, saving->chunk, entry.size);
    return good;
}

static bool write_file(struct saving *saving, const struct inputs_request *request)
{
    saving->request = request;
    add_pointed_to(&saving->inputs, request->bytes, request->launch->size);
    bool good = input_files_create(&saving->file, request->launch->number, 0);
    for (size_t i = 0; good && i < saving->inputs.count; i++)
        good = put_buffer(saving, saving->inputs.entries[i]);
    input_files_close(&saving->file, good, request->symbol);
    input_files_end_launch(request->launch->number);
    return good;
}

OFF_PATH bool inputs_save(const struct inputs_request *request)
{
    struct context_scope scope;
    if (!contexts_enter(request->context, &scope))
        return false;
    /* An error here is an earlier launch's, and the job gets it from its own call. */
    struct saving *saving =
        request->via->cuStreamSynchronize(request->stream) ? NULL : calloc(1, sizeof *saving);
    bool saved = saving && write_file(saving, request);
    free(saving);
    contexts_leave(&scope);
    return saved;
}
