#include "interpose/stacks/native.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/loader.h"

static int (*unwind)(void **addresses, int most) GUARDED_BY(unwind_lock);

/* libunwind's functions for going frame by frame. */
static struct {
    int (*get_context)(ucontext_t *context);
    int (*begin)(uint64_t *cursor, ucontext_t *context);
    int (*step)(uint64_t *cursor);
    int (*get)(uint64_t *cursor, int which, uintptr_t *value);
} stepper;

/* It is opened privately: libunwind exports _Unwind_*, and in the global scope it would take over C++
 * exceptions. */
static void *open_libunwind(void)
{
#ifdef __SANITIZE_THREAD__
    return NULL; /* its thread-exit handler runs after the sanitizer's */
#else
    return loader_open_private("libunwind.so.8");
#endif
}

void native_start(void)
{
    void *library = open_libunwind(), *fast = library ? dlsym(library, "unw_backtrace") : NULL, *address;
    if (fast) {
        stepper.get_context = dlsym(library, ARCH_UNWIND_GET_CONTEXT);
        stepper.begin = dlsym(library, ARCH_UNWIND_LOCAL(init_local));
        stepper.step = dlsym(library, ARCH_UNWIND_LOCAL(step));
        stepper.get = dlsym(library, ARCH_UNWIND_LOCAL(get_reg));
    } else {
        backtrace(&address, 1); /* its first call loads libgcc */
    }
    dlerror();
    lock_take_alone(&unwind_lock);
    unwind = fast ? fast : (void *)backtrace;
    lock_drop_alone(&unwind_lock);
}

static size_t step_through(uint64_t *cursor, uintptr_t frame, const uintptr_t **places, size_t most)
    REQUIRES_SHARED(unwind_lock)
{
    enum {
        FARTHEST = 64 << 20
    };
    size_t count = 0;
    while (count < most && stepper.step(cursor) > 0) {
        uintptr_t stack, address;
        if (stepper.get(cursor, ARCH_UNWIND_STACK_POINTER, &stack) != 0 ||
            stepper.get(cursor, ARCH_UNWIND_INSTRUCTION_POINTER, &address) != 0)
            return 0;
        if (!count && stack <= frame) /* still among our callees */
            continue;
        if (!address)
            break;
        places[count] = arch_return_address_below(stack);
        if (stack - frame > FARTHEST || stack % sizeof stack || *places[count++] != address)
            return 0;
    }
    return count;
}

size_t native_find_returns(const void *frame, const uintptr_t **places, size_t most)
{
    ucontext_t context;
    uint64_t cursor[ARCH_UNWIND_CURSOR_WORDS];
    if (!stepper.get_context || !stepper.begin || !stepper.step || !stepper.get)
        return 0;
    lock_take_shared(&unwind_lock);
    bool begun = stepper.get_context(&context) == 0 && stepper.begin(cursor, &context) == 0;
    size_t count = begun ? step_through(cursor, (uintptr_t)frame, places, most) : 0;
    lock_drop_shared(&unwind_lock);
    return count;
}

size_t native_walk(void **addresses, size_t most)
{
    lock_take_shared(&unwind_lock);
    int count = unwind(addresses, (int)most);
    lock_drop_shared(&unwind_lock);
    return count > 0 ? (size_t)count : 0;
}

void native_before_fork(void)
{
    lock_take_alone(&unwind_lock);
}

void native_after_fork_in_parent(void)
{
    lock_drop_alone(&unwind_lock);
}
