#include "interpose/stacks/tree.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/ownership.h"

static struct stack *stacks;

static struct known_frame {
    uint64_t key;
    uint32_t id; /* 0 for one of our own */
    UT_hash_handle hh;
} * frames;

static const struct stack *find_stack(uint64_t key)
{
    struct stack *stack;
    lock_take();
    TABLE_FIND(stacks, &key, stack);
    lock_drop();
    return stack;
}

static bool find_frame(uint64_t key, uint32_t *id)
{
    struct known_frame *frame;
    lock_take();
    TABLE_FIND(frames, &key, frame);
    *id = frame ? frame->id : 0;
    lock_drop();
    return frame != NULL;
}

static uint32_t add_frame(uint64_t key, const char *file, const char *function, uint32_t line,
                          uint64_t offset)
{
    lock_take();
    struct journal_frame record = {
        .offset = offset, .file = journal_string(file), .function = journal_string(function), .line = line};
    uint32_t id = file ? journal_append(SECTION_FRAMES, &record, 1) : 0;
    struct known_frame *frame = id || !file ? malloc(sizeof *frame) : NULL;
    if (frame) {
        *frame = (struct known_frame){.key = key, .id = id};
        TABLE_ADD(frames, frame);
    }
    lock_drop();
    return id;
}

/* Locked. words[0] is the number of frames. */
static const struct stack *add_stack(uint64_t key, const uint32_t *words, const char *name, unsigned marks)
{
    uint32_t id = words[0] ? journal_append(SECTION_STACKS, words, words[0] + 1) : 0;
    struct stack *stack = id ? malloc(sizeof *stack) : NULL;
    if (stack) {
        *stack = (struct stack){.key = key, .id = id, .name = journal_string(name), .marks = marks};
        TABLE_ADD(stacks, stack);
    } else if (words[0]) {
        journal_note("The journal had no room for more stacks, so some lines are missing.");
    }
    return stack;
}

static const struct journal_frame *frame_of(const uint32_t *words, size_t index)
{
    return journal_record(SECTION_FRAMES, words[index + 1]);
}

const struct stack *interned_python(const struct python_stack *stack)
{
    const struct stack *known = stack->count ? find_stack(stack->key) : NULL;
    if (known || !stack->count)
        return known;
    uint32_t words[PYTHON_MOST_FRAMES + 1] = {0};
    for (const struct python_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        uint32_t id;
        if (!find_frame(frame->key, &id)) {
            struct python_place place;
            python_describe(frame, &place);
            bool ours = strstr(place.file, "/cufence/python/") != NULL; /* the start-up hook */
            id = add_frame(frame->key, ours ? NULL : place.file, place.function, place.line, 0);
        }
        if (id)
            words[++words[0]] = id;
    }
    char name[320] = "";
    lock_take();
    size_t own = 0;
    while (own < words[0] && ownership_is_installed_python(journal_text(frame_of(words, own)->file)))
        own++;
    if (words[0]) {
        const struct journal_frame *frame = frame_of(words, own < words[0] ? own : 0);
        snprintf(name, sizeof name, "%.300s:%u", basename(journal_text(frame->file)), frame->line);
    }
    known = add_stack(stack->key, words, name, 0);
    lock_drop();
    return known;
}

static uint32_t native_frame(uintptr_t address)
{
    struct loaded_object object = {"", 0}, self;
    uint32_t id;
    if (find_frame(address, &id))
        return id;
    bool ours = loader_object_at(address, &object) && loader_object_at((uintptr_t)native_frame, &self) &&
                self.base == object.base;
    return add_frame(address, ours ? NULL : object.path, NULL, 0, address - object.base);
}

const struct stack *interned_native(uint64_t key, void *const *addresses, size_t count)
{
    const struct stack *known = find_stack(key);
    if (known)
        return known;
    uint32_t words[PYTHON_MOST_FRAMES + 1] = {0};
    for (size_t i = 0; i < count && i < PYTHON_MOST_FRAMES; i++) {
        uint32_t id = native_frame((uintptr_t)addresses[i] - 1); /* inside the call, not after it */
        if (id)
            words[++words[0]] = id;
    }
    uint64_t same_in_every_run = 0;
    unsigned marks = 0;
    char name[32];
    lock_take();
    for (size_t i = 0; i < words[0]; i++) {
        const char *path = journal_text(frame_of(words, i)->file), *file = basename(path);
        if (strncmp(file, "libc10_cuda", strlen("libc10_cuda")) == 0)
            marks |= STACK_IN_PYTORCH_ALLOCATOR;
        if (ownership_is_vendor_library(path))
            marks |= STACK_IN_VENDOR_LIBRARY;
        if (*file && !ownership_is_system_library(path))
            same_in_every_run =
                hash_bytes(same_in_every_run + frame_of(words, i)->offset, file, strlen(file));
    }
    snprintf(name, sizeof name, "native:%08" PRIx32, (uint32_t)same_in_every_run);
    known = add_stack(key, words, name, marks);
    lock_drop();
    return known;
}
