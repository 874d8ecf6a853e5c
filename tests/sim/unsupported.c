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
UNSUPPORTED(cuProfilerStart, 4000)
UNSUPPORTED(cuProfilerStop, 4000)
UNSUPPORTED(cuLinkCreate_v2, 6050)
UNSUPPORTED(cuLinkAddData_v2, 6050)
UNSUPPORTED(cuLinkComplete, 5050)
UNSUPPORTED(cuLinkDestroy, 5050)
UNSUPPORTED(cuArrayCreate_v2, 3020)
UNSUPPORTED(cuArray3DCreate_v2, 3020)
UNSUPPORTED(cuArray3DGetDescriptor_v2, 3020)
UNSUPPORTED(cuArrayDestroy, 2000)
UNSUPPORTED(cuTexObjectCreate, 5000)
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
