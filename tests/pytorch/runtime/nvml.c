/* A made-up libnvidia-ml.so.1. PyTorch asks it who else uses the GPU, for the text of an out-of-memory error,
 * and some versions fail without it. Here nobody does. */

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_NOT_SUPPORTED = 3
};

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, const void **device);
int nvmlDeviceGetComputeRunningProcesses(const void *device, unsigned *count, void *processes);
int nvmlDeviceGetGpuFabricInfoV(const void *device, void *fabric);

int nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, const void **device)
{
    *device = bus;
    return NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses(const void *device, unsigned *count, void *processes)
{
    (void)device, (void)processes;
    *count = 0;
    return NVML_SUCCESS;
}

/* PyTorch 2.13 needs a success here. It has already filled in that there is no fabric. */
int nvmlDeviceGetGpuFabricInfoV(const void *device, void *fabric)
{
    (void)device, (void)fabric;
    return NVML_SUCCESS;
}

/* PyTorch insists on finding these too, and calls them only for other purposes. */
#define UNSUPPORTED(name)                \
    int name(void);                      \
    int name(void)                       \
    {                                    \
        return NVML_ERROR_NOT_SUPPORTED; \
    }

UNSUPPORTED(nvmlDeviceGetNvLinkRemoteDeviceType)
UNSUPPORTED(nvmlDeviceGetNvLinkRemotePciInfo_v2)
UNSUPPORTED(nvmlSystemGetCudaDriverVersion_v2)
