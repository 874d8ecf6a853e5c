/* Typed pointers to the real driver, one for each row of entry_points.h. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL /* declares every variant of a function under its own name */
#include <cuda.h>
#include <stdbool.h>

/* What drivers have gained since the oldest header that we build with. */
#if CUDA_VERSION < 13020
CUresult cuLaunchHostFunc_v2(CUstream, CUhostFn, void *, unsigned);
CUresult cuFuncGetParamCount(CUfunction, size_t *);
CUresult cuKernelGetParamCount(CUkernel, size_t *);
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes *, CUstream);
CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *, unsigned long long, CUstream);
#endif
#if CUDA_VERSION < 13030
typedef void (*CUgraphRecaptureCallback)(void); /* it is only passed on */
CUresult cuStreamBeginRecaptureToGraph(CUstream, CUstreamCaptureMode, CUgraph, CUgraphRecaptureCallback,
                                       void *);
#endif
#if CUDA_VERSION < 13040
__typeof__(cuGraphAddNode_v2) cuGraphAddNode_v3;
#endif

struct driver {
    bool per_thread; /* here the null stream is the calling thread's, not the legacy one */
#define CALL(name) __typeof__(name) *name;
#define HOOK(name, ...) CALL(name)
#define HOOK_PT HOOK
#define WATCH HOOK
#define WATCH_PT HOOK
#include "shim/entry_points.h"
};

/* Usable once driver_bind has returned true. A function that the driver lacks answers
 * CUDA_ERROR_NOT_SUPPORTED. The first two lead through any interposer that is loaded after us, the last two
 * straight into the driver. */
extern struct driver driver, driver_per_thread, driver_direct, driver_direct_per_thread;

typedef void *driver_lookup(void *handle, const char *name);

/* Takes the functions from `library`, a handle that stays open. Only the first call has an effect. */
bool driver_bind(void *library, driver_lookup *lookup);
bool driver_is_bound(void);
/* "CUDA_ERROR_ILLEGAL_ADDRESS" */
const char *driver_error_name(CUresult result);
/* Whether the error ends all use of the GPU in this process. */
bool driver_error_is_sticky(CUresult result);
