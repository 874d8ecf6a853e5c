#include "interpose/lifecycle/frameworks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/base/loader.h"
#include "interpose/base/settings.h"
#include "interpose/journal/journal.h"
#include "shim/hooks.h"

/* The oldest driver on which PyTorch accepts its stream-ordered backend. */
enum {
    STREAM_ORDERED_DRIVER = 11040
};

static const char CUDA_SETTINGS[] = "PYTORCH_CUDA_ALLOC_CONF", SETTINGS[] = "PYTORCH_ALLOC_CONF",
                  NO_CACHING[] = "PYTORCH_NO_CUDA_MEMORY_CACHING";

enum plan {
    UNDECIDED,
    LEFT_ALONE,
    USERS_CHOICE,
    STREAM_ORDERED,
    UNCACHED
};
static atomic_int plan;

static const char *users(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

static bool user_chose(const char *backend)
{
    return strstr(users(CUDA_SETTINGS), backend) || strstr(users(SETTINGS), backend);
}

/* PyTorch asks while libc10_cuda loads, which is too early for cuInit: a child forked later could not use
 * CUDA. */
static enum plan decide(void)
{
    enum object_search backend = loader_search_object("libc10_cuda", "cudaMallocAsync");
    if (backend == OBJECT_NOT_LOADED)
        return UNDECIDED;
    int wanted = cufence_pool_plan();
    if (wanted == HOOK_KEEP)
        return LEFT_ALONE;
    if (user_chose("cudaMallocAsync") || (*users(NO_CACHING) && strcmp(users(NO_CACHING), "0") != 0))
        return USERS_CHOICE;
    if (user_chose("backend"))
        return LEFT_ALONE;
    return wanted == HOOK_STREAM_ORDERED && backend == OBJECT_HAS_TEXT ? STREAM_ORDERED : UNCACHED;
}

/* Like the environment's own, the text must outlast the call. The same question gets the same text again.
 * A backend that the job names after loading PyTorch is left out: PyTorch fails if its backend changes. */
static char *with_backend(const char *own)
{
    static const char ours[] = "backend:cudaMallocAsync";
    static char *_Atomic last;
    char *text = malloc(strlen(own) + 1 + sizeof ours), *end = text, *earlier = last;
    if (!text)
        return NULL;
    for (size_t length; *(own += strspn(own, ", ")); own += length) {
        length = strcspn(own, ",");
        if (strncmp(own, "backend", strlen("backend")) == 0)
            continue;
        end = mempcpy(end, own, length);
        *end++ = ',';
    }
    memcpy(end, ours, sizeof ours);
    if (earlier && strcmp(earlier, text) == 0) {
        free(text);
        return earlier;
    }
    last = text;
    return text;
}

char *frameworks_answer_pytorch(const char *name, char *value)
{
    bool cuda_settings = strcmp(name, CUDA_SETTINGS) == 0, general = strcmp(name, SETTINGS) == 0,
         caching = strcmp(name, NO_CACHING) == 0;
    if (!cuda_settings && !general && !caching)
        return value;
    if (plan == UNDECIDED)
        plan = (int)decide();
    if (plan == UNCACHED && caching)
        return "1";
    /* Versions differ in which of the two they prefer, so each that is answered has both the user's settings
     * and ours. */
    if (plan == STREAM_ORDERED && (cuda_settings || (general && value)))
        return with_backend(value ? value : users(SETTINGS));
    return value;
}

int cufence_pool_plan(void)
{
    int version = 0;
    if (settings()->mode == MODE_RECORD || settings()->pools == POOLS_KEEP || !shim_bind() ||
        driver.cuDriverGetVersion(&version) != CUDA_SUCCESS)
        return HOOK_KEEP;
    return settings()->pools == POOLS_REPLACE && version >= STREAM_ORDERED_DRIVER ? HOOK_STREAM_ORDERED
                                                                                  : HOOK_UNCACHED;
}

int cufence_pytorch_plan(void)
{
    if (plan == UNDECIDED)
        plan = (int)decide();
    return plan == STREAM_ORDERED ? HOOK_STREAM_ORDERED : plan == UNCACHED ? HOOK_UNCACHED : HOOK_KEEP;
}

static _Thread_local bool keep_freed;

void cufence_keep_freed(int keep)
{
    keep_freed = keep;
}

bool frameworks_keep_freed(void)
{
    return keep_freed;
}

static struct {
    const char *framework, *part; /* of the path of a library that it loads */
    const char *_Atomic note;
} pools[] = {
    {"Dr.Jit", "/libdrjit-core",
     "Dr.Jit keeps its own pool, in sizes rounded up to a power of two: overruns within that rounding, and "
     "use after free, go unseen. OptiX launches are not recorded."},
    {"CuPy", "/cupy/cuda/memory.", "CuPy kept its own pool, so arrays inside it are unchecked."},
    {"JAX", "/xla_cuda_plugin",
     "JAX kept its own allocator; if that is a pool, arrays inside it are unchecked."},
    {"Paddle", "/libpaddle", "Paddle kept its own pool, so tensors inside it are unchecked."},
};
enum {
    POOL_COUNT = sizeof pools / sizeof *pools
};

void cufence_note_pool(const char *framework, const char *note)
{
    for (size_t i = 0; i < POOL_COUNT; i++)
        if (strcmp(pools[i].framework, framework) == 0)
            pools[i].note = strdup(note);
}

static void note_pool(const char *path, void *data)
{
    (void)data;
    for (size_t i = 0; i < POOL_COUNT; i++)
        if (strstr(path, pools[i].part))
            journal_note_unlocked(pools[i].note);
}

void frameworks_note(void)
{
    if (plan == STREAM_ORDERED)
        journal_note_unlocked(
            "PyTorch was given its cudaMallocAsync backend, so that each tensor is a buffer.");
    else if (plan == UNCACHED)
        journal_note_unlocked("PyTorch's caching allocator was turned off, so that each tensor is a buffer.");
    else if (plan == LEFT_ALONE)
        journal_note_unlocked("PyTorch kept its own pool, so tensors inside it are unchecked.");
    loader_each_object(note_pool, NULL);
}
