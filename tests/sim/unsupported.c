/* Functions that programs look up at start-up, and whose subject is not modelled. */
#include "tests/sim/entry.h"

/* They take no notice of their arguments, so cuda.h's prototypes are kept out of the way by an asm label. */
#define UNSUPPORTED(name, version)                                                                       \
    __attribute__((visibility("default"))) CUresult refuse_##name(void) __asm__(#name);                  \
    static struct entry name##_entry = {                                                                 \
        #name, (void (*)(void))refuse_##name, version, BEFORE_INIT, false, 0};                           \
    static struct entry *const name##_row __attribute__((section("sim_entries"), used)) = &name##_entry; \
    CUresult refuse_##name(void)                                                                         \
    {                                                                                                    \
        CUresult refusal = entry_begin(&name##_entry);                                                   \
        return entry_end(refusal ? refusal : CUDA_ERROR_NOT_SUPPORTED);                                  \
    }

UNSUPPORTED(cuGetExportTable, 3000)
UNSUPPORTED(cuCoredumpSetAttributeGlobal, 12010)
UNSUPPORTED(cuCtxAttach, 2000)
UNSUPPORTED(cuCtxDetach, 2000)
UNSUPPORTED(cuEventDestroy, 2000)
UNSUPPORTED(cuGreenCtxRecordEvent, 12040)
UNSUPPORTED(cuIpcGetEventHandle, 4010)
UNSUPPORTED(cuIpcOpenEventHandle, 4010)
UNSUPPORTED(cuLaunch, 2000)
UNSUPPORTED(cuLaunchGridAsync, 2000)
UNSUPPORTED(cuLaunchCooperativeKernelMultiDevice, 9000)
UNSUPPORTED(cuMemcpyAtoD_v2, 3020)
UNSUPPORTED(cuMemcpyDtoA_v2, 3020)
UNSUPPORTED(cuMemcpyWithAttributesAsync, 13020)
UNSUPPORTED(cuMemcpyWithAttributesAsync_ptsz, 13020)
UNSUPPORTED(cuMemcpy3DWithAttributesAsync, 13020)
UNSUPPORTED(cuMemcpy3DWithAttributesAsync_ptsz, 13020)
UNSUPPORTED(cuMemcpyAtoD_v2_ptds, 7000)
UNSUPPORTED(cuMemcpyDtoA_v2_ptds, 7000)
UNSUPPORTED(cuStreamBeginRecaptureToGraph, 13030)
UNSUPPORTED(cuStreamBeginRecaptureToGraph_ptsz, 13030)
UNSUPPORTED(cuGraphAddNode_v3, 13040)
UNSUPPORTED(cuGraphExecChildGraphNodeSetParams, 11010)
UNSUPPORTED(cuLaunchHostFunc_v2, 13020)
UNSUPPORTED(cuLaunchHostFunc_v2_ptsz, 13020)
UNSUPPORTED(cuStreamAddCallback, 7000)
UNSUPPORTED(cuStreamAddCallback_ptsz, 7000)
UNSUPPORTED(cuWaitExternalSemaphoresAsync, 10000)
UNSUPPORTED(cuWaitExternalSemaphoresAsync_ptsz, 10000)
UNSUPPORTED(cuMemcpyAtoHAsync_v2, 7000)
UNSUPPORTED(cuMemcpyAtoHAsync_v2_ptsz, 7000)
UNSUPPORTED(cuStreamBatchMemOp, 8000)
UNSUPPORTED(cuStreamBatchMemOp_ptsz, 8000)
UNSUPPORTED(cuStreamBatchMemOp_v2, 11070)
UNSUPPORTED(cuStreamBatchMemOp_v2_ptsz, 11070)
UNSUPPORTED(cuProfilerStart, 4000)
UNSUPPORTED(cuProfilerStop, 4000)
UNSUPPORTED(cuArrayCreate_v2, 3020)
UNSUPPORTED(cuArray3DCreate_v2, 3020)
UNSUPPORTED(cuArray3DGetDescriptor_v2, 3020)
UNSUPPORTED(cuArrayDestroy, 2000)
UNSUPPORTED(cuTexObjectGetResourceDesc, 5000)
UNSUPPORTED(cuTexObjectDestroy, 5000)
UNSUPPORTED(cuSurfObjectCreate, 5000)
UNSUPPORTED(cuSurfObjectDestroy, 5000)
UNSUPPORTED(cuGraphKernelNodeGetAttribute, 11000)
UNSUPPORTED(cuGraphicsGLRegisterBuffer, 3000)
UNSUPPORTED(cuGraphicsGLRegisterImage, 3000)
UNSUPPORTED(cuGraphicsUnregisterResource, 3000)
UNSUPPORTED(cuGraphicsMapResources, 3000)
UNSUPPORTED(cuGraphicsUnmapResources, 3000)
UNSUPPORTED(cuGraphicsResourceGetMappedPointer, 3000)
UNSUPPORTED(cuGraphicsResourceGetMappedPointer_v2, 3020)
UNSUPPORTED(cuGraphicsSubResourceGetMappedArray, 3000)
