/* The launch's buffers on the GPU, each in a mapped region of its own. Each function returns the first error
 * of the driver. */
#pragma once

#include "shim/driver.h"
#include "tools/replay/executor/trial.h"
#include "tools/replay/launch/launch.h"

struct region {
    uint64_t start, end;  /* what is mapped */
    uint64_t original;    /* the buffer's address in the job, unless the driver refused that */
    uint64_t at;          /* the buffer's address in this trial */
    CUdeviceptr inputs;   /* the contents that --capture saved, or 0 */
    CUdeviceptr baseline; /* a copy to compare later outputs with, or 0 */
};

struct regions {
    const struct launch *launch;
    struct region items[LAUNCH_MOST_BUFFERS];
};

CUresult regions_open(struct regions *regions, const struct launch *launch, CUdevice device, bool wide);
/* Places, fills and paints the buffers. */
CUresult regions_arrange(struct regions *regions, const struct trial *trial);
/* Updates the aligned pointers among the bytes to their buffers' addresses in this trial. Returns whether any
 * changed. */
bool regions_repoint(const struct regions *regions, unsigned char *bytes, size_t size);
/* Copies each buffer to `baseline`. */
CUresult regions_save(struct regions *regions);
