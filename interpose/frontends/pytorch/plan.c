#include "interpose/frontends/pytorch/plan.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/base/settings.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/frontends/python/startup.h"
#include "interpose/frontends/pytorch/install.h"
#include "interpose/frontends/pytorch/pytorch.h"
#include "interpose/frontends/pytorch/registry.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/lifecycle.h"

static const char CUDA_SETTINGS[] = "PYTORCH_CUDA_ALLOC_CONF", SETTINGS[] = "PYTORCH_ALLOC_CONF",
                  NO_CACHING[] = "PYTORCH_NO_CUDA_MEMORY_CACHING";

static _Atomic(enum pool_plan) plan = PLAN_KEEP;
static atomic_bool adapter_ran;

static const char *users_value(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

static bool user_chose(const char *backend)
{
    return strstr(users_value(CUDA_SETTINGS), backend) || strstr(users_value(SETTINGS), backend);
}

static bool user_turned_caching_off(void)
{
    return *users_value(NO_CACHING) && strcmp(users_value(NO_CACHING), "0") != 0;
}

static void note(const char *text)
{
    frameworks_set_pool_note(&pytorch_framework, text, plan != PLAN_KEEP);
    if (lifecycle_started())
        (plan != PLAN_KEEP ? journal_note_routine : journal_note_unlocked)(text);
}

static void decline(const char *problem)
{
    static char text[256];
    snprintf(text, sizeof text,
             "PyTorch was left alone because %s, so tensors inside its pool are unchecked; --pools uncached "
             "checks them.",
             problem);
    plan = PLAN_KEEP;
    note(text);
}

static void decide(const struct loaded_object *library)
{
    registry_keep(library);
    if (settings()->mode == MODE_RECORD || settings()->pools == POOLS_KEEP)
        return;
    pytorch_framework.pool_note = NULL;
    if (user_chose("cudaMallocAsync") || user_turned_caching_off())
        return; /* each tensor is a call to the driver anyway */
    /* Checkpoints of pools came with 2.1, and even a stripped library names them in an error message. */
    bool is_old = !loader_object_has_text(library, "getCheckpointState");
    if (is_old || settings()->pools == POOLS_UNCACHED) {
        if (user_chose("backend")) {
            note(PYTORCH_POOL_KEPT);
            return;
        }
        plan = PLAN_UNCACHED;
        heap_stand_in(job_heap);
        note("PyTorch's caching allocator was turned off, so that each tensor is a buffer.");
        return;
    }
    const char *problem = install_prepare(library);
    if (problem)
        decline(problem);
    else
        plan = PLAN_STREAM_ORDERED;
}

/* This is too early for cuInit: a child forked later could not use CUDA. */
static enum pool_plan current_plan(void)
{
    static atomic_flag decided = ATOMIC_FLAG_INIT;
    struct loaded_object library;
    if (loader_object_named(PYTORCH_ALLOCATOR_LIBRARY, &library) && !atomic_flag_test_and_set(&decided))
        decide(&library);
    return plan;
}

char *plan_answer_getenv(const char *name, char *value)
{
    bool caching = strcmp(name, NO_CACHING) == 0;
    if (!caching && strcmp(name, CUDA_SETTINGS) != 0 && strcmp(name, SETTINGS) != 0)
        return value;
    return current_plan() == PLAN_UNCACHED && caching ? "1" : value;
}

void plan_settle(const char *problem)
{
    if (problem) {
        decline(problem);
        return;
    }
    note("PyTorch kept its allocator, and each tensor was a buffer of its own.");
    if (!adapter_ran)
        startup_adapt_late("torch");
}

int cufence_pytorch_plan(void)
{
    adapter_ran = true;
    return current_plan();
}
