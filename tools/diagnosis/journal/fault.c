/* Diagnoses a sticky error: what kind of mistake it was, at which instruction, and which call noticed it. */
#include <inttypes.h>

#include "interpose/shared/ownership.h"
#include "tools/diagnosis/core.h"
#include "tools/diagnosis/journal/address.h"
#include "tools/diagnosis/journal/arguments.h"
#include "tools/diagnosis/journal/attribution.h"
#include "tools/diagnosis/journal/origins.h"
#include "tools/diagnosis/journal/races.h"
#include "tools/model/dtype.h"
#include "tools/model/errors.h"
#include "tools/readers/core/instruction.h"

enum {
    PLAIN_ILLEGAL_ADDRESS = 700
};

/* Where the kernel module says that the fault was. */
struct place {
    bool known;
    struct source_line source;
    struct core_instruction instruction;
    bool may_be_tma;
};

static struct place find_place(const struct fault *fault)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    const struct journal_evidence *evidence = fault->evidence;
    struct journal_kernel record;
    struct journal_device device;
    struct place place = {.known = fault->work && work_holds_pc(fault->work, evidence)};
    if (!fault->work || fault->work->self.kind != LAUNCH_KERNEL)
        return place;
    JOURNAL_GET(diagnosis->journal, SECTION_KERNELS, fault->work->self.what, &record);
    JOURNAL_GET(diagnosis->journal, SECTION_DEVICES, (uint64_t)fault->finding->process.gpu.value + 1,
                &device);
    const struct trailer_entry *image = builds_image(diagnosis, record.image);
    const char *symbol = work_symbol(diagnosis, fault->work);
    if (image && symbol &&
        source_line_find(diagnosis->arena, image->value, image->value_size, device.capability, symbol,
                         evidence->pc_offset, &place.source)) {
        place.known &= evidence->pc_offset < place.source.code_size;
        place.may_be_tma = place.source.uses_tma;
        place.instruction = instruction_decode(
            (struct span){place.source.instruction, place.known ? sizeof place.source.instruction : 0},
            device.capability);
    }
    return place;
}

static void add_place(struct fault *fault, struct source_line source)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    const struct journal_evidence *evidence = fault->evidence;
    struct kernel_facts *kernel = &fault->finding->kernel;
    kernel->offset = KNOWN(evidence->pc_offset);
    kernel->file = source.file;
    kernel->line = source.line;
    const char *text = symbols_source(diagnosis->symbols, source.file, source.line);
    if (source.file)
        FACT(diagnosis, fault->finding, "at offset 0x%" PRIx64 " of the kernel, %s:%u%s%s",
             evidence->pc_offset, text_file_name(source.file), source.line, text ? ":  " : "",
             text_or_empty(text));
    else
        FACT(diagnosis, fault->finding,
             "at offset 0x%" PRIx64 " of the kernel, which has no line information", evidence->pc_offset);
    if (source.outer_file)
        FACT(diagnosis, fault->finding, "inlined at %s:%u", text_file_name(source.outer_file),
             source.outer_line);
}

static void add_noticing_call(struct fault *fault)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    const char *call = journal_get_text(diagnosis->journal, fault->evidence->call), *library = NULL;
    if (!call || (fault->work && fault->evidence->site == fault->work->launch.site))
        return;
    struct trace *noticed = &fault->finding->traces[TRACE_NOTICED];
    *noticed = describe_site(diagnosis, fault->evidence->site, false);
    noticed->kernel = fault->finding->kernel.short_name;
    describe_detail(diagnosis, fault->finding, "noticed_by", call);
    LIST_EACH (frame, &noticed->native)
        if (frame->module && ownership_is_vendor_library(frame->module))
            library = text_file_name(frame->module);
    if (library)
        NOTE(diagnosis, fault->finding,
             "%s met the error in a later, innocent call, so the failure status that it returns is an echo "
             "of this fault.",
             library);
}

/* The GPU gives this one error for both, and only the instruction tells them apart (driver 580). */
static void explain_out_of_range(struct fault *fault, struct core_instruction instruction)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct finding *finding = fault->finding;
    if (instruction.is_global) {
        FACT(diagnosis, finding,
             "the address is beyond any that the GPU has: a garbage 64-bit index or pointer");
        arguments_list(fault, false);
        NEXT(diagnosis, finding, "cufence hunt -- COMMAND, which looks for where that came from");
        return;
    }
    describe_detail(diagnosis, finding, "space", "shared");
    FACT(diagnosis, finding, "outside the block's shared memory, or the thread's local memory%s",
         fault->work ? arena_printf(diagnosis->arena, "; the launch has %s of dynamic shared memory",
                                    text_bytes(diagnosis->arena, fault->work->self.shared))
                     : "");
    if (!instruction.is_in_block)
        NOTE(diagnosis, finding, "A garbage 64-bit index or pointer gives the same error.");
}

