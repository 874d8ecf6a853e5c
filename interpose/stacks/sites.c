#include "interpose/stacks/sites.h"

#include <string.h>

#include "interpose/shared/ownership.h"
#include "interpose/stacks/native.h"
#include "interpose/stacks/parent.h"
#include "interpose/stacks/site_table.h"
#include "interpose/stacks/suppressions.h"
#include "interpose/stacks/unwind_cache.h"

enum {
    /* Under Python frames, the native ones only have to reach the library that made the call. */
    NATIVE_FRAMES_UNDER_PYTHON = 21,
    /* Adding to the unwind cache is slow, so a stack that keeps falling out of it is not added every time. */
    UNWINDS_PER_CACHING = 64
};

static struct stack_hints hints;
static struct site nowhere = {.id = JOURNAL_UNRECORDED_SITE, .fill_key = 1}; /* for want of memory */

void sites_start(struct stack_hints framework_hints)
{
    hints = framework_hints;
    suppressions_start();
}

static const struct allocator_hint *allocator_in(const struct stack_frame *frame)
{
    const struct allocator_hint *const *hint = hints.allocators;
    while (*hint &&
           !((*hint)->libraries && ownership_name_starts_with_any(frame->file_name, (*hint)->libraries)))
        hint++;
    return *hint;
}

/* A hash that no address goes into. */
static uint64_t by_names(uint64_t hash, const struct frame_list *list)
{
    for (const struct stack_frame *const *frame = list->frames; frame < list->frames + list->count; frame++)
        if (*(*frame)->file_name)
            hash = hash_bytes(hash_mix(hash, (*frame)->offset + (*frame)->line), (*frame)->file_name,
                              strlen((*frame)->file_name));
    return hash;
}

static struct site *add(struct site *facts, const struct frame_list *python, const struct frame_list *native,
                        uint32_t origin)
{
    char place[SUPPRESSIONS_PLACE_SIZE];
    for (size_t i = 0; i < native->count; i++) {
        const struct stack_frame *frame = native->frames[i];
        facts->in_vendor_library |= frame->in_vendor_library;
        if (!facts->allocator && !facts->in_vendor_library)
            facts->allocator = allocator_in(frame);
    }
    facts->fill_key =
        (uint32_t)(origin == ORIGIN_OWN && python->count ? by_names(0, python)
                                                         : by_names(by_names(0, python), native)) |
        1;
    suppressions_apply(facts, python, native, place);
    lock_take(&main_lock);
    struct site *site = site_table_find(facts->key);
    if (!site)
        site = site_table_add(facts, python, native, place, origin);
    lock_drop(&main_lock);
    return site ? site : &nowhere;
}

/* `thread` is set if this thread has Python frames of its own, and otherwise it takes the parent's. */
RARE static struct site *unwind(uintptr_t thread, struct parent parent, size_t depth, bool *worth_caching)
{
    void *addresses[NATIVE_MOST_FRAMES];
    struct python_stack own;
    struct frame_list python, native;
    struct site facts = {0};
    if (thread)
        python_walk_own(thread, &own);
    facts.python_key = thread ? own.key : parent_frames(parent, &python);
    size_t count = depth ? native_walk(addresses, depth) : 0;
    facts.key =
        hash_mix(hash_bytes(1, addresses, count * sizeof *addresses) + parent.origin, facts.python_key);
    lock_take(&main_lock);
    struct site *site = site_table_find(facts.key);
    *worth_caching = site && site->times_unwound++ % UNWINDS_PER_CACHING == 0;
    lock_drop(&main_lock);
    if (site)
        return site;
    if (thread)
        frames_of_python(&own, &python);
    frames_of_native(addresses, count, &native);
    /* A vendor's library may use up those frames. The operator above it is recorded, but not compared. */
    if (thread && native.count && native.frames[native.count / 2]->in_vendor_library)
        frames_of_native(addresses, native_walk(addresses, 2 * depth), &native);
    return add(&facts, &python, &native, parent.origin);
}

HOT_PATH static struct site *find(size_t depth_under_python) EXCLUDES(main_lock)
{
    uintptr_t thread = python_this_thread();
    uint64_t own = LIKELY(thread) ? python_fingerprint_own(thread) : 0, era = site_table_era();
    struct parent parent =
        LIKELY(own) ? (struct parent){.origin = ORIGIN_OWN} : parent_find(hints.backward_functions);
    uint64_t key = hash_mix(era, own + parent.key + parent.origin + depth_under_python);
    const void *frame = __builtin_frame_address(0);
    struct site *site = unwind_cache_find(key, frame);
    if (UNLIKELY(!site || !site_table_see(site, era))) {
        size_t depth = own ? depth_under_python : NATIVE_MOST_FRAMES;
        bool worth_caching;
        site = unwind(own ? thread : 0, parent, depth, &worth_caching);
        if (worth_caching)
            unwind_cache_add(key, frame, depth, site);
    }
    if (own)
        parent_offer(thread, site);
    return site;
}

struct site *sites_here(void)
{
    return find(NATIVE_FRAMES_UNDER_PYTHON);
}

struct site *sites_here_in_python(void)
{
    return find(0);
}
