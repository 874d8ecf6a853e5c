#include "interpose/stacks/frames.h"

#include <stdlib.h>

#include "interpose/base/loader.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/ownership.h"

static struct stack_frame *frames GUARDED_BY(main_lock);

static const struct stack_frame *find(uint64_t key) EXCLUDES(main_lock)
{
    struct stack_frame *frame;
    lock_take(&main_lock);
    TABLE_FIND(frames, &key, frame);
    lock_drop(&main_lock);
    return frame;
}

static uint32_t write_down(const struct stack_frame *frame, const char *path, const char *function)
    REQUIRES(main_lock)
{
    struct journal_frame record = {frame->offset, journal_string(path), journal_string(function), frame->line,
                                   0};
    uint32_t id = journal_append(SECTION_FRAMES, &record, 1);
    if (!id)
        journal_note("The journal had no room for more frames, so some lines are missing.");
    return id;
}

/* NULL for want of memory. */
static const struct stack_frame *add(const struct stack_frame *facts, const char *path, const char *function)
    EXCLUDES(main_lock)
{
    const char *name = basename(path);
    struct stack_frame *frame;
    lock_take(&main_lock);
    TABLE_FIND(frames, &facts->key, frame);
    if (!frame && (frame = malloc(sizeof *frame + strlen(name) + 1))) {
        *frame = *facts;
        memcpy(frame->file_name, name, strlen(name) + 1);
        frame->id = frame->internal ? 0 : write_down(frame, path, function);
        TABLE_ADD(frames, frame);
    }
    lock_drop(&main_lock);
    return frame;
}

static const struct stack_frame *add_python(const struct python_frame *frame)
{
    struct python_place place;
    python_describe(frame, &place);
    return add(&(struct stack_frame){.key = frame->key,
                                     .line = place.line,
                                     .internal = strstr(place.file, "/cufence/python/") != NULL,
                                     .installed = ownership_is_installed_python(place.file)},
               place.file, place.function);
}

static const struct stack_frame *add_native(uintptr_t address)
{
    struct loaded_object object = {"", 0}, self;
    bool internal = loader_object_at(address, &object) && loader_object_at((uintptr_t)add_native, &self) &&
                    self.base == object.base;
    return add(&(struct stack_frame){.key = address,
                                     .offset = address - object.base,
                                     .internal = internal,
                                     .installed = ownership_is_system_library(object.path),
                                     .in_vendor_library = ownership_is_vendor_library(object.path)},
               object.path, NULL);
}

static void append(struct frame_list *list, const struct stack_frame *frame)
{
    if (frame && !frame->internal && list->count < PYTHON_MOST_FRAMES)
        list->frames[list->count++] = frame;
}

void frames_of_python(const struct python_stack *stack, struct frame_list *list)
{
    list->count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *known = find(stack->frames[i].key);
        append(list, known ? known : add_python(&stack->frames[i]));
    }
}

void frames_of_native(void *const *return_addresses, size_t count, struct frame_list *list)
{
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = (uintptr_t)return_addresses[i] - 1; /* inside the call, not after it */
        const struct stack_frame *known = find(address);
        append(list, known ? known : add_native(address));
    }
}
