#include "interpose/base/exceptions.h"

#include <setjmp.h>
#include <stdint.h>
#include <unwind.h>

void arch_call_watched(void (*body)(void *), void *data);
_Unwind_Reason_Code exceptions_personality(int version, _Unwind_Action actions);
void arch_call_catching(void (*body)(void *), void *data);
_Unwind_Reason_Code exceptions_catching_personality(int version, _Unwind_Action actions, uint64_t class,
                                                    struct _Unwind_Exception *exception);

static _Thread_local const struct frame {
    void (*finally)(void *data);
    void *data;
    const struct frame *outer;
} * innermost;

/* In the cleanup phase the destructors of all inner frames have run, and our own frame is still there. */
_Unwind_Reason_Code exceptions_personality(int version, _Unwind_Action actions)
{
    (void)version;
    const struct frame *frame = innermost;
    if (actions & _UA_CLEANUP_PHASE) {
        innermost = frame->outer;
        frame->finally(frame->data);
    }
    return _URC_CONTINUE_UNWIND;
}

void exceptions_try_finally(void (*body)(void *data), void (*finally)(void *data), void *data)
{
    struct frame frame = {finally, data, innermost};
    innermost = &frame;
    arch_call_watched(body, data);
    innermost = frame.outer;
    finally(data);
}

static _Thread_local jmp_buf *handler;

_Unwind_Reason_Code exceptions_catching_personality(int version, _Unwind_Action actions, uint64_t class,
                                                    struct _Unwind_Exception *exception)
{
    (void)version, (void)class;
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    if (exception->exception_cleanup)
        exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
    longjmp(*handler, 1);
}

void exceptions_try_catch(void (*body)(void *data), void *data)
{
    jmp_buf here, *outer = handler;
    handler = &here;
    if (setjmp(here) == 0)
        arch_call_catching(body, data);
    handler = outer;
}
