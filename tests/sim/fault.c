#include "tests/sim/fault.h"

#include "tests/sim/work.h"

enum {
    MOST_UNAWARE_CALLS = 4,
    NOTICE_NANOSECONDS = 100000000
};

static CUresult sticky;
static uint64_t unaware_calls, raised;
static bool delivered;

void fault_raise(const struct context *context, struct fault fault)
{
    if (sticky)
        return;
    uint64_t random = 0;
    sticky = fault.code;
    raised = queue_now();
    unaware_calls = 1 + settings_random(&random, MOST_UNAWARE_CALLS);
    record_store(context->debugger, &fault);
}

bool fault_happened(void)
{
    return sticky != CUDA_SUCCESS;
}

bool fault_is_noticed(void)
{
    return sticky && (delivered || queue_now() - raised > NOTICE_NANOSECONDS);
}

CUresult fault_poll(void)
{
    if (!unaware_calls)
        return fault_deliver();
    unaware_calls--;
    return CUDA_SUCCESS;
}

CUresult fault_deliver(void)
{
    if (sticky && !delivered) {
        delivered = true;
        unaware_calls = 0;
        record_read_error_state();
    }
    return sticky;
}