static void explain_kind(struct fault *fault, const struct cuda_error *error, const struct place *place)
{
    struct diagnosis_context *diagnosis = fault->diagnosis;
    struct core_instruction instruction = place->instruction;
    struct finding *finding = fault->finding;
    bool located = fault->evidence->source != SOURCE_NONE;
    if (finding->access == ACCESS_UNKNOWN && finding->kind == KIND_ILLEGAL_ADDRESS)
        finding->access = instruction.access;
    if (fault->evidence->warp_error == JOURNAL_WARP_OUT_OF_RANGE && !located) {
        explain_out_of_range(fault, instruction);
    } else if (finding->kind == KIND_MISALIGNED && located) {
        address_explain_misaligned(fault);
    } else if (finding->kind == KIND_ILLEGAL_ADDRESS) {
        if (error && error->code != PLAIN_ILLEGAL_ADDRESS)
            FACT(diagnosis, finding, "%s (%s)", error->message, error->name);
        (located ? address_explain : address_guess)(fault);
    } else if (fault->assertion.condition && finding->kind == KIND_DEVICE_ASSERT) {
        assertion_quote(diagnosis, finding, &fault->assertion);
    } else if (finding->kind == KIND_DEVICE_ASSERT) {
        assertion_quote_code(diagnosis, finding, fault->is_named ? fault->work : NULL);
    } else if (error) {
        FACT(diagnosis, finding, "%s (%s)", error->message, error->name);
    }
    if (finding->kind == KIND_MISALIGNED && !located && diagnosis->journal->header.guarded)
        NOTE(diagnosis, finding,
             "cufence may be the cause, if the kernel needs more alignment than --align gave; --align 512 is "
             "the driver's own.");
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION && place->may_be_tma && !diagnosis->core)
        NOTE(diagnosis, finding,
             "The kernel uses TMA, which gives this error for bad operands, such as a tile that does not "
             "start on a multiple of 16 bytes.");
    if ((finding->kind == KIND_ILLEGAL_INSTRUCTION && !fault->work) || finding->kind == KIND_HARDWARE ||
        fault->evidence->result == ERRORS_CONTAINED)
        NEXT(diagnosis, finding,
             "cufence doctor, which runs known-good native code on this GPU, to tell the kernel from the "
             "machine");
}

static void suggest_checking_values(struct diagnosis_context *diagnosis, struct finding *finding)
{
    const struct finding_argument *first = finding->arguments.items;
    if (first && dtype_is_integer(first->buffer.dtype))
        NEXT(diagnosis, finding, "check the values that %s holds at this launch",
             first->buffer.name ? arena_printf(diagnosis->arena, "`%s`", first->buffer.name)
                                : buffer_facts_label(diagnosis->arena, &first->buffer));
}

static enum finding_kind kind_of(const struct journal_evidence *evidence, const struct cuda_error *error)
{
    if (error)
        return error->kind;
    return evidence->warp_error == JOURNAL_WARP_MISALIGNED                         ? KIND_MISALIGNED
           : evidence->source || evidence->warp_error == JOURNAL_WARP_OUT_OF_RANGE ? KIND_ILLEGAL_ADDRESS
                                                                                   : KIND_LAUNCH_FAILURE;
}

void fault_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    const struct cuda_error *error = errors_by_code(evidence->result);
    struct finding *finding =
        describe_finding(diagnosis, kind_of(evidence, error), CERTAINTY_OBSERVED, evidence);
    struct fault fault = {diagnosis,
                          evidence,
                          finding,
                          .snapshot.number = UINT64_MAX,
                          .link = {.kind = LINK_NONE, .gap = UINT64_MAX},
                          .assertion = assertion_read(diagnosis)};
    struct arena scratch = {0};
    if (evidence->source)
        finding->address = KNOWN(evidence->address);
    work_list candidates = attribution_find(&fault, &scratch);
    if (fault.in_doubt || evidence->result == ERRORS_CONTAINED || !attribution_is_one_launch(&candidates) ||
        (!evidence->source && !attribution_is_one_kernel(&candidates)))
        finding->certainty = CERTAINTY_SUSPECTED;
    describe_detail(diagnosis, finding, "evidence",
                    evidence->source == SOURCE_KERNEL_LOG      ? "kernel-log"
                    : evidence->source || evidence->warp_error ? "fault-record"
                    : diagnosis->core                          ? "core-dump"
                                                               : "marks");

    struct race race = races_find(&fault, &candidates);
    fault.raced = race.weight == RACE_LIKELY;
    struct place place = find_place(&fault);
    explain_kind(&fault, error, &place);
    attribution_describe(&fault, &candidates);
    finding->pc = (struct maybe){evidence->pc != 0, (int64_t)evidence->pc};
    if (place.known && !diagnosis->core)
        add_place(&fault, place.source);
    if (diagnosis->core)
        core_enrich(diagnosis->report, finding, diagnosis->core, diagnosis->core_path);
    builds_explain(diagnosis, finding);
    if (fault.work && work_is_blamed(fault.work, finding)) {
        work_list kept = work_kept(diagnosis, evidence);
        origins_describe(diagnosis, finding, fault.work, &fault.snapshot, &kept);
    }
    if (!finding->candidates.count && finding_find_detail(finding, "backward_op"))
        arguments_list(&fault, true);
    if (finding->kind == KIND_DEVICE_ASSERT && !finding->next.count)
        suggest_checking_values(diagnosis, finding);
    add_noticing_call(&fault);
    /* A line of the first candidate would silence this fault only in some runs. */
    if (!finding->suppress && fault.work && (fault.is_named || attribution_is_one_launch(&candidates)))
        describe_suppression(diagnosis, finding, fault.work->launch.site);
    else if (!finding->suppress && fault.work && describe_place(diagnosis, fault.work->launch.site))
        finding->suppress_too = arena_printf(diagnosis->arena, "%s %s", finding_kind_name(finding->kind),
                                             describe_place(diagnosis, fault.work->launch.site));
    races_describe(&fault, &race);
    arena_release(&scratch);
}
