#include "interpose/stacks/native.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <ucontext.h>

#include "interpose/base/loader.h"

static int (*_Atomic unwind)(void **addresses, int most);
static pthread_rwlock_t unwinding = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/* libunwind's own header is not needed for so little; these are its names and numbers on x86-64. */
enum {
    CURSOR_WORDS = 127,
    STACK_POINTER = 7,
    INSTRUCTION_POINTER = 16
};
static struct {
    int (*get_context)(ucontext_t *context);
    int (*begin)(uint64_t *cursor, ucontext_t *context);
    int (*step)(uint64_t *cursor);
    int (*get)(uint64_t *cursor, int which, uintptr_t *value);
} stepper;

/* Privately: libunwind exports _Unwind_*, and in the global scope it would take over C++ exceptions. */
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
        stepper.get_context = dlsym(library, "_Ux86_64_getcontext");
        stepper.begin = dlsym(library, "_ULx86_64_init_local");
        stepper.step = dlsym(library, "_ULx86_64_step");
        stepper.get = dlsym(library, "_ULx86_64_get_reg");
    } else {
        backtrace(&address, 1); /* its first call loads libgcc */
    }
    dlerror();
    unwind = fast ? fast : (void *)backtrace;
}

static size_t step_through(uint64_t *cursor, uintptr_t frame, const uintptr_t **places, size_t most)
{
    enum {
        FARTHEST = 64 << 20
    };
    size_t count = 0;
    while (count < most && stepper.step(cursor) > 0) {
        uintptr_t stack, address;
        if (stepper.get(cursor, STACK_POINTER, &stack) != 0 ||
            stepper.get(cursor, INSTRUCTION_POINTER, &address) != 0)
            return 0;
        if (!count && stack <= frame) /* still among our callees */
            continue;
        if (!address)
            break;
        places[count] = (const uintptr_t *)stack - 1;
        if (stack - frame > FARTHEST || stack % sizeof stack || *places[count++] != address)
            return 0;
    }
    return count;
}

size_t native_find_returns(const void *frame, const uintptr_t **places, size_t most)
{
    ucontext_t context;
    uint64_t cursor[CURSOR_WORDS];
    if (!stepper.get_context || !stepper.begin || !stepper.step || !stepper.get)
        return 0;
    pthread_rwlock_rdlock(&unwinding);
    bool begun = stepper.get_context(&context) == 0 && stepper.begin(cursor, &context) == 0;
    size_t count = begun ? step_through(cursor, (uintptr_t)frame, places, most) : 0;
    pthread_rwlock_unlock(&unwinding);
    return count;
}

size_t native_walk(void **addresses, size_t most)
{
    pthread_rwlock_rdlock(&unwinding);
    int count = unwind(addresses, (int)most);
    pthread_rwlock_unlock(&unwinding);
    return count > 0 ? (size_t)count : 0;
}

void native_before_fork(void)
{
    pthread_rwlock_wrlock(&unwinding);
}

void native_after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&unwinding);
}
