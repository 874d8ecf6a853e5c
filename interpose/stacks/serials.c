#include "interpose/stacks/serials.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "interpose/base/arch/cpython.h"
#include "interpose/base/hot.h"

enum {
    FRAMES_REMEMBERED = 256,
    LEAST_FRAME = 64 /* bytes; a thread's frames lie one after another */
};

struct serials {
    uint64_t era;
    struct remembered {
        uintptr_t code;
        uint64_t serial;
    } frames[FRAMES_REMEMBERED];
};

/* Grows with each death; 0 while they go unseen. */
static _Atomic uint64_t era;

static struct {
    int (*add_watcher)(int (*)(int event, void *code));
    int (*at_exit)(void (*)(void));
    void (*clear_error)(void);
} python;

static int note_event(int event, void *code)
{
    (void)code;
    if (event == CODE_EVENT_DESTROY)
        era++;
    return 0;
}

/* A program may start another interpreter afterwards, which has no watcher. */
static void stop_watching(void)
{
    era = 0;
}

/* Python has room for eight watchers. */
static int begin_watching(void *unused)
{
    (void)unused;
    if (python.at_exit(stop_watching) == 0 && python.add_watcher(note_event) >= 0)
        era = 1;
    else
        python.clear_error();
    return 0;
}

void serials_watch(void)
{
    int (*add_pending_call)(int (*)(void *), void *) = dlsym(RTLD_DEFAULT, "Py_AddPendingCall");
    python.add_watcher = dlsym(RTLD_DEFAULT, "PyCode_AddWatcher");
    python.at_exit = dlsym(RTLD_DEFAULT, "Py_AtExit");
    python.clear_error = dlsym(RTLD_DEFAULT, "PyErr_Clear");
    dlerror();
    if (add_pending_call && python.add_watcher && python.at_exit && python.clear_error)
        add_pending_call(begin_watching, NULL);
}

OFTEN struct serials *serials_of_thread(void)
{
    static _Thread_local struct serials serials;
    uint64_t now = era;
    if (UNLIKELY(!now || serials.era != now))
        serials = (struct serials){.era = now};
    return &serials;
}

__attribute__((no_sanitize("address", "thread"))) uint64_t serials_find(struct serials *serials,
                                                                        uintptr_t code, uintptr_t frame)
{
    struct remembered *entry = &serials->frames[frame / LEAST_FRAME % FRAMES_REMEMBERED];
    if (entry->code != code)
        *entry = (struct remembered){code, *(const uint32_t *)(code + CODE_SERIAL)};
    return entry->serial;
}
