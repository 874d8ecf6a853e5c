#include "tools/readers/core/core.h"

#include "interpose/shared/image/cubin.h"
#include "tools/readers/core/code.h"
#include "tools/readers/core/culprit.h"
#include "tools/readers/core/instruction.h"
#include "tools/readers/mapping.h"
#include "tools/text/text.h"

struct reading {
    struct arena *arena;
    struct core *core;
    struct sections dump;
    struct culprit culprit;
    struct code faulting; /* the function around the PC */
};

bool core_is_dump(const void *start, size_t size)
{
    struct span bytes = {start, size};
    return span_starts_with(bytes, ELFMAG) && span_u16(bytes, offsetof(Elf64_Ehdr, e_type)) == ET_CORE &&
           span_u16(bytes, offsetof(Elf64_Ehdr, e_machine)) == EM_CUDA;
}

static struct triple triple_at(struct table_row row, size_t offset)
{
    return (struct triple){span_holds(row.bytes, offset, 12), span_u32(row.bytes, offset),
                           span_u32(row.bytes, offset + 4), span_u32(row.bytes, offset + 8)};
}

static const char *string_at(const struct reading *reading, struct table_row row, size_t offset)
{
    struct span strings = sections_at(&reading->dump, sections_find(&reading->dump, ".strtab", "")).data;
    const char *string = span_string(strings, span_u64(row.bytes, offset));
    return string && *string ? arena_copy(reading->arena, string) : NULL;
}

static void read_machine(const struct reading *reading)
{
    struct core *core = reading->core;
    struct table_row device = reading->culprit.device;
    struct span metadata = sections_at(&reading->dump, tables_next(&reading->dump, TABLE_METADATA, 0)).data;
    core->gpu_model = string_at(reading, device, DEVICE_NAME);
    core->device = span_u32(device.bytes, DEVICE_ID);
    core->capability = span_u8(device.bytes, DEVICE_MAJOR) * 10U + span_u8(device.bytes, DEVICE_MINOR);
    core->time = span_u32(metadata, METADATA_TIME);
    if (span_u32(metadata, METADATA_DRIVER_MAJOR))
        core->driver = arena_printf(reading->arena, "%u.%02u", span_u32(metadata, METADATA_DRIVER_MAJOR),
                                    span_u32(metadata, METADATA_DRIVER_MINOR));
}

static void read_instruction(struct reading *reading)
{
    struct core *core = reading->core;
    uint64_t pc = reading->culprit.pc;
    if (!pc)
        return;
    core->pc = KNOWN(pc);
    struct code code = reading->faulting = code_at(&reading->dump, reading->culprit.device, pc);
    if (!code.symbol)
        return;
    core->function = arena_copy(reading->arena, code.symbol);
    core->offset = KNOWN(pc - code.start);
    core->instruction = instruction_decode(span_from(code.bytes, pc - code.start), core->capability);
    source_line_find(reading->arena, code.cubin.bytes, code.cubin.size, core->capability, code.symbol,
                     pc - code.start, &core->source);
}

static struct maybe lane_address(const struct reading *reading, struct table_row lane)
{
    uint64_t pc = reading->culprit.pc, stopped = span_u64(lane.bytes, LANE_PC);
    if (!reading->core->instruction.name || stopped < pc)
        return (struct maybe){0};
    struct span executed = span_part(reading->faulting.bytes, pc - reading->faulting.start,
                                     stopped == pc ? INSTRUCTION_BYTES : stopped - pc);
    return instruction_address(executed, tables_child(&reading->dump, TABLE_REGISTERS, lane),
                               reading->core->capability);
}

static void read_warp(const struct reading *reading)
{
    const struct culprit *culprit = &reading->culprit;
    struct core *core = reading->core;
    core->block = triple_at(culprit->block, BLOCK_INDEX);
    core->thread = triple_at(culprit->lane, LANE_THREAD);
    for (uint32_t i = 0; culprit->lane.section && i < CORE_WARP_LANES; i++) {
        struct table_row lane = tables_row(&reading->dump, culprit->lane.section, i);
        bool involved = culprit->trapped ? culprit_lane_is_active(culprit->warp, lane)
                                         : span_u32(lane.bytes, LANE_EXCEPTION);
        if (lane.section && involved)
            *LIST_ADD(reading->arena, &core->lanes) =
                (struct core_lane){triple_at(lane, LANE_THREAD), lane_address(reading, lane)};
    }
}

static bool may_be_the_grid(const struct reading *reading, struct table_row grid)
{
    const struct culprit *culprit = &reading->culprit;
    if (tables_device(&reading->dump, grid.section).index != culprit->device.index)
        return false;
    if (culprit->block.section)
        return span_u64(grid.bytes, GRID_ID) == span_u64(culprit->block.bytes, BLOCK_GRID);
    return !culprit->exception ||
           (reading->faulting.symbol && span_u64(grid.bytes, GRID_ENTRY) == reading->faulting.start);
}

