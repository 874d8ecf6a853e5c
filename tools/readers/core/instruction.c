#include "tools/readers/core/instruction.h"

enum {
    FIRST_KNOWN = 70,
    FIRST_WITH_DESCRIPTORS = 80,
    LAST_KNOWN = 129,
    LONGEST_RUN_ON = 64 * INSTRUCTION_BYTES,

    /* Bytes of an instruction. */
    DESTINATION = 2,
    ADDRESS_REGISTER = 3,
    DISPLACEMENT = 5,

    /* Bits of its high word. */
    WIDTH_SHIFT = 9,
    FULL_ADDRESS = 3 << 26 /* the register pair is the whole address */
};

enum {
    SIZED = 1,     /* has the usual width field */
    ADDRESSED = 2, /* has the usual global address fields */
    RESULT = 4,    /* writes registers */
    GLOBAL = 8,
    IN_BLOCK = 16
};

/* The low nine bits choose the operation; the next three, the kinds of operand. */
static const struct operation {
    uint16_t code;
    const char *name;
    enum access access;
    unsigned traits;
} operations[] = {
    {0x180, "load", ACCESS_READ, SIZED | ADDRESSED | RESULT},
    {0x181, "global load", ACCESS_READ, SIZED | ADDRESSED | RESULT | GLOBAL},
    {0x183, "local load", ACCESS_READ, SIZED | RESULT | IN_BLOCK},
    {0x184, "shared load", ACCESS_READ, SIZED | RESULT | IN_BLOCK},
    {0x185, "store", ACCESS_WRITE, SIZED | ADDRESSED},
    {0x186, "global store", ACCESS_WRITE, SIZED | ADDRESSED | GLOBAL},
    {0x187, "local store", ACCESS_WRITE, SIZED | IN_BLOCK},
    {0x188, "shared store", ACCESS_WRITE, SIZED | IN_BLOCK},
    {0x18a, "atomic", ACCESS_ATOMIC, RESULT},
    {0x18c, "shared atomic", ACCESS_ATOMIC, RESULT | IN_BLOCK},
    {0x18e, "global atomic", ACCESS_ATOMIC, ADDRESSED | GLOBAL},
    {0x1a6, "global atomic", ACCESS_ATOMIC, ADDRESSED | GLOBAL},
    {0x1a3, "global atomic", ACCESS_ATOMIC, RESULT | GLOBAL},
    {0x1a8, "global atomic", ACCESS_ATOMIC, RESULT | GLOBAL},
    {0x1a9, "global atomic", ACCESS_ATOMIC, RESULT | GLOBAL},
    {0x1ae, "copy from global to shared memory", ACCESS_UNKNOWN, 0},
    {0x1b4, "TMA load", ACCESS_READ, 0},
    {0x1b5, "TMA store", ACCESS_WRITE, 0},
    {0x15c, "trap", ACCESS_UNKNOWN, 0},
};

static const struct operation *look_up(struct span code)
{
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        if (operations[i].code == (span_u16(code, 0) & 0x1ff))
            return &operations[i];
    return NULL;
}

static unsigned width(struct span code)
{
    static const unsigned bytes[] = {1, 1, 2, 2, 4, 8, 16, 0};
    const struct operation *operation = look_up(code);
    return operation && operation->traits & SIZED ? bytes[span_u64(code, 8) >> WIDTH_SHIFT & 7] : 0;
}

struct core_instruction instruction_decode(struct span code, unsigned capability)
{
    if (code.size < INSTRUCTION_BYTES || capability < FIRST_KNOWN)
        return (struct core_instruction){0};
    struct core_instruction instruction = {.known = true, .words = {span_u64(code, 0), span_u64(code, 8)}};
    const struct operation *operation = capability <= LAST_KNOWN ? look_up(code) : NULL;
    if (operation) {
        instruction.name = operation->name;
        instruction.access = operation->access;
        instruction.is_global = operation->traits & GLOBAL;
        instruction.is_in_block = operation->traits & IN_BLOCK;
        instruction.width = width(code);
    }
    return instruction;
}

/* Results are aligned to their size. An unknown operation is taken to write a pair. */
static bool may_write(struct span code, unsigned pair)
{
    const struct operation *operation = look_up(code);
    unsigned group = width(code) == 16 ? 4 : 2;
    return (!operation || operation->traits & RESULT) && span_u8(code, DESTINATION) / group == pair / group;
}

struct maybe instruction_address(struct span executed, struct span registers, unsigned capability)
{
    const struct operation *operation = look_up(executed);
    size_t pair = span_u8(executed, ADDRESS_REGISTER);
    if (capability < FIRST_WITH_DESCRIPTORS || capability > LAST_KNOWN || executed.size > LONGEST_RUN_ON ||
        !operation || !(operation->traits & ADDRESSED) ||
        (span_u64(executed, 8) & FULL_ADDRESS) != FULL_ADDRESS || !span_holds(registers, pair * 4, 8))
        return (struct maybe){0};
    for (struct span rest = executed; rest.size; rest = span_from(rest, INSTRUCTION_BYTES))
        if (may_write(rest, (unsigned)pair))
            return (struct maybe){0};
    uint64_t sign = 1 << 23, displacement = (span_number(executed, DISPLACEMENT, 3) ^ sign) - sign;
    return KNOWN(span_u64(registers, pair * 4) + displacement);
}
