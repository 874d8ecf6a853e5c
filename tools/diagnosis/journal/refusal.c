/* Launches, copies and images that the driver refused. */
#include "tools/diagnosis/journal/buffers.h"
#include "tools/text/kernel_name.h"

static const struct {
    const char *name, *asked, *allowed, *remedy;
} limits[] = {
    [REFUSAL_GRID_X] = {"grid", "blocks in the grid's x", "the GPU allows", NULL},
    [REFUSAL_GRID_Y] = {"grid", "blocks in the grid's y", "the GPU allows", "put the long edge in x"},
    [REFUSAL_GRID_Z] = {"grid", "blocks in the grid's z", "the GPU allows", "put the long edge in x"},
    [REFUSAL_BLOCK_X] = {"block", "threads in the block's x", "the GPU allows", NULL},
    [REFUSAL_BLOCK_Y] = {"block", "threads in the block's y", "the GPU allows", NULL},
    [REFUSAL_BLOCK_Z] = {"block", "threads in the block's z", "the GPU allows", NULL},
    [REFUSAL_EMPTY] = {"empty", "as an edge of the grid or block", "each must be at least",
                       "skip the launch when there is no work"},
    [REFUSAL_THREADS] = {"block", "threads in a block", "the GPU allows", NULL},
    [REFUSAL_LAUNCH_BOUNDS] = {"launch-bounds", "threads in a block", "this kernel allows",
                               "use a smaller block, or raise its __launch_bounds__"},
    [REFUSAL_REGISTERS] = {"registers", "registers for a block", "the GPU allows",
                           "use a smaller block, or limit registers with __launch_bounds__"},
    [REFUSAL_SHARED] = {"shared-memory", "bytes of shared memory", "the GPU allows", NULL},
    [REFUSAL_SHARED_OPT_IN] =
        {"shared-memory-opt-in", "bytes of dynamic shared memory",
         "without opting in to more, this kernel may have",
         "raise it first: cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize"},
    [REFUSAL_CLUSTER_SIZE] = {"cluster", "blocks in a cluster", "this kernel may have", NULL},
    [REFUSAL_CLUSTER_GRID] = {"cluster", "blocks along an edge of the grid",
                              "that must be a multiple of the cluster's", NULL},
    [REFUSAL_COOPERATIVE] = {"cooperative", "blocks in a cooperative grid", "the GPU can hold at once",
                             "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor"},
};

static void add_limit(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_evidence *evidence)
{
    __typeof__(&limits[0]) limit = &limits[evidence->refusal];
    FACT(diagnosis, finding, "%s %s; %s %s", text_number(diagnosis->arena, evidence->asked), limit->asked,
         limit->allowed, text_number(diagnosis->arena, evidence->allowed));
    describe_detail(diagnosis, finding, "limit", limit->name);
    describe_number(diagnosis, finding, "asked", (int64_t)evidence->asked);
    describe_number(diagnosis, finding, "allowed", (int64_t)evidence->allowed);
    NOTE(diagnosis, finding, "The kernel did not run.");
    if (limit->remedy)
        NEXT(diagnosis, finding, "%s", limit->remedy);
}

static void add_wanted_kernel(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t symbol)
{
    struct kernel_facts *kernel = &finding->kernel;
    kernel->name = kernel_name_demangle(diagnosis->arena, journal_get_text(diagnosis->journal, symbol));
    kernel->short_name = kernel_name_shorten(diagnosis->arena, kernel->name);
    finding->traces[TRACE_LAUNCHED].kernel = kernel->short_name;
}

static void add_no_image(struct diagnosis_context *diagnosis, struct finding *finding,
                         const struct journal_evidence *evidence)
{
    enum {
        UNSUPPORTED_PTX_VERSION = 222
    };
    struct journal_device device;
    uint32_t driver = diagnosis->journal->header.driver_version;
    JOURNAL_GET(diagnosis->journal, SECTION_DEVICES, (uint64_t)finding->process.gpu.value + 1, &device);
    unsigned capability = device.capability;
    if (!finding->kernel.built_for.count) {
        builds_describe(diagnosis, finding, evidence->image);
        if (finding->kernel.library)
            FACT(diagnosis, finding, "from %s", text_file_name(finding->kernel.library));
    }
    finding->kernel.runs_as = NULL;
    FACT(diagnosis, finding, "this GPU is sm_%u", capability);
    builds_explain(diagnosis, finding);
    if (evidence->result == UNSUPPORTED_PTX_VERSION)
        NOTE(diagnosis, finding, "Its PTX is newer than this driver, which compiles up to CUDA %u.%u.",
             driver / 1000, driver % 1000 / 10);
    NEXT(diagnosis, finding,
         "build it with -gencode arch=compute_%u,code=sm_%u (for a PyTorch extension, "
         "TORCH_CUDA_ARCH_LIST=%u.%u), or install a build that has sm_%u",
         capability, capability, capability / 10, capability % 10, capability);
}

