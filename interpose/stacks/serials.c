#include "interpose/stacks/serials.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "interpose/base/arch/cpython.h"
#include "interpose/base/hot.h"

enum {
    FRAMES_REMEMBERED = 128,
    USUAL_FRAME = 128, /* bytes; a thread's frames lie one after another */
    UNWATCHED = 0,
    FIRST_ERA = 2
};

static _Thread_local struct remembered {
    uintptr_t code;
    uint32_t serial, era;
} remembered[FRAMES_REMEMBERED];
static _Atomic uint32_t current_era = UNWATCHED;

static struct {
    int (*add_watcher)(int (*)(int event, void *code));
    int (*at_exit)(void (*)(void));
    void (*clear_error)(void);
} python;

static int note_event(int event, void *code)
{
    (void)code;
    if (event == CODE_EVENT_DESTROY)
        current_era++;
    return 0;
}

/* A program may start another interpreter afterwards, which has no watcher. */
static void stop_watching(void)
{
    current_era = UNWATCHED;
}

/* Python has room for eight watchers. */
static int begin_watching(void *unused)
{
    (void)unused;
    if (python.at_exit(stop_watching) == 0 && python.add_watcher(note_event) >= 0)
        current_era = FIRST_ERA;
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

uint32_t serials_era(void)
{
    return current_era;
}

__attribute__((no_sanitize("address", "thread"))) uint32_t serials_of(uintptr_t code, uintptr_t frame,
                                                                      uint32_t era)
{
    struct remembered *entry = &remembered[frame / USUAL_FRAME % FRAMES_REMEMBERED];
    if (entry->code != code || entry->era != era)
        *entry = (struct remembered){code, *(const uint32_t *)(code + CODE_SERIAL),
                                     era == UNWATCHED ? FIRST_ERA - 1 : era};
    return entry->serial;
}
