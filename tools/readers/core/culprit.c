#include "tools/readers/core/culprit.h"

#include "tools/readers/core/core.h"
#include "tools/readers/core/exceptions.h"

bool culprit_lane_is_active(struct table_row warp, struct table_row lane)
{
    uint32_t number = span_u32(lane.bytes, LANE_NUMBER);
    return number < CORE_WARP_LANES && span_u32(warp.bytes, WARP_ACTIVE_LANES) >> number & 1;
}

static struct culprit from_sm(const struct sections *dump, struct table_row sm)
{
    return (struct culprit){.device = tables_device(dump, sm.section),
                            .sm = sm,
                            .exception = span_u32(sm.bytes, SM_EXCEPTION),
                            .pc = span_u32(sm.bytes, SM_PC_VALID) ? span_u64(sm.bytes, SM_PC) : 0};
}

static struct culprit from_lane(const struct sections *dump, struct table_row lane)
{
    struct table_row warp = tables_parent(dump, lane.section), block = tables_parent(dump, warp.section);
    struct culprit culprit = from_sm(dump, tables_parent(dump, block.section));
    culprit.block = block;
    culprit.warp = warp;
    culprit.lane = lane;
    culprit.exception = span_u32(lane.bytes, LANE_EXCEPTION);
    culprit.trapped = !culprit.exception;
    /* After a fault the warp runs on, so a lane's PC is not the faulting one. After a trap or an assertion
     * only the lane's PC is recorded, and it points to the next instruction. */
    if (span_u32(warp.bytes, WARP_PC_VALID))
        culprit.pc = span_u64(warp.bytes, WARP_PC);
    else if (culprit.trapped || culprit.exception == EXCEPTION_ASSERT)
        culprit.pc = span_u64(lane.bytes, LANE_PC) - span_u32(culprit.device.bytes, DEVICE_INSTRUCTION_SIZE);
    return culprit;
}

struct culprit culprit_find(const struct sections *dump)
{
    struct table_row row = {0}, trapped = {0}, diverged = {0};
    while (tables_next_row(dump, TABLE_LANES, &row)) {
        struct table_row warp = tables_parent(dump, row.section);
        bool active = culprit_lane_is_active(warp, row), faulted = span_u32(row.bytes, LANE_EXCEPTION);
        if (faulted && active)
            return from_lane(dump, row);
        if (faulted && !diverged.section)
            diverged = row;
        if (active && !trapped.section && span_u32(warp.bytes, WARP_BROKEN))
            trapped = row;
    }
    if (diverged.section)
        return from_lane(dump, diverged);
    /* A warp that exited before its fault was noticed is remembered only by its SM. */
    while (tables_next_row(dump, TABLE_SMS, &row))
        if (span_u32(row.bytes, SM_EXCEPTION))
            return from_sm(dump, row);
    if (trapped.section)
        return from_lane(dump, trapped);
    tables_next_row(dump, TABLE_GRIDS, &row);
    return (struct culprit){.device = row.section ? tables_device(dump, row.section)
                                                  : tables_row(dump, tables_next(dump, TABLE_DEVICES, 0), 0)};
}
