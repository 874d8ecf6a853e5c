/* Deprecated ways to launch. Each is recorded without its parameters, so that its fault is not put down to
 * the launch that follows it. */
#include <stdlib.h>

#include "interpose/frontends/driver/submission.h"
#include "interpose/modules/kernels.h"

static void begin(struct submission *submission, CUfunction function, CUstream stream)
{
    if (!submission_open(submission, stream, LAUNCH_KERNEL))
        return;
    const struct kernel *kernel = kernels_find(function, submission->stream->context->device);
    submission->record.what = kernel ? kernel->id : 0;
    submission_begin(submission, NULL, 0);
}

static CUresult end(struct submission *submission, CUresult result)
{
    if (submission->state != STREAM_UNTRACKED)
        submission_end(submission, result);
    return result;
}

CUresult hook_cuLaunch(CUfunction function)
{
    struct submission submission;
    begin(&submission, function, NULL);
    return end(&submission, VIA->cuLaunch(function));
}

CUresult hook_cuLaunchGrid(CUfunction function, int width, int height)
{
    struct submission submission;
    begin(&submission, function, NULL);
    return end(&submission, VIA->cuLaunchGrid(function, width, height));
}

CUresult hook_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    struct submission submission;
    begin(&submission, function, stream);
    return end(&submission, VIA->cuLaunchGridAsync(function, width, height, stream));
}

CUresult hook_cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned count,
                                                   unsigned flags)
{
    struct submission *submissions = launches ? calloc(count, sizeof *submissions) : NULL;
    for (unsigned i = 0; submissions && i < count; i++)
        begin(&submissions[i], launches[i].function, launches[i].hStream);
    CUresult result = VIA->cuLaunchCooperativeKernelMultiDevice(launches, count, flags);
    for (unsigned i = 0; submissions && i < count; i++)
        end(&submissions[i], result);
    free(submissions);
    return result;
}
