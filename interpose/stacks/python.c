#include "interpose/stacks/python.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "interpose/base/arch/cpython.h"
#include "interpose/base/hot.h"
#include "interpose/base/loader.h"
#include "interpose/shared/hash.h"
#include "interpose/stacks/serials.h"

enum {
    MOST_STEPS = 4 * PYTHON_MOST_FRAMES,
    MOST_DIGESTED = 2048
};

static struct {
    struct cpython_layout layout; /* `minor` is 0 if there is no Python that we can read */
    void *code_type;
    int (*is_initialized)(void);
    void *(*this_thread)(void);
    int (*line_of)(void *code, int position);
} python;

const char *python_start(void)
{
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.line_of = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    bool traces_references = dlsym(RTLD_DEFAULT, "_Py_PrintReferences") != NULL;
    dlerror();
    if (!version)
        return NULL;
    const char *text = version();
    if (python.code_type && python.is_initialized && python.this_thread && python.line_of &&
        !traces_references && strncmp(text, "3.", 2) == 0 && !strstr(text, "free-threading")) {
        for (size_t i = 0; i < sizeof cpython_layouts / sizeof *cpython_layouts; i++)
            if (cpython_layouts[i].minor == strtol(text + 2, NULL, 10))
                python.layout = cpython_layouts[i];
        if (python.layout.minor && python.is_initialized())
            serials_watch();
    }
    return python.layout.minor
               ? NULL
               : "Python lines are missing: only ordinary builds of CPython 3.7 to 3.15 can be read.";
}

