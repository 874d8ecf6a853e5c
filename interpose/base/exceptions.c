#include "interpose/base/exceptions.h"

#include <unwind.h>

void arch_call_watched(void (*body)(void *), void *data);
_Unwind_Reason_Code exceptions_personality(int version, _Unwind_Action actions);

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
