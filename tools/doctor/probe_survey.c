#include "tools/doctor/gpu.h"
#include "tools/doctor/machine.h"
#include "tools/doctor/probe.h"
#include "tools/render/render.h"

static json_t *peers_of(CUdevice device, int count)
{
    json_t *peers = json_array();
    for (int other = 0, can; other < count; other++)
        if (other != device && GPU_TRY(cuDeviceCanAccessPeer(&can, device, other)) && can)
            json_array_append_new(peers, json_integer(other));
    return peers;
}

/* A property that the driver does not report is null. */
static json_t *describe(CUdevice device, int count)
{
    char name[256];
    int major, minor;
    size_t memory;
    bool named = GPU_TRY(cuDeviceGetName(name, sizeof name, device)),
         sized = GPU_TRY(cuDeviceTotalMem_v2(&memory, device)),
         has_arch =
             GPU_TRY(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)) &&
             GPU_TRY(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    return json_pack("{sisoso?so?so}", "index", device, "model", render_json_string(named ? name : NULL),
                     "arch", has_arch ? json_sprintf("sm_%d%d", major, minor) : NULL, "memory",
                     sized ? json_integer((json_int_t)memory) : NULL, "peers", peers_of(device, count));
}

void probe_survey(int device)
{
    int version, count = 0;
    probe_emit("path", render_json_string(gpu_driver_path()));
    if (GPU_TRY(cuDriverGetVersion(&version)))
        probe_emit("version", json_sprintf("%d.%d", version / 1000, version % 1000 / 10));
    if (!probe_step("start", GPU_TRY(cuInit(0)) && GPU_TRY(cuDeviceGetCount(&count)) &&
                                 (count || gpu_check(CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount"))))
        return;
    probe_emit("simulated", json_boolean(gpu_is_simulated()));
    probe_emit("mps", json_boolean(machine_driver_uses_mps()));
    json_t *devices = json_array();
    for (device = 0; device < count; device++)
        json_array_append_new(devices, describe(device, count));
    probe_emit("devices", devices);
}
