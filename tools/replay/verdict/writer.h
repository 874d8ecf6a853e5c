/* The state for writing an experiment's results into a finding. */
#pragma once

#include "tools/replay/experiment/experiment.h"

struct verdict_writer {
    struct report *report;
    struct arena *arena;
    struct finding *finding;
    const struct launch *launch;
    const struct experiment *experiment;
};

#define ADD_LINE(writer, list, ...) finding_add_line((writer)->report, &(writer)->finding->list, __VA_ARGS__)

static inline void writer_detail(const struct verdict_writer *writer, const char *key, const char *text,
                                 uint64_t number)
{
    finding_detail(writer->report, writer->finding, (struct detail){key, text, (int64_t)number});
}

static inline void writer_add_grid(const struct verdict_writer *writer)
{
    const uint32_t *grid = writer->launch->grid, *block = writer->launch->block;
    ADD_LINE(writer, facts, "grid (%u,%u,%u), block (%u,%u,%u)", grid[0], grid[1], grid[2], block[0],
             block[1], block[2]);
}
