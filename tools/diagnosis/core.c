#include "tools/diagnosis/core.h"

#include <inttypes.h>

#include "interpose/shared/image/span.h"
#include "tools/model/old_build.h"
#include "tools/readers/core/exceptions.h"
#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

enum {
    MOST_ARGUMENTS_SHOWN = 12
};

static const char *triple_text(struct arena *arena, struct triple triple)
{
    return arena_printf(arena, "(%u,%u,%u)", triple.x, triple.y, triple.z);
}

static void add_detail(struct report *report, struct finding *finding, const char *key, const char *text)
{
    if (text)
        finding_detail(report, finding, (struct detail){.key = key, .text = text});
}

static void set_kernel(struct report *report, struct finding *finding, const struct core *core)
{
    struct kernel_facts *kernel = &finding->kernel;
    const char *name = kernel_name_demangle(&report->arena, core->symbol);
    if (name && kernel->name && strcmp(name, kernel->name) != 0 && strcmp(core->symbol, kernel->name) != 0) {
        finding_add_line(report, &finding->notes,
                         "The core dump names this kernel; the other evidence pointed to %s.",
                         kernel_name_shorten(&report->arena, kernel->name));
        *kernel = (struct kernel_facts){0};
    }
    if (!kernel->name) {
        kernel->name = name;
        kernel->short_name = kernel_name_shorten(&report->arena, name);
    }
    if (core->grid.known) {
        kernel->grid = core->grid;
        kernel->block_size = core->block_size;
    }
}

static void add_thread(struct report *report, struct finding *finding, const struct core *core)
{
    struct arena *arena = &report->arena;
    const char *name = exceptions_by_code(core->exception).name;
    if (!name)
        name = core->trapped ? "trap" : arena_printf(arena, "exception %u", core->exception);
    add_detail(report, finding, "exception", name);
    finding->kernel.block = core->block;
    finding->kernel.thread = core->thread;
    if (!core->thread.known)
        finding_add_line(report, &finding->facts,
                         "%s; the warp had exited, so block and thread are not known", name);
    else
        finding_add_line(report, &finding->facts, "%s in block %s, thread %s%s", name,
                         triple_text(arena, core->block), triple_text(arena, core->thread),
                         core->lanes.count > 1
                             ? arena_printf(arena, " or one of %zu others in its warp", core->lanes.count - 1)
                             : "");
    if (core->remark)
        finding_add_line(report, &finding->facts, "the driver adds: %s", core->remark);
}

static void add_instruction(struct report *report, struct finding *finding, const struct core *core)
{
    struct arena *arena = &report->arena;
    const struct core_instruction *instruction = &core->instruction;
    const struct source_line *source = &core->source;
    if (core->pc.known)
        finding->pc = core->pc;
    if (!core->function)
        return;
    bool in_kernel = strcmp(core->function, core->symbol) == 0;
    const char *what = !instruction->name ? "the instruction"
                       : instruction->width
                           ? arena_printf(arena, "the %u-byte %s", instruction->width, instruction->name)
                           : arena_printf(arena, "the %s", instruction->name);
    const char *line = source->file ? arena_printf(arena, ", %s:%u", source->file, source->line) : "";
    finding_add_line(
        report, &finding->facts, "at %s at offset 0x%" PRIx64 " of %s%s", what, (uint64_t)core->offset.value,
        in_kernel ? "the kernel" : kernel_name_shorten(arena, kernel_name_demangle(arena, core->function)),
        line);
    if (source->outer_file)
        finding_add_line(report, &finding->facts, "inlined at %s:%u", source->outer_file, source->outer_line);
    if (instruction->known)
        add_detail(
            report, finding, "instruction",
            arena_printf(arena, "0x%016" PRIx64 "%016" PRIx64, instruction->words[1], instruction->words[0]));
    if (in_kernel)
        finding->kernel.offset = core->offset;
    if (source->file) {
        finding->kernel.file = source->file;
        finding->kernel.line = source->line;
    }
}

static bool is_about_an_address(enum finding_kind kind)
{
    return kind == KIND_ILLEGAL_ADDRESS || kind == KIND_MISALIGNED;
}

static bool fits_the_fault(const struct finding *finding, const struct core *core, uint64_t address)
{
    unsigned width = core->instruction.width;
    if (exceptions_by_code(core->exception).kind == KIND_MISALIGNED)
        return finding->address.known ? address == (uint64_t)finding->address.value
                                      : width && address % width;
    return finding->address.known && address / FAULT_PAGE == (uint64_t)finding->address.value / FAULT_PAGE;
}

/* Returns whether some thread's registers give an address that fits the fault. */
static bool add_inferred_address(struct report *report, struct finding *finding, const struct core *core)
{
    const struct core_lane *lowest = NULL;
    LIST_EACH (lane, &core->lanes)
        if (lane->address.known && fits_the_fault(finding, core, (uint64_t)lane->address.value) &&
            (!lowest || (uint64_t)lane->address.value < (uint64_t)lowest->address.value))
            lowest = lane;
    if (!lowest)
        return false;
    const char *address = arena_printf(&report->arena, "0x%" PRIx64, (uint64_t)lowest->address.value);
    add_detail(report, finding, "inferred_address", address);
    finding_add_line(report, &finding->facts, "address %s, inferred from the registers of thread %s", address,
                     triple_text(&report->arena, lowest->thread));
    return true;
}

