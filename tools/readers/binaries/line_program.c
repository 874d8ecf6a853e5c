#include "tools/readers/binaries/line_program.h"

#include <dwarf.h>

enum {
    EXTENDED = 0,
    NVIDIA_INLINED_CALL = 0x90,
    LAST_OPCODE = 255
};

static uint64_t take_fixed(struct span *rest, size_t width)
{
    uint64_t number = span_number(*rest, 0, width);
    *rest = span_from(*rest, width);
    return number;
}

/* LEB128 */
static uint64_t take_number(struct span *rest, bool is_signed)
{
    uint64_t number = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_fixed(rest, 1);
        number |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static struct span take_part(struct span *rest, uint64_t size)
{
    struct span part = span_part(*rest, 0, size);
    *rest = span_from(*rest, size);
    return part;
}

/* NULL for the empty string that ends a list. */
static const char *take_name(struct span *rest)
{
    const char *name = span_string(*rest, 0);
    *rest = name ? span_from(*rest, strlen(name) + 1) : (struct span){0};
    return name && *name ? name : NULL;
}

bool line_program_take(struct span *table, struct line_program *program)
{
    struct span unit = take_part(table, take_fixed(table, 4));
    uint64_t version = take_fixed(&unit, 2);
    struct span header = take_part(&unit, take_fixed(&unit, 4));
    *program = (struct line_program){.code = unit, .address_step = (uint8_t)take_fixed(&header, 1)};
    take_part(&header, version == 4 ? 2 : 1); /* operations an instruction; whether rows are statements */
    program->line_base = (int8_t)take_fixed(&header, 1);
    program->line_range = (uint8_t)take_fixed(&header, 1);
    program->first_special = (uint8_t)take_fixed(&header, 1);
    program->operand_counts = take_part(&header, program->first_special - 1U);
    program->folders = header;
    while (take_name(&header))
        continue;
    program->files = header;
    return version >= 2 && version <= 4 && program->line_range && header.bytes;
}

/* Each of these three returns whether the opcode yields a row. */
static bool run_extended(struct line_program *program, struct line_row *row)
{
    struct span operands = take_part(&program->code, take_number(&program->code, false));
    uint64_t opcode = take_fixed(&operands, 1);
    if (opcode == DW_LNE_set_address) {
        row->address_field = operands.bytes;
        row->address = take_fixed(&operands, operands.size == 4 ? 4 : 8);
    } else if (opcode == NVIDIA_INLINED_CALL) {
        row->caller = take_number(&operands, false);
    }
    row->ends_sequence = opcode == DW_LNE_end_sequence;
    return row->ends_sequence;
}

static bool run_standard(struct line_program *program, unsigned opcode, struct line_row *row)
{
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += take_number(&program->code, false) * program->address_step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)take_number(&program->code, true);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)take_number(&program->code, false);
        break;
    case DW_LNS_const_add_pc:
        row->address += (LAST_OPCODE - program->first_special) / program->line_range * program->address_step;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += take_fixed(&program->code, 2);
        break;
    default:
        for (unsigned i = span_u8(program->operand_counts, opcode - 1); i && program->code.size; i--)
            take_number(&program->code, false);
    }
    return opcode == DW_LNS_copy;
}

static bool run_special(const struct line_program *program, unsigned step, struct line_row *row)
{
    row->address += step / program->line_range * program->address_step;
    row->line += (uint32_t)(program->line_base + (int)(step % program->line_range));
    return true;
}

bool line_program_next(struct line_program *program, struct line_row *row)
{
    if (!row->started || row->ends_sequence)
        *row = (struct line_row){.file = 1, .line = 1, .started = true};
    while (program->code.size) {
        unsigned opcode = (unsigned)take_fixed(&program->code, 1);
        if (opcode == EXTENDED                ? run_extended(program, row)
            : opcode < program->first_special ? run_standard(program, opcode, row)
                                              : run_special(program, opcode - program->first_special, row))
            return true;
    }
    return false;
}

static const char *folder_name(const struct line_program *program, uint64_t folder)
{
    struct span rest = program->folders;
    const char *name = NULL;
    while (folder-- && (name = take_name(&rest)))
        continue;
    return name;
}

const char *line_program_file(struct arena *arena, const struct line_program *program, uint32_t file)
{
    struct span rest = program->files;
    for (const char *name; (name = take_name(&rest)); file--) {
        uint64_t folder = take_number(&rest, false);
        take_number(&rest, false); /* time */
        take_number(&rest, false); /* size */
        if (file != 1)
            continue;
        const char *prefix = *name == '/' ? NULL : folder_name(program, folder);
        return prefix ? arena_printf(arena, "%s/%s", prefix, name) : arena_copy(arena, name);
    }
    return NULL;
}
