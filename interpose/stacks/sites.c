#include "interpose/stacks/sites.h"

#include <errno.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/base/metadata.h"
#include "interpose/base/settings.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/options/suppression.h"
#include "interpose/stacks/native.h"
#include "interpose/stacks/parent.h"
#include "interpose/stacks/unwind_cache.h"

/* Under Python frames, the native ones only have to reach the library that made the call. */
enum {
    NATIVE_FRAMES_UNDER_PYTHON = 20
};
/* Learning to recall a stack is slow, so one that keeps being forgotten is not learnt every time. */
enum {
    UNWINDS_PER_RECALL = 64
};

static struct site *sites, nowhere;
static struct suppression *suppressions;
static size_t suppression_count;

void sites_start(void)
{
    static char *text; /* the suppressions point into it */
    const char *path = settings()->suppress;
    if (!*path)
        return;
    text = suppression_read_file(path);
    suppressions = text ? calloc(strlen(text) / 4 + 1, sizeof *suppressions) : NULL;
    if (!suppressions) {
        log_line("cannot read the suppression file %s: %s", path, strerror(errno));
        return;
    }
    lock_take();
    journal->suppressions = journal_string(text);
    lock_drop();
    char *rest = text;
    for (unsigned line = 1; rest; line++) {
        struct suppression suppression;
        enum suppression_line kind = suppression_parse(strsep(&rest, "\n"), &suppression);
        if (kind == SUPPRESSION_FOUND)
            suppressions[suppression_count++] = suppression;
        else if (kind == SUPPRESSION_WRONG)
            log_once("%s:%u is not \"KIND PLACE [pad=SIZE]\" (ignored)", path, line);
    }
}

static void apply_suppressions(struct site *site)
{
    for (size_t i = 0; i < suppression_count; i++) {
        if (strcmp(suppressions[i].place, journal_text(site->name)) != 0)
            continue;
        if (strcmp(suppressions[i].kind, "out-of-bounds") == 0) {
            site->padded = true;
            site->padding = suppressions[i].padding;
        }
        site->never_quarantined |= strcmp(suppressions[i].kind, "use-after-free") == 0;
    }
}

/* Locked. */
static struct site *add(uint64_t key, const struct stack *python, const struct stack *native, uint32_t origin)
{
    const struct stack *naming = python ? python : native;
    struct journal_site record = {python ? python->id : 0, native ? native->id : 0, naming ? naming->name : 0,
                                  origin};
    uint32_t id = naming ? journal_append(SECTION_SITES, &record, 1) : 0;
    struct site *site = id ? metadata_alloc(sizeof *site) : NULL;
    if (!site)
        return &nowhere;
    *site = (struct site){
        .key = key, .id = id, .name = record.key, .python = python, .marks = native ? native->marks : 0};
    apply_suppressions(site);
    TABLE_ADD(sites, site);
    return site;
}

static struct site *unwind(const struct stack *python, uint32_t origin, size_t depth, bool *worth_recalling)
{
    void *addresses[NATIVE_MOST_FRAMES];
    size_t count = native_walk(addresses, depth);
    uint64_t native_key = hash_bytes(1, addresses, count * sizeof *addresses);
    uint64_t key = hash_mix(native_key + origin, python ? python->key : 0);
    struct site *site;
    lock_take();
    TABLE_FIND(sites, &key, site);
    *worth_recalling = site && site->unwound++ % UNWINDS_PER_RECALL == 0;
    lock_drop();
    if (site)
        return site;
    const struct stack *native = interned_native(native_key, addresses, count);
    lock_take();
    TABLE_FIND(sites, &key, site);
    site = site ? site : add(key, python, native, origin);
    lock_drop();
    return site;
}

__attribute__((cold, noinline)) static const struct stack *own_stack(uintptr_t thread)
{
    struct python_stack stack;
    python_walk_own(thread, &stack);
    return interned_python(&stack);
}

struct site *sites_here(void)
{
    uint32_t origin = ORIGIN_OWN;
    uintptr_t thread = python_this_thread();
    uint64_t own = thread ? python_fingerprint_own(thread) : 0;
    const struct stack *borrowed = own ? NULL : parent_stack(&origin);
    const void *frame = __builtin_frame_address(0);
    uint64_t key = (borrowed ? borrowed->key : own) + origin;
    struct site *site = unwind_cache_find(key, frame);
    if (!site) {
        size_t depth = own ? NATIVE_FRAMES_UNDER_PYTHON : NATIVE_MOST_FRAMES;
        bool worth_recalling;
        site = unwind(own ? own_stack(thread) : borrowed, origin, depth, &worth_recalling);
        if (worth_recalling)
            unwind_cache_add(key, frame, depth, site);
    }
    if (own)
        parent_offer(thread, site->python);
    return site;
}
