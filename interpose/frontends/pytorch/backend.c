/* Choosing PyTorch's allocator. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/base/loader.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/frontends/python/startup.h"
#include "interpose/frontends/pytorch/pytorch.h"

static const char CUDA_SETTINGS[] = "PYTORCH_CUDA_ALLOC_CONF", SETTINGS[] = "PYTORCH_ALLOC_CONF",
                  NO_CACHING[] = "PYTORCH_NO_CUDA_MEMORY_CACHING";

enum choice {
    UNDECIDED,
    LEFT_ALONE,
    USERS_CHOICE,
    STREAM_ORDERED,
    UNCACHED
};

static const char *users_value(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

static bool user_chose(const char *backend)
{
    return strstr(users_value(CUDA_SETTINGS), backend) || strstr(users_value(SETTINGS), backend);
}

/* PyTorch asks while libc10_cuda loads, which is too early for cuInit: a child forked later could not use
 * CUDA. */
static enum choice decide(void)
{
    enum object_search backend = loader_search_object(PYTORCH_ALLOCATOR_LIBRARY, "cudaMallocAsync");
    if (backend == OBJECT_NOT_LOADED)
        return UNDECIDED;
    int wanted = cufence_pool_plan();
    if (wanted == PLAN_KEEP)
        return LEFT_ALONE;
    if (user_chose("cudaMallocAsync") ||
        (*users_value(NO_CACHING) && strcmp(users_value(NO_CACHING), "0") != 0))
        return USERS_CHOICE;
    if (user_chose("backend"))
        return LEFT_ALONE;
    return wanted == PLAN_STREAM_ORDERED && backend == OBJECT_HAS_TEXT ? STREAM_ORDERED : UNCACHED;
}

static enum choice choice(void)
{
    static const char *const notes[] = {
        [LEFT_ALONE] = "PyTorch kept its own pool, so tensors inside it are unchecked.",
        [STREAM_ORDERED] = "PyTorch was given its cudaMallocAsync backend, so that each tensor is a buffer.",
        [UNCACHED] = "PyTorch's caching allocator was turned off, so that each tensor is a buffer.",
    };
    static _Atomic(enum choice) chosen;
    if (chosen == UNDECIDED) {
        chosen = decide();
        pytorch_framework.pool_note = notes[chosen];
    }
    return chosen;
}

/* Like the environment's own, the text must outlast the call. The same question gets the same text again.
 * A backend that the job names after loading PyTorch is left out: PyTorch fails if its backend changes. */
static char *with_backend(const char *own)
{
    static const char backend[] = "backend:cudaMallocAsync";
    static char *_Atomic last;
    char *text = malloc(strlen(own) + 1 + sizeof backend), *end = text, *earlier = last;
    if (!text)
        return NULL;
    for (size_t length; *(own += strspn(own, ", ")); own += length) {
        length = strcspn(own, ",");
        if (strncmp(own, "backend", strlen("backend")) == 0)
            continue;
        end = mempcpy(end, own, length);
        *end++ = ',';
    }
    memcpy(end, backend, sizeof backend);
    if (earlier && strcmp(earlier, text) == 0) {
        free(text);
        return earlier;
    }
    last = text;
    return text;
}

char *pytorch_answer_getenv(const char *name, char *value)
{
    bool cuda_settings = strcmp(name, CUDA_SETTINGS) == 0, general = strcmp(name, SETTINGS) == 0,
         caching = strcmp(name, NO_CACHING) == 0;
    if (!cuda_settings && !general && !caching)
        return value;
    enum choice chosen = choice();
    if (chosen == UNCACHED && caching)
        return "1";
    /* Versions differ in which of the two they prefer, so each that is answered has both the user's settings
     * and ours. */
    if (chosen == STREAM_ORDERED && (cuda_settings || (general && value)))
        return with_backend(value ? value : users_value(SETTINGS));
    return value;
}

int cufence_pytorch_plan(void)
{
    enum choice chosen = choice();
    return chosen == STREAM_ORDERED ? PLAN_STREAM_ORDERED : chosen == UNCACHED ? PLAN_UNCACHED : PLAN_KEEP;
}
