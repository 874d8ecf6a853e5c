#include "interpose/replay/staged.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "interpose/journal/journal.h"
#include "interpose/replay/input_files.h"
#include "interpose/shared/hash.h"

struct staged_inputs {
    uint64_t key;
    struct inputs inputs;
    char *bytes; /* of each buffer in turn */
    struct staged_inputs *next;
};

static struct staged_inputs *all GUARDED_BY(main_lock); /* newest first */
static uint64_t pinned GUARDED_BY(main_lock);

/* Equal launches share their memory, which after a fault holds the inputs of the last that began. */
static uint64_t key_of(const struct journal_launch *launch, const void *bytes)
{
    return hash_bytes(launch->what, bytes ? bytes : "", launch->size);
}

static struct staged_inputs *with_key(uint64_t key) REQUIRES(main_lock)
{
    struct staged_inputs *staged;
    LL_SEARCH_SCALAR(all, staged, key, key);
    return staged;
}

/* A word inside a large struct may be left over from other work. Its buffer could be freed while the graph
 * lives, and our copy would then fault; but a private pool keeps its memory. */
static void gather(struct inputs *inputs, const struct pointer_arguments *pointers) REQUIRES(main_lock)
{
    struct heap_buffer answer;
    for (size_t i = 0; i < pointers->count; i++)
        if (pointers->certain[i] ||
            (heap_find(job_heap, pointers->addresses[i], &answer) && answer.is_private))
            inputs_add(inputs, pointers->addresses[i]);
}

/* Inside a context scope. NULL if there is nothing to copy, or no room. */
static const struct staged_inputs *stage(uint64_t key, const struct pointer_arguments *pointers)
    EXCLUDES(main_lock)
{
    struct staged_inputs *staged = calloc(1, sizeof *staged);
    if (!staged)
        return NULL;
    lock_take(&main_lock);
    gather(&staged->inputs, pointers);
    const struct staged_inputs *equal = with_key(key);
    if (equal && memcmp(&equal->inputs, &staged->inputs, sizeof equal->inputs) != 0)
        equal = NULL;
    bool fits = pinned + staged->inputs.total <= SAVED_INPUTS_MOST_BYTES;
    if (!equal && !fits)
        journal_note("The inputs of graphs' nodes came to more than 4 GiB; the rest was not saved.");
    lock_drop(&main_lock);
    if (equal || !fits || !staged->inputs.total ||
        !(staged->bytes = contexts_pin(staged->inputs.total, &(CUdeviceptr){0}))) {
        free(staged);
        return equal;
    }
    staged->key = key;
    lock_take(&main_lock);
    pinned += staged->inputs.total;
    LL_PREPEND(all, staged);
    lock_drop(&main_lock);
    return staged;
}

OFF_PATH void staged_capture(const struct inputs_request *request, const struct pointer_arguments *pointers)
{
    struct context_scope scope;
    if (!contexts_enter(request->context, &scope))
        return;
    const struct staged_inputs *staged = stage(key_of(request->launch, request->bytes), pointers);
    for (size_t i = 0, at = 0; staged && i < staged->inputs.count; at += staged->inputs.entries[i++].size)
        request->via->cuMemcpyDtoHAsync_v2(staged->bytes + at, staged->inputs.entries[i].address,
                                           staged->inputs.entries[i].size, request->stream);
    contexts_leave(&scope);
}

const struct staged_inputs *staged_find(const struct journal_launch *node, const void *bytes)
{
    lock_take(&main_lock);
    const struct staged_inputs *staged =
        all && node->kind == LAUNCH_KERNEL ? with_key(key_of(node, bytes)) : NULL;
    lock_drop(&main_lock);
    return staged;
}

bool staged_holds(uint64_t address)
{
    lock_take(&main_lock);
    const struct staged_inputs *staged = all;
    while (staged && address - (uintptr_t)staged->bytes >= staged->inputs.total)
        staged = staged->next;
    lock_drop(&main_lock);
    return staged != NULL;
}

/* The wait may end in a fault, which the job gets from its own next call. */
void staged_save(const struct staged_inputs *staged, const struct inputs_request *launch, uint64_t node)
{
    struct context_scope scope;
    struct input_file file;
    if (!contexts_enter(launch->context, &scope))
        return;
    launch->via->cuStreamSynchronize(launch->stream);
    contexts_leave(&scope);
    bool good = input_files_create(&file, launch->launch->number, node);
    for (size_t i = 0, at = 0; good && i < staged->inputs.count; at += staged->inputs.entries[i++].size)
        good = input_files_put(&file, &staged->inputs.entries[i], sizeof(struct saved_input)) &&
               input_files_put(&file, staged->bytes + at, staged->inputs.entries[i].size);
    input_files_close(&file, good, launch->symbol);
}
