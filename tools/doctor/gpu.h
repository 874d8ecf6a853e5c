/* The driver, for a process of the command that uses a GPU itself. */
#pragma once

#include "kernels/redzones.h"
#include "shim/driver.h"

/* Opens libcuda.so.1 and binds `driver`, without starting it. Returns NULL, or the cause of the failure. */
const char *gpu_open(void);
/* The driver's file, with links resolved, once it is open. */
const char *gpu_driver_path(void);
bool gpu_is_simulated(void);

/* True if the call succeeded; otherwise gpu_failure gives the function's name and its error. */
#define GPU_TRY(call) gpu_check(driver.call, #call)
bool gpu_check(CUresult result, const char *call);
/* Sets the failure to something other than a call's result, and returns false. */
bool gpu_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "cuInit failed with CUDA_ERROR_NO_DEVICE (100)" */
const char *gpu_failure(void);

/* Starts the driver, and makes the device's primary context current. */
bool gpu_enter(CUdevice device);

/* The redzone kernel in the current context. It lasts as long as the process. */
struct gpu_painter {
    CUfunction kernel;
    struct redzone_ring *ring;
    CUdeviceptr device_ring;
};
bool gpu_load_painter(struct gpu_painter *painter);
bool gpu_pin_ring(struct gpu_painter *painter);
/* Queues one launch on the null stream, for `count` zones of `length` bytes that follow each other. */
bool gpu_sweep(const struct gpu_painter *painter, enum redzone_action action, CUdeviceptr start,
               uint32_t length, unsigned count);
