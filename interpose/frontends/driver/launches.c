#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/checks/limits.h"
#include "interpose/faults/calls.h"
#include "interpose/frontends/driver/submission.h"
#include "interpose/launches/arguments.h"
#include "interpose/launches/attributes.h"
#include "interpose/replay/inputs.h"
#include "interpose/replay/staged.h"
#include "interpose/timeline/events.h"

/* A kernel that is handed a freed buffer and never faults is not using it. After this many such launches,
 * only some lead to a quarantine. */
enum {
    STALE_LAUNCHES_HEEDED = 8
};

struct kernel_call {
    enum {
        PLAIN,
        EXTENDED,
        COOPERATIVE
    } style;
    const CUlaunchConfig *config;
    CUfunction function;
    void **params, **extra;
};

static CUresult pass_on(const struct kernel_call *call)
{
    const CUlaunchConfig *config = call->config;
    if (call->style == EXTENDED)
        return VIA->cuLaunchKernelEx(config, call->function, call->params, call->extra);
    if (UNLIKELY(call->style == COOPERATIVE))
        return VIA->cuLaunchCooperativeKernel(
            call->function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
            config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream, call->params);
    return VIA->cuLaunchKernel(call->function, config->gridDimX, config->gridDimY, config->gridDimZ,
                               config->blockDimX, config->blockDimY, config->blockDimZ,
                               config->sharedMemBytes, config->hStream, call->params, call->extra);
}

static const CUlaunchAttributeValue *attribute(const CUlaunchConfig *config, CUlaunchAttributeID id)
{
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == id)
            return &config->attrs[i].value;
    return NULL;
}

static void describe(struct journal_launch *record, const struct kernel_call *call,
                     const struct kernel *kernel)
{
    const CUlaunchConfig *config = call->config;
    memcpy(record->grid, (uint32_t[]){config->gridDimX, config->gridDimY, config->gridDimZ},
           sizeof record->grid);
    memcpy(record->block, (uint32_t[]){config->blockDimX, config->blockDimY, config->blockDimZ},
           sizeof record->block);
    record->shared = config->sharedMemBytes;
    record->what = kernel ? kernel->id : 0;
    record->flags |=
        call->style == COOPERATIVE ? LAUNCH_COOPERATIVE : attributes_flags(config->attrs, config->numAttrs);
}

RARE static void explain_refusal(const struct submission *submission, const struct kernel_call *call,
                                 const struct kernel *kernel, CUresult result)
{
    struct journal_evidence evidence = {.kind = EVIDENCE_REFUSED, .image = kernel ? kernel->image : 0};
    struct context *context = submission->stream->context;
    struct context_scope scope;
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        evidence.refusal = REFUSAL_NO_IMAGE;
    } else if (kernel && kernel->context && kernel->context != context->owner->handle) {
        lock_take(&main_lock);
        const struct context *owner = contexts_known(kernel->context);
        lock_drop(&main_lock);
        evidence.refusal = owner ? REFUSAL_OTHER_CONTEXT : REFUSAL_NONE;
        evidence.asked = owner ? owner->id : 0;
    } else if (contexts_enter(context, &scope)) {
        const CUlaunchAttributeValue *asked = attribute(call->config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        uint32_t cluster[3] = {asked ? asked->clusterDim.x : 0, asked ? asked->clusterDim.y : 0,
                               asked ? asked->clusterDim.z : 0};
        struct limits limits =
            limits_read(context->device, kernel ? kernels_function(kernel, call->function) : NULL,
                        &submission->record, cluster);
        struct breach breach = limits_check(&limits, &submission->record);
        contexts_leave(&scope);
        evidence.refusal = breach.refusal;
        evidence.asked = breach.asked;
        evidence.allowed = breach.allowed;
    }
    if (evidence.refusal)
        submission_refused(submission, result, evidence);
}

RARE static void quarantine_stale(struct submission *submission, struct kernel *kernel)
{
    lock_take(&main_lock);
    uint64_t launches = ++kernel->stale_launches;
    lock_drop(&main_lock);
    if (launches <= STALE_LAUNCHES_HEEDED || (launches & (launches - 1)) == 0)
        heap_quarantine_stale(job_heap, &submission->pointers, submission->stream);
}

RARE static void save_inputs(const struct submission *submission, const struct kernel *kernel)
{
    struct inputs_request request = {
        kernel->name, &submission->record, submission->bytes, submission->stream->context,
        VIA,          submission->handle};
    if (submission->state != STREAM_RUNS)
        staged_capture(&request, &submission->pointers);
    else if (inputs_save(&request))
        calls_keep_saved(&submission->record, submission->bytes);
}

HOT_PATH static CUresult launch(const struct kernel_call *call)
{
    struct submission submission;
    struct arguments arguments;
    kernels_prefetch(call->function);
    if (!submission_open(&submission, call->config->hStream, LAUNCH_KERNEL))
        return submission_refused_untracked(&submission, pass_on(call));
    struct kernel *kernel = kernels_find(call->function, submission.stream->context->device);
    describe(&submission.record, call, kernel);
    const CUlaunchAttributeValue *dependent =
        attribute(call->config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    submission.progress.may_overlap = dependent && dependent->programmaticStreamSerializationAllowed;
    arguments_gather(&arguments, kernel, call->params, call->extra);
    submission.bytes = arguments.bytes;
    submission.record.size = arguments.size;
    submission_begin(&submission, kernel ? kernel->parameters : NULL, kernel ? kernel->count : 0);
    bool runs = submission.state == STREAM_RUNS;
    if (UNLIKELY(*settings()->capture) && kernel && inputs_are_wanted(kernel->name))
        save_inputs(&submission, kernel);
    if (UNLIKELY(submission.pointers.stale) && runs && kernel)
        quarantine_stale(&submission, kernel);
    else if (UNLIKELY(submission.pointers.unmap_pending) && runs)
        heap_unmap_quarantined(job_heap, HEAP_UNMAP_WAIT);

    CUresult result = pass_on(call);
    struct fence fence = submission_end(&submission, result);
    if (result == CUDA_SUCCESS && kernel && !kernel->function)
        kernel->function = kernels_function(kernel, call->function);
    if (fence.stream)
        submission_scan_if_strict(&submission);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY && !driver_error_is_sticky(result))
        explain_refusal(&submission, call, kernel, result);
    arguments_release(&arguments);
    return result;
}

CUresult hook_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                             CUstream stream, void **params, void **extra)
{
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0};
    return launch(&(struct kernel_call){PLAIN, &config, function, params, extra});
}

OFTEN CUresult hook_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                                     void **extra)
{
    struct kernel_call call = {EXTENDED, config, function, params, extra};
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            events_distrust(config->attrs[i].value.programmaticEvent.event);
        else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            events_distrust(config->attrs[i].value.launchCompletionEvent.event);
    return config ? launch(&call) : pass_on(&call);
}

CUresult hook_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                        unsigned shared, CUstream stream, void **params)
{
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0};
    return launch(&(struct kernel_call){COOPERATIVE, &config, function, params, NULL});
}
