/* One unit of a DWARF line table: its file names, and the program that yields its rows. */
#pragma once

#include "interpose/shared/image/span.h"
#include "tools/text/arena.h"

struct line_program {
    struct span code, operand_counts, folders, files;
    uint8_t address_step, line_range, first_special;
    int8_t line_base;
};

/* Also the state between two rows. Start with all zero. */
struct line_row {
    uint64_t address;
    const unsigned char *address_field; /* the operand that last set the address; relocations patch it */
    uint32_t file, line;
    uint64_t caller; /* the row that this one was inlined at, counted from 1 in its sequence; else 0 */
    bool started, ends_sequence;
};

/* Consumes a unit. False at the end, and for one that cannot be read. */
bool line_program_take(struct span *table, struct line_program *program);
bool line_program_next(struct line_program *program, struct line_row *row);
/* NULL when the unit has no such file. */
const char *line_program_file(struct arena *arena, const struct line_program *program, uint32_t file);