static void hint_at_addresses(struct report *report, struct finding *finding, const struct core *core)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    LIST_EACH (lane, &core->lanes) {
        uint64_t address = (uint64_t)lane->address.value;
        lowest = lane->address.known && address < lowest ? address : lowest;
        highest = lane->address.known && address > highest ? address : highest;
    }
    if (lowest > highest)
        return;
    finding_add_line(report, &finding->notes,
                     "Inferred, with nothing to check it against: the warp's registers point to 0x%" PRIx64
                     "%s. A warp runs on after a fault, so they may have changed.",
                     lowest, highest > lowest ? arena_printf(&report->arena, " to 0x%" PRIx64, highest) : "");
}

static void explain(struct report *report, struct finding *finding, const struct core *core)
{
    const char *instruction = core->instruction.name;
    if (core->exception == EXCEPTION_OUT_OF_RANGE && core->instruction.is_global)
        finding_add_line(report, &finding->notes,
                         "The address is beyond any that the GPU has: a garbage 64-bit index or pointer.");
    else if (core->exception == EXCEPTION_OUT_OF_RANGE)
        finding_add_line(
            report, &finding->notes,
            "The address is outside the block's shared memory or the thread's local memory. Check "
            "the index, and the size of dynamic shared memory at the launch.");
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION && instruction && text_starts_with(instruction, "TMA"))
        finding_add_line(
            report, &finding->notes,
            "Suspected: bad operands, which TMA reports as an illegal instruction. Check the tensor "
            "map, and that the tile starts on a multiple of 16 bytes.");
}

static void add_fault(struct report *report, struct finding *finding, const struct core *core)
{
    add_thread(report, finding, core);
    add_instruction(report, finding, core);
    explain(report, finding, core);
    if (!is_about_an_address(exceptions_by_code(core->exception).kind))
        return;
    if (finding->access == ACCESS_UNKNOWN)
        finding->access = core->instruction.access;
    if (!add_inferred_address(report, finding, core) && !finding->address.known)
        hint_at_addresses(report, finding, core);
}

static void add_arguments(struct report *report, struct finding *finding, const struct core *core)
{
    struct arena *arena = &report->arena;
    struct span bytes = {core->parameter_bytes, core->parameter_size};
    const char *list = NULL;
    for (size_t i = 0; i < core->parameters.count && i < MOST_ARGUMENTS_SHOWN; i++) {
        struct image_parameter parameter = core->parameters.items[i];
        const char *value =
            parameter.size > sizeof(uint64_t)
                ? arena_printf(arena, "(%s)", text_bytes(arena, parameter.size))
                : arena_printf(arena, "0x%" PRIx64, span_number(bytes, parameter.offset, parameter.size));
        list = text_join(arena, list, value);
    }
    if (list)
        finding_add_line(report, &finding->facts, "arguments %s%s", list,
                         core->parameters.count > MOST_ARGUMENTS_SHOWN ? ", ..." : "");
}

void core_enrich(struct report *report, struct finding *finding, const struct core *core, const char *path)
{
    add_detail(report, finding, "core", arena_copy(&report->arena, path));
    if (!core->exception && !core->trapped) {
        finding_add_line(report, &finding->notes,
                         "The core dump records no fault. That happens when it was taken on request, and "
                         "when a warp trapped and exited.");
        return;
    }
    enum finding_kind kind = exceptions_by_code(core->exception).kind;
    if (finding->kind == KIND_LAUNCH_FAILURE || finding->kind == KIND_LIBRARY_ERROR)
        finding->kind = kind;
    if (finding->kind == kind && finding->certainty == CERTAINTY_SUSPECTED)
        finding->certainty = CERTAINTY_OBSERVED;
    set_kernel(report, finding, core);
    add_fault(report, finding, core);
    if (core->parameter_size)
        add_detail(report, finding, "parameter_bytes",
                   text_hex(&report->arena, core->parameter_bytes, core->parameter_size));
}

static void advise(struct report *report, struct finding *finding, const struct core *core)
{
    const char *old =
        old_build_sentence(&report->arena, finding->kernel.toolkit, core->gpu_model, (int)core->capability);
    if (old)
        finding_add_line(report, &finding->notes, "%s", old);
    if (core->function && !core->source.file)
        finding_add_line(report, &finding->notes,
                         "The kernel has no line information; nvcc -lineinfo adds it.");
    finding_add_line(report, &finding->next,
                     "run the job under `cufence run` for %sthe line that launched the kernel",
                     is_about_an_address(finding->kind) && core->exception != EXCEPTION_OUT_OF_RANGE
                         ? "the address, the buffer and "
                         : "");
}

struct finding *core_diagnose(struct report *report, const struct core *core, const char *path)
{
    struct arena *arena = &report->arena;
    struct finding *finding = finding_add(report, KIND_LAUNCH_FAILURE, CERTAINTY_SUSPECTED);
    finding->source = arena_copy(arena, path);
    finding->time = core->time * 1000000000;
    finding->process = (struct process_facts){.gpu = KNOWN(core->device), .gpu_model = core->gpu_model};
    set_kernel(report, finding, core);
    finding->kernel.toolkit = text_toolkit(arena, core->toolkit);
    core_enrich(report, finding, core, path);
    if (core->grid.known)
        finding_add_line(report, &finding->facts, "grid %s, block %s", triple_text(arena, core->grid),
                         triple_text(arena, core->block_size));
    add_arguments(report, finding, core);
    add_detail(report, finding, "driver", core->driver);
    advise(report, finding, core);
    return finding;
}
