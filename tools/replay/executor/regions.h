/* In the child: the launch's buffers on the GPU. Each function returns the first error of the driver. */
#pragma once

#include "shim/driver.h"
#include "tools/replay/executor/trial.h"
#include "tools/replay/launch/launch.h"

struct region {
    uint64_t start, end;  /* what is mapped */
    uint64_t original;    /* the buffer's old address, if that could be had */
    uint64_t at;          /* where it is in this trial */
    CUdeviceptr inputs;   /* its captured contents, or 0 */
    CUdeviceptr baseline; /* room for a copy of it, or 0 */
};

struct regions {
    const struct launch *launch;
    struct region items[LAUNCH_MOST_BUFFERS];
};

CUresult regions_open(struct regions *regions, const struct launch *launch, CUdevice device, bool wide);
/* Places, fills and paints the buffers. */
CUresult regions_arrange(struct regions *regions, const struct trial *trial);
/* Makes the aligned pointers among the bytes follow their buffers. Returns whether any moved. */
bool regions_repoint(const struct regions *regions, unsigned char *bytes, size_t size);
/* Copies each buffer to `saved`. */
CUresult regions_save(struct regions *regions);