/* When the faulting block has exited, only its function identifies the grid, so two launches of one function
 * give no answer. */
static struct table_row find_grid(const struct reading *reading)
{
    struct table_row found = {0};
    for (struct table_row grid = {0}; tables_next_row(&reading->dump, TABLE_GRIDS, &grid);) {
        if (!may_be_the_grid(reading, grid))
            continue;
        if (found.section)
            return reading->culprit.exception ? (struct table_row){0} : found;
        found = grid;
    }
    return found;
}

static void read_parameters(const struct reading *reading, struct span bytes, struct code kernel)
{
    struct core *core = reading->core;
    if (!bytes.size)
        return;
    core->parameter_size = bytes.size < CORE_MOST_PARAMETER_BYTES ? bytes.size : CORE_MOST_PARAMETER_BYTES;
    core->parameter_bytes =
        memcpy(arena_alloc(reading->arena, core->parameter_size), bytes.bytes, core->parameter_size);
    int count = kernel.symbol ? cubin_parameters(kernel.cubin, kernel.symbol, NULL, 0) : 0;
    if (count <= 0)
        return;
    struct image_parameter *layout = arena_alloc(reading->arena, (size_t)count * sizeof *layout);
    cubin_parameters(kernel.cubin, kernel.symbol, layout, (size_t)count);
    for (int i = 0; i < count && layout[i].offset + layout[i].size <= core->parameter_size; i++)
        *LIST_ADD(reading->arena, &core->parameters) = layout[i];
}

static void read_kernel(const struct reading *reading)
{
    struct core *core = reading->core;
    struct table_row grid = find_grid(reading);
    struct code kernel = code_at(&reading->dump, reading->culprit.device, span_u64(grid.bytes, GRID_ENTRY));
    if (!kernel.symbol)
        kernel = reading->faulting;
    core->symbol = arena_copy(reading->arena, kernel.symbol);
    core->toolkit = cubin_toolkit(kernel.cubin);
    core->grid = triple_at(grid, GRID_SIZE);
    core->block_size = triple_at(grid, GRID_BLOCK_SIZE);
    read_parameters(reading, tables_child(&reading->dump, TABLE_PARAMETERS, grid), kernel);
}

/* A crafted dump whose sections share bytes could make reading take quadratic time. */
static bool sections_overlap(const struct sections *dump)
{
    size_t remaining = dump->file.size;
    for (size_t i = 1; i < dump->count; i++) {
        size_t size = sections_at(dump, i).data.size;
        if (size > remaining)
            return true;
        remaining -= size;
    }
    return false;
}

static const char *open_dump(struct arena *arena, struct span file, struct sections *dump)
{
    size_t extent;
    if (!core_is_dump(file.bytes, file.size))
        return "it is not a GPU core dump";
    enum image_status status = sections_open(file, dump);
    if (dump->count > CORE_MOST_SECTIONS)
        return arena_printf(arena, "the core dump has more than %s sections, which is the limit",
                            text_number(arena, CORE_MOST_SECTIONS));
    if (status == IMAGE_CUT || (status == IMAGE_OK && (!dump->count || !sections_extent(dump, &extent))))
        return "the core dump is cut short, and its index comes last. The job may have been killed or the "
               "disk full; the driver also cuts dumps unless CUDA_COREDUMP_GENERATION_FLAGS has "
               "skip_constbank_memory";
    if (status != IMAGE_OK || sections_overlap(dump))
        return "the core dump is damaged: its sections are not valid";
    return NULL;
}

const char *core_parse(struct arena *arena, const void *bytes, size_t size, struct core *core)
{
    struct reading reading = {.arena = arena, .core = core};
    *core = (struct core){0};
    const char *failure = open_dump(arena, (struct span){bytes, size}, &reading.dump);
    if (failure)
        return failure;
    reading.culprit = culprit_find(&reading.dump);
    if (!reading.culprit.device.section)
        return "the core dump is damaged: its tables lead to no GPU";
    core->exception = reading.culprit.exception;
    core->trapped = reading.culprit.trapped;
    core->remark = string_at(&reading, reading.culprit.sm, SM_REMARK);
    read_machine(&reading);
    read_instruction(&reading);
    read_warp(&reading);
    read_kernel(&reading);
    return NULL;
}

const char *core_read(struct arena *arena, int descriptor, struct core *core)
{
    struct span file;
    *core = (struct core){0};
    const char *failure = mapping_open(descriptor, &file);
    if (!failure)
        failure = core_parse(arena, file.bytes, file.size, core);
    mapping_close(file);
    return failure;
}
