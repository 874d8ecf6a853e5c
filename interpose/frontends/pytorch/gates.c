#include "interpose/frontends/pytorch/gates.h"

#include "interpose/base/arch/gates.h"
#include "interpose/frontends/pytorch/backlog.h"
#include "interpose/shared/ownership.h"

/* These see to the backlog themselves, or have nothing to do with the books. */
static const char *const UNGATED[] = {"8allocateE",     "9raw_allocE",    "21raw_alloc_with_streamE",
                                      "10raw_deleteE",  "11raw_deleterE", "4initE",
                                      "11initializedE", "9isEnabledE",    "4name",
                                      "11memcpyAsyncE", "9copy_dataE",    NULL};

/* After these, a late call is as good as before. Any other method ends the backlog: it may set a limit, add a
 * listener, or make a free record an event. */
static const char *const WITHOUT_SEQUEL[] = {"14getDeviceStatsE",
                                             "14resetPeakStatsE",
                                             "21resetAccumulatedStatsE",
                                             "8snapshotE",
                                             "9cacheInfoE",
                                             "17getMemoryFractionE",
                                             "16isHistoryEnabledE",
                                             "10emptyCacheE",
                                             "16enablePeerAccessE",
                                             "19beginAllocateToPoolE",
                                             "17endAllocateToPoolE",
                                             "16markCaptureBeginE",
                                             "14markCaptureEndE",
                                             "16isCaptureContextE",
                                             "11releasePoolE",
                                             "15getPoolUseCountE",
                                             "18createOrIncrefPoolE",
                                             NULL};

LARGE static struct gate {
    void *target;
    bool stops;
} gates[ARCH_GATES];

void *gates_make(size_t place, const char *method, void *target)
{
    if (ownership_name_starts_with_any(method, UNGATED))
        return target;
    gates[place] = (struct gate){target, !ownership_name_starts_with_any(method, WITHOUT_SEQUEL)};
    return (void *)arch_gates[place];
}

/* Only assembly calls this. */
__attribute__((used)) void *gates_pass(unsigned place)
{
    if (gates[place].stops)
        backlog_stop();
    else
        backlog_settle();
    return gates[place].target;
}