/* With a trail, the memory is another thread's and may be gone: it then reads as 0. */
__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load(uintptr_t address, const struct python_trail *trail)
{
    uint64_t word;
    if (trail)
        return loader_peek(&word, address, sizeof word) ? word : 0;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

static inline uint64_t load_noted(uintptr_t address, struct python_trail *trail)
{
    uint64_t word = load(address, trail);
    if (trail && trail->count < sizeof trail->values / sizeof *trail->values) {
        trail->addresses[trail->count] = address;
        trail->values[trail->count++] = word;
    }
    return word;
}

/* A quick digest of up to `most` bytes before data + size. Loads end with the data, so the first may take in
 * some of the object's header, and none passes its end. */
__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
digest(uintptr_t data, uint64_t size, uint64_t most, const struct python_trail *trail)
{
    uint64_t copy[MOST_DIGESTED / 8], words = ((size < most ? size : most) + 7) / 8, sum = size;
    uintptr_t from = data + size - 8 * words;
    if (trail && !loader_peek(copy, from, 8 * words))
        return 0;
    for (uint64_t i = 0; i < words; i++)
        sum = (sum << 7 | sum >> 57) + (trail ? copy[i] : load(from + 8 * i, NULL));
    return sum;
}

/* Code objects die and their addresses are used again, so the key also takes in what the object holds: its
 * file, its name and its table of lines. It is mostly code made at run time, in a file such as "<string>",
 * that is replaced by a near copy, so there the table counts in full. */
static inline uint64_t frame_key(const struct python_frame *frame, const struct python_trail *trail)
{
    const struct cpython_layout *layout = &python.layout;
    uintptr_t names = frame->code + layout->file, file = load(names, trail), name = load(names + 8, trail),
              lines = load(names + (layout->minor >= 11 ? 24 : 16), trail);
    uint64_t first_line = (uint32_t)load(frame->code + layout->first_line, trail),
             state = load(file + STRING_STATE, trail),
             size = state & STRING_COMPACT ? load(file + OBJECT_SIZE, trail) * (state >> 2 & 7) : 0;
    uintptr_t text = file + (state & STRING_ASCII ? layout->ascii : layout->wide);
    bool made_at_run_time = size && load(text - 7, trail) >> 56 == '<';
    uint64_t key = hash_mix(frame->code, first_line << 32 | (uint32_t)frame->position);
    key = hash_mix(hash_mix(key, name ^ load(name + STRING_HASH, trail)), digest(text, size, 256, trail));
    return hash_mix(key, digest(lines + BYTES_DATA, load(lines + OBJECT_SIZE, trail),
                                made_at_run_time ? MOST_DIGESTED : 64, trail));
}

static inline uintptr_t innermost_frame(uintptr_t thread, struct python_trail *trail)
{
    uintptr_t at = load_noted(thread + python.layout.top, trail);
    return at && python.layout.top_inner >= 0 ? load_noted(at + python.layout.top_inner, trail) : at;
}

static inline bool is_entry_frame(uintptr_t at, const struct python_trail *trail)
{
    return python.layout.owner && (uint8_t)load(at + python.layout.owner, trail) >= 3;
}

static inline __attribute__((always_inline)) void walk(uintptr_t thread, struct python_stack *stack,
                                                       struct python_trail *trail, size_t most)
{
    const struct cpython_layout *layout = &python.layout;
    uintptr_t at = innermost_frame(thread, trail);
    stack->count = 0;
    stack->key = 0;
    for (int step = 0; at && stack->count < most && step < MOST_STEPS;
         step++, at = load(at + layout->previous, trail)) {
        struct python_frame *frame = &stack->frames[stack->count];
        if (is_entry_frame(at, trail))
            continue;
        uint64_t position = load_noted(at + layout->position, trail);
        frame->code = load_noted(at + layout->code, trail) & ~(uintptr_t)REFERENCE_TAG;
        if (!frame->code || load(frame->code + OBJECT_TYPE, trail) != (uintptr_t)python.code_type)
            continue;
        frame->position =
            layout->scale ? (int)position * layout->scale : (int)(position - frame->code - layout->bytecode);
        frame->key = frame_key(frame, trail);
        stack->key = hash_mix(stack->key, frame->key);
        stack->count++;
    }
}

uintptr_t python_this_thread(void)
{
    return python.layout.minor && python.is_initialized() ? (uintptr_t)python.this_thread() : 0;
}

void python_walk_own(uintptr_t thread, struct python_stack *stack)
{
    walk(thread, stack, NULL, PYTHON_MOST_FRAMES);
}

OFF_PATH static uint64_t key_by_walking(uintptr_t thread)
{
    struct python_stack stack;
    python_walk_own(thread, &stack);
    return stack.key;
}

/* A frame's position is a pointer into its code object, whose serial number tells it from any earlier one at
 * that address. */
uint64_t python_fingerprint_own(uintptr_t thread)
{
    if (UNLIKELY(!python.layout.owner))
        return key_by_walking(thread);
    uint64_t key = 0;
    struct serials *serials = serials_of_thread();
    uintptr_t at = innermost_frame(thread, NULL);
    for (int step = 0; at && step < MOST_STEPS; step++, at = load(at + FRAME_PREVIOUS, NULL)) {
        uintptr_t code = load(at + FRAME_CODE, NULL) & ~(uintptr_t)REFERENCE_TAG;
        if (UNLIKELY(is_entry_frame(at, NULL) || !code))
            continue;
        uint64_t serial = serials_find(serials, code, at);
        if (UNLIKELY(!serial))
            return key_by_walking(thread);
        key = (key << 29 | key >> 35) * 0x9e3779b97f4a7c15ULL +
              (load(at + FRAME_POSITION, NULL) ^ serial << 32);
    }
    return key;
}

static char *put_utf8(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code >= 0xdc80 && code <= 0xdcff) { /* how Python spells a file name's stray byte */
        *out++ = (char)code;
        return out;
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* Keeps the end of a string that is too long. */
static void copy_string(uintptr_t string, char *text, size_t size, const struct python_trail *trail)
{
    uint64_t state = string ? load(string + STRING_STATE, trail) : 0, width = state >> 2 & 7;
    char *out = text;
    if ((state & STRING_COMPACT) && (width == 1 || width == 2 || width == 4)) {
        uint64_t length = load(string + OBJECT_SIZE, trail),
                 most = (size - 1) / (state & STRING_ASCII ? 1 : 4);
        uintptr_t data = string + (state & STRING_ASCII ? python.layout.ascii : python.layout.wide);
        /* Each load ends at the character, so none passes the end of the object. */
        for (uint64_t i = length > most ? length - most : 0; i < length && out + 4 < text + size; i++)
            out = put_utf8(out, (uint32_t)(load(data + (i + 1) * width - 8, trail) >> (64 - 8 * width)) &
                                    0x1fffff);
    }
    *out = '\0';
}

void python_describe(const struct python_frame *frame, struct python_place *place)
{
    uintptr_t names = frame->code + python.layout.file;
    copy_string(load(names, NULL), place->file, sizeof place->file, NULL);
    copy_string(load(names + 8, NULL), place->function, sizeof place->function, NULL);
    int line = python.line_of((void *)frame->code, frame->position);
    place->line = line > 0 ? (uint32_t)line : (uint32_t)load(frame->code + python.layout.first_line, NULL);
}

bool python_walk_waiting(uintptr_t thread, const char *const *functions, struct python_stack *stack,
                         struct python_trail *trail)
{
    char name[32];
    trail->count = 0;
    walk(thread, stack, trail, 1);
    if (!stack->count)
        return false;
    copy_string(load(stack->frames[0].code + python.layout.file + 8, trail), name, sizeof name, trail);
    while (*functions && strcmp(name, *functions) != 0)
        functions++;
    if (!*functions)
        return false;
    uint64_t innermost = stack->frames[0].key;
    trail->count = 0;
    walk(thread, stack, trail, PYTHON_MOST_FRAMES);
    return stack->count && stack->frames[0].key == innermost && python_trail_holds(trail);
}

/* The kernel's time goes by the number of ranges, so neighbours are read as one. From the last word back,
 * addresses mostly rise. */
bool python_trail_holds(const struct python_trail *trail)
{
    enum {
        MOST_WORDS = sizeof trail->values / sizeof *trail->values,
        WORD = sizeof *trail->values,
        WIDEST_GAP = 1024
    };
    char copy[MOST_WORDS * WORD + ARCH_PAGE];
    uint16_t offsets[MOST_WORDS];
    struct iovec remote[MOST_WORDS], local = {copy, 0};
    size_t ranges = 0, room = ARCH_PAGE;
    for (size_t i = trail->count; i--;) {
        uintptr_t gap = ranges ? trail->addresses[i] - (trail->addresses[i + 1] + WORD) : UINTPTR_MAX;
        if (gap > WIDEST_GAP || gap > room) {
            remote[ranges++] = (struct iovec){(void *)trail->addresses[i], 0};
            gap = 0;
        }
        room -= gap;
        offsets[i] = (uint16_t)(local.iov_len + gap);
        remote[ranges - 1].iov_len += gap + WORD;
        local.iov_len += gap + WORD;
    }
    bool holds = ranges && process_vm_readv(getpid(), &local, 1, remote, ranges, 0) == (ssize_t)local.iov_len;
    for (size_t i = 0; holds && i < trail->count; i++)
        holds = memcmp(copy + offsets[i], &trail->values[i], WORD) == 0;
    return holds;
}
