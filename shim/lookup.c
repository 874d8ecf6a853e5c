/* The functions of libc that we stand in front of. Allocators and sanitizer runtimes call them while they
 * start up, so this file is built without sanitizers, and its common paths allocate nothing. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "interpose/base/arch/arch.h"
#include "shim/exports.h"
#include "shim/hooks.h"

static const char DRIVER_FILE[] = "libcuda.so.1";

static driver_lookup *next_dlsym(void)
{
    static driver_lookup *_Atomic next;
    if (!next)
        next = dlvsym(RTLD_NEXT, "dlsym", ARCH_OLDEST_GLIBC);
    return next;
}

/* A handle for the loaded object that holds the address; NULL for the main program. */
static void *open_object_at(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static bool same_object(const void *one, const void *other)
{
    Dl_info first, second;
    return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

static bool bind_or_close(void *library)
{
    if (driver_bind(library, next_dlsym()))
        return true;
    if (library)
        dlclose(library);
    return false;
}

/* Dr.Jit may load the driver under any file name, so `function`, which the job has found, is the second way
 * to it. */
static bool bind_loaded(const void *function)
{
    return driver_is_bound() || bind_or_close(dlopen(DRIVER_FILE, RTLD_LAZY | RTLD_NOLOAD)) ||
           (function && bind_or_close(open_object_at(function)));
}

bool shim_bind(void)
{
    bool bound =
        bind_loaded(next_dlsym()(RTLD_NEXT, "cuInit")) || bind_or_close(dlopen(DRIVER_FILE, RTLD_LAZY));
    dlerror();
    return bound;
}

/* A failure leaves the message for dlerror that the caller's own look-up would have left. */
static void *in_scope_of(const void *caller, const char *name)
{
    void *object = open_object_at(caller);
    if (!object)
        return NULL;
    dlclose(object); /* first, as it clears that message; the caller keeps the object loaded */
    return next_dlsym()(object, name);
}

static bool is_in_library(const void *address)
{
    void *object = open_object_at(address);
    return object && dlclose(object) == 0;
}

/* The newest object when we started. All later ones were opened by dlopen. */
static const struct link_map *last_at_start;

static bool was_opened(const void *address)
{
    Dl_info info;
    void *object = NULL;
    dladdr1(address, &info, &object, RTLD_DL_LINKMAP);
    const struct link_map *earlier = object ? ((const struct link_map *)object)->l_prev : NULL;
    while (earlier && earlier != last_at_start)
        earlier = earlier->l_prev;
    return earlier;
}

/* Returned in two registers: the answer, unless there is a function to jump to. */
struct decision {
    void *answer;
    driver_lookup *forward;
};
struct decision lookup_decide(void *handle, const char *name, const void *caller);

/* Our exports must not make a driver seem to be there, so the answer is ours only when a real function stands
 * behind it. */
static struct decision decide(void *handle, const char *name, const void *caller, void *stand_in)
{
    driver_lookup *next = next_dlsym();
    bool by_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    void *found = handle == RTLD_NEXT ? stand_in : next(handle, name);
    if (handle == RTLD_DEFAULT && found != stand_in)
        return (struct decision){.forward = next}; /* an interposer in front of us */
    if (found == stand_in) {
        bool in_library = by_scope && is_in_library(caller);
        found = next(RTLD_NEXT, name);
        void *near = in_library ? in_scope_of(caller, name) : NULL;
        if (handle == RTLD_NEXT && near && same_object(near, caller))
            return (struct decision){.forward = next}; /* another interposer, on its way to the driver */
        /* For an opened library, "next" leaves out the global scope. Dr.Jit takes one hit for a promise of
         * all. */
        if (handle == RTLD_NEXT && was_opened(caller) && !(found = near))
            return (struct decision){.forward = next};
        found = found ? found : near;
    }
    if (!found)
        return (struct decision){0}; /* the last look-up left its message for dlerror */
    if (bind_loaded(found))
        found = shim_substitute(found);
    dlerror(); /* Triton takes any message for a failure */
    return (struct decision){.answer = found};
}

/* By a loop, since a sanitizer's strcmp may not be ready. */
static bool is_named(const char *name, const char *wanted)
{
    while (*wanted && *name == *wanted)
        name++, wanted++;
    return *name == *wanted;
}

struct decision lookup_decide(void *handle, const char *name, const void *caller)
{
    if (name && handle != RTLD_DEFAULT && handle != RTLD_NEXT && is_named(name, "optixQueryFunctionTable")) {
        void *real = next_dlsym()(handle, name);
        return (struct decision){.answer = real ? hooks_optix_query(real) : NULL};
    }
    void *stand_in = name && name[0] == 'c' && name[1] == 'u' && name[2] <= 'Z' ? exports_find(name) : NULL;
    if (!stand_in)
        return (struct decision){.forward = next_dlsym()};
    int saved_errno = errno;
    struct decision decision = decide(handle, name, caller, stand_in);
    errno = saved_errno;
    return decision;
}

static __typeof__(ioctl) *next_ioctl(void)
{
    static __typeof__(ioctl) *_Atomic next;
    if (!next)
        next = next_dlsym()(RTLD_NEXT, "ioctl");
    return next;
}

/* Left until the first call, the look-up would wipe a message that the job has yet to get from dlerror. */
__attribute__((constructor)) static void look_up_early(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        last_at_start = object;
    next_ioctl();
}

/* A job built with GCC's AddressSanitizer would refuse to start behind a preloaded library. The check is for
 * libraries that replace malloc, and we do not. The job's own defaults, if it has any, come first. */
SHIM_EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

SHIM_EXPORT int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    return hooks_ioctl(descriptor, request, argument, next_ioctl());
}

/* Python gets our start-up hook, and PyTorch its allocator, by our answers to their questions, which leaves
 * the environment of every process as it was. secure_getenv is libc's getenv under another name, and so needs
 * no look-up. */
SHIM_EXPORT char *getenv(const char *name)
{
    static const char prefix[] = "PYT";
    for (size_t i = 0; prefix[i]; i++)
        if (name[i] != prefix[i])
            return secure_getenv(name);
    int saved_errno = errno;
    char *value = hooks_getenv(name, secure_getenv(name));
    errno = saved_errno;
    return value;
}
