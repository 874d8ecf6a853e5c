/* A sticky error: what kind of mistake it was, at which instruction, and who noticed. */
#include <inttypes.h>

#include "interpose/shared/ownership.h"
#include "tools/diagnosis/core.h"
#include "tools/diagnosis/journal/address.h"
#include "tools/diagnosis/journal/arguments.h"
#include "tools/diagnosis/journal/suspects.h"
#include "tools/model/errors.h"

enum {
    PLAIN_ILLEGAL_ADDRESS = 700
};

static void say_instruction(struct fault *fault)
{
    struct inquiry *inquiry = fault->inquiry;
    const struct journal_evidence *evidence = fault->evidence;
    struct kernel_facts *kernel = &fault->finding->kernel;
    struct journal_kernel record;
    struct journal_device device;
    struct source_line source = {0};
    fault->finding->pc = (struct maybe){evidence->pc != 0, (int64_t)evidence->pc};
    if (inquiry->core || !fault->work || !work_holds_pc(fault->work, evidence))
        return;
    JOURNAL_GET(inquiry->journal, SECTION_KERNELS, evidence->pc_kernel, &record);
    JOURNAL_GET(inquiry->journal, SECTION_DEVICES, (uint64_t)fault->finding->process.gpu.value + 1, &device);
    const struct trailer_entry *image = builds_image(inquiry, record.image);
    const char *symbol = work_symbol(inquiry, fault->work);
    if (image && symbol &&
        source_line_find(inquiry->arena, image->value, image->value_size, device.capability, symbol,
                         evidence->pc_offset, &source) &&
        evidence->pc_offset >= source.code_size)
        return;
    kernel->offset = KNOWN(evidence->pc_offset);
    kernel->file = source.file;
    kernel->line = source.line;
    const char *text = symbols_source(inquiry->symbols, source.file, source.line);
    if (source.file)
        FACT(inquiry, fault->finding, "at offset 0x%" PRIx64 " of the kernel, %s:%u%s%s", evidence->pc_offset,
             text_file_name(source.file), source.line, text ? ":  " : "", text ? text : "");
    else
        FACT(inquiry, fault->finding, "at offset 0x%" PRIx64 " of the kernel, which has no line information",
             evidence->pc_offset);
    if (source.outer_file)
        FACT(inquiry, fault->finding, "inlined at %s:%u", text_file_name(source.outer_file),
             source.outer_line);
}

static void say_who_noticed(struct fault *fault)
{
    struct inquiry *inquiry = fault->inquiry;
    const char *call = journal_get_text(inquiry->journal, fault->evidence->call), *library = NULL;
    if (!call || (fault->work && fault->evidence->site == fault->work->launch.site))
        return;
    struct trace *noticed = &fault->finding->traces[TRACE_NOTICED];
    *noticed = describe_site(inquiry, fault->evidence->site, false);
    describe_detail(inquiry, fault->finding, "noticed_by", call);
    LIST_EACH (frame, &noticed->native)
        if (frame->module && ownership_is_vendor_library(frame->module))
            library = text_file_name(frame->module);
    NOTE(inquiry, fault->finding, "The job's own error came from a later, innocent call, %s.%s", call,
         library ? arena_printf(
                       inquiry->arena,
                       " %s made that call: the failure status that it returns is an echo of this fault.",
                       library)
                 : "");
}