static void add_context(struct diagnosis_context *diagnosis, struct finding *finding,
                        const struct journal_evidence *evidence, const struct work *work)
{
    struct journal_context context;
    if (evidence->refusal == REFUSAL_OTHER_CONTEXT) {
        FACT(diagnosis, finding, "the kernel was loaded in context %u, on %s", (unsigned)evidence->asked,
             placement_gpu_text(diagnosis, describe_device_of(diagnosis, (uint32_t)evidence->asked)));
        FACT(diagnosis, finding, "the stream belongs to context %u, on %s", evidence->context,
             placement_gpu_text(diagnosis, describe_device_of(diagnosis, evidence->context)));
        NOTE(diagnosis, finding,
             "A module's kernel runs only on streams of the context that loaded it, whichever is current.");
    } else {
        bool stream = evidence->refusal == REFUSAL_DESTROYED_STREAM;
        JOURNAL_GET(diagnosis->journal, SECTION_CONTEXTS, evidence->context, &context);
        FACT(diagnosis, finding, "%s has been destroyed", stream ? "its stream" : "its context");
        finding->traces[TRACE_FREED] =
            describe_site(diagnosis, stream ? (uint32_t)evidence->asked : context.destroyed_site, false);
    }
    if (work)
        finding->traces[TRACE_SELECTED] = describe_site(diagnosis, work->launch.selected_site, false);
}

/* A job that saw the error, launched other work and ended well has coped with it. */
static bool job_coped(const struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    const struct journal_header *header = &diagnosis->journal->header;
    return header->launches > evidence->launches && header->state == JOURNAL_EXITED &&
           header->exit_status == 0;
}

void refusal_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    uint32_t refusal = evidence->refusal;
    if (refusal == REFUSAL_NONE || refusal > REFUSAL_DESTROYED_CONTEXT)
        return;
    enum finding_kind kind = refusal < REFUSAL_NO_IMAGE    ? KIND_INVALID_LAUNCH
                             : refusal == REFUSAL_NO_IMAGE ? KIND_NO_KERNEL_IMAGE
                                                           : KIND_WRONG_DEVICE;
    struct finding *finding = describe_finding(diagnosis, kind, CERTAINTY_OBSERVED, evidence);
    work_list kept = work_kept(diagnosis, evidence);
    const struct work *work = kept.count ? kept.items : NULL;
    describe_detail(diagnosis, finding, "evidence", "call");
    if (kind == KIND_INVALID_LAUNCH) {
        add_limit(diagnosis, finding, evidence);
    } else if (refusal == REFUSAL_OTHER_DEVICE && work) {
        finding->address = KNOWN(evidence->address);
        buffers_describe(diagnosis, finding, &evidence->buffer, NULL);
        placement_explain(diagnosis, finding, &evidence->buffer, work);
    } else if (kind == KIND_WRONG_DEVICE) {
        add_context(diagnosis, finding, evidence, work);
    }
    if (work && refusal < REFUSAL_DESTROYED_STREAM) {
        work_blame(diagnosis, finding, work);
    } else {
        finding->call = journal_get_text(diagnosis->journal, evidence->call);
        finding->traces[TRACE_LAUNCHED] = describe_site(diagnosis, evidence->site, false);
    }
    if (kind == KIND_NO_KERNEL_IMAGE && !work)
        add_wanted_kernel(diagnosis, finding, (uint32_t)evidence->asked);
    if (kind == KIND_NO_KERNEL_IMAGE)
        add_no_image(diagnosis, finding, evidence);
    if (kind != KIND_WRONG_DEVICE && job_coped(diagnosis, evidence)) {
        finding->severity = SEVERITY_WARNING;
        NOTE(diagnosis, finding,
             "The job went on and ended well; if it fell back to something else on purpose, nothing is "
             "wrong.");
    }
    describe_suppression(diagnosis, finding, evidence->site);
}
