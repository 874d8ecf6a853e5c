#include "tools/doctor/gpu.h"
#include "tools/doctor/machine.h"
#include "tools/doctor/probe.h"

/* The driver sets up core dumps when a context is made, so the probe makes one too. The flag is the newest
 * that the library sets, and so the first that an old driver refuses. */
void probe_arm(int device)
{
    bool on = true;
    int flags = CU_COREDUMP_SKIP_CONSTBANK_MEMORY;
    if (!GPU_TRY(cuInit(0)) || machine_driver_uses_mps())
        return;
    bool armed =
        GPU_TRY(
            cuCoredumpSetAttributeGlobal(CU_COREDUMP_GENERATION_FLAGS, &flags, &(size_t){sizeof flags})) &&
        GPU_TRY(cuCoredumpSetAttributeGlobal(CU_COREDUMP_ENABLE_ON_EXCEPTION, &on, &(size_t){sizeof on}));
    probe_emit("dumps", json_boolean(armed && gpu_enter(device)));
}
