/* The tables of a GPU core dump; the layout is that of the CUDA toolkit's cudacoredump.h. Each section hangs
 * from a row of its parent: sh_link is the parent's section and sh_info the row. Rows grow with the driver,
 * so a field past a row's end reads as 0. */
#pragma once

#include "interpose/shared/image/sections.h"

/* Section types, less SHT_LOUSER. */
enum table_type {
    TABLE_REGISTERS = 5,
    TABLE_CUBIN = 7, /* relocated */
    TABLE_DEVICES = 9,
    TABLE_SMS = 11,
    TABLE_GRIDS = 12,
    TABLE_BLOCKS = 13,
    TABLE_WARPS = 14,
    TABLE_LANES = 15,
    TABLE_PARAMETERS = 18,
    TABLE_METADATA = 22
};

/* Byte offsets of fields. */
enum {
    DEVICE_NAME = 0,
    DEVICE_ID = 24,
    DEVICE_MAJOR = 56,
    DEVICE_MINOR = 60,
    DEVICE_INSTRUCTION_SIZE = 64,

    GRID_ID = 0,
    GRID_ENTRY = 24,
    GRID_SIZE = 72,
    GRID_BLOCK_SIZE = 84,

    SM_EXCEPTION = 8, /* these four from driver 555 on */
    SM_PC_VALID = 12,
    SM_PC = 16,
    SM_REMARK = 40,

    BLOCK_GRID = 0,
    BLOCK_INDEX = 8,

    WARP_PC = 0,
    WARP_ACTIVE_LANES = 16,
    WARP_BROKEN = 20,
    WARP_PC_VALID = 24,

    LANE_PC = 0,
    LANE_NUMBER = 16,
    LANE_THREAD = 20,
    LANE_EXCEPTION = 32,

    METADATA_DRIVER_MAJOR = 8,
    METADATA_DRIVER_MINOR = 12,
    METADATA_TIME = 28
};

/* `bytes` is empty when there is no such row. */
struct table_row {
    struct span bytes;
    uint32_t section, index;
};

struct table_row tables_row(const struct sections *dump, uint32_t section, uint32_t index);
/* Moves to the next row of any table of this type. Start with all zero. */
bool tables_next_row(const struct sections *dump, enum table_type type, struct table_row *row);
/* The next section of this type, or 0. Start with 0. */
uint32_t tables_next(const struct sections *dump, enum table_type type, uint32_t after);
struct table_row tables_parent(const struct sections *dump, uint32_t section);
/* The device that a section is under. */
struct table_row tables_device(const struct sections *dump, uint32_t section);
/* The section of this type that hangs from a row. */
struct span tables_child(const struct sections *dump, enum table_type type, struct table_row parent);