static void explain_kind(struct fault *fault, const struct cuda_error *error)
{
    struct inquiry *inquiry = fault->inquiry;
    struct finding *finding = fault->finding;
    bool located = fault->evidence->source != SOURCE_NONE;
    if (fault->evidence->warp_error == JOURNAL_WARP_OUT_OF_RANGE) {
        describe_detail(inquiry, finding, "space", "shared");
        FACT(inquiry, finding, "outside the block's shared memory, or the thread's local memory%s",
             fault->work ? arena_printf(inquiry->arena, "; the launch has %s of dynamic shared memory",
                                        text_bytes(inquiry->arena, fault->work->self.shared))
                         : "");
    } else if (finding->kind == KIND_MISALIGNED && located) {
        address_explain_misaligned(fault);
    } else if (finding->kind == KIND_ILLEGAL_ADDRESS) {
        if (error && error->code != PLAIN_ILLEGAL_ADDRESS)
            FACT(inquiry, finding, "%s (%s)", error->message, error->name);
        (located ? address_explain : address_guess)(fault);
    } else if (error) {
        FACT(inquiry, finding, "%s (%s)", error->message, error->name);
    }
    if (finding->kind == KIND_MISALIGNED && !located && inquiry->journal->header.guarded)
        NOTE(inquiry, finding,
             "cufence may be the cause, if the kernel needs more alignment than --align gave; --align 512 is "
             "the driver's own.");
    if (finding->kind == KIND_DEVICE_ASSERT)
        NOTE(inquiry, finding,
             "The kernel printed the failed assertion, with its file and line, on the job's standard error.");
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION)
        NOTE(inquiry, finding,
             "The GPU also says this of a valid instruction with bad operands, such as a TMA tile that does "
             "not start on a multiple of 16 bytes.");
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION || finding->kind == KIND_HARDWARE)
        NEXT(inquiry, finding,
             "cufence doctor, which runs known-good native code on this GPU, to tell the kernel from the "
             "machine");
}

static enum finding_kind kind_of(const struct journal_evidence *evidence, const struct cuda_error *error)
{
    if (error)
        return error->kind;
    return evidence->warp_error == JOURNAL_WARP_MISALIGNED                         ? KIND_MISALIGNED
           : evidence->source || evidence->warp_error == JOURNAL_WARP_OUT_OF_RANGE ? KIND_ILLEGAL_ADDRESS
                                                                                   : KIND_LAUNCH_FAILURE;
}

void fault_diagnose(struct inquiry *inquiry, const struct journal_evidence *evidence)
{
    const struct cuda_error *error = errors_by_code(evidence->result);
    struct finding *finding =
        describe_finding(inquiry, kind_of(evidence, error), CERTAINTY_OBSERVED, evidence);
    struct fault fault = {inquiry, evidence, finding, .scene.number = UINT64_MAX,
                          .link = {.kind = LINK_NONE, .gap = UINT64_MAX}};
    struct arena scratch = {0};
    if (evidence->source)
        finding->address = KNOWN(evidence->address);
    work_list suspects = suspects_find(&fault, &scratch);
    if (!evidence->source && !suspects_are_one_kernel(&suspects))
        finding->certainty = CERTAINTY_SUSPECTED;
    describe_detail(inquiry, finding, "evidence",
                    evidence->source == SOURCE_KERNEL_LOG      ? "kernel-log"
                    : evidence->source || evidence->warp_error ? "fault-record"
                    : inquiry->core                            ? "core-dump"
                                                               : "marks");

    explain_kind(&fault, error);
    suspects_name(&fault, &suspects);
    say_instruction(&fault);
    if (inquiry->core)
        core_enrich(inquiry->report, finding, inquiry->core, inquiry->core_path);
    builds_explain(inquiry, finding);
    struct journal_site site;
    if (!finding->candidates.count &&
        JOURNAL_GET(inquiry->journal, SECTION_SITES, fault.work ? fault.work->self.site : 0, &site) &&
        site.origin == ORIGIN_BACKWARD) {
        arguments_list(&fault, true);
        if (finding->candidates.count)
            NOTE(inquiry, finding,
                 "As a hint at the forward operation, the list shows which lines allocated the kernel's "
                 "arguments.");
    }
    say_who_noticed(&fault);
    if (!finding->suppress && fault.work)
        describe_suppression(inquiry, finding, fault.work->launch.site);
    arena_release(&scratch);
}
