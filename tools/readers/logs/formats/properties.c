/* What a log, or a bug report around it, says of the GPU and the toolkits. It never takes a line, so the
 * other formats see it too. */
#include <inttypes.h>
#include <string.h>

#include "tools/model/old_build.h"
#include "tools/readers/logs/formats/formats.h"

/* How reliably a line states a property. */
enum weight {
    IN_PASSING = 1,
    NAMED,
    REPORTED
};

/* Each pattern gives a major and a minor version. nvidia-smi's "CUDA Version" is the driver's and is left
 * out. */
static const struct {
    const char *pattern;
    enum property_name name;
    enum weight weight;
} versions[] = {
    {"CUDA used to build PyTorch: %u.%u", PROPERTY_TOOLKIT, REPORTED},
    {"Runtime API Version: %u.%u", PROPERTY_TOOLKIT, REPORTED},
    {"torch.version.cuda%*%u.%u", PROPERTY_TOOLKIT, REPORTED},
    {"CUDA Runtime %u.%u", PROPERTY_TOOLKIT, REPORTED},
    {"+cuda%u.%u", PROPERTY_TOOLKIT, NAMED},
    {"pytorch-cuda=%u.%u", PROPERTY_TOOLKIT, NAMED},
    {"compiled with CUDA %u.%u", PROPERTY_TOOLKIT, NAMED},
    {"built with CUDA %u.%u", PROPERTY_TOOLKIT, NAMED},
    {"CUDA %u.%u", PROPERTY_TOOLKIT, IN_PASSING},
    {"cuda %u.%u", PROPERTY_TOOLKIT, IN_PASSING},
    {"cuda%u.%u", PROPERTY_TOOLKIT, IN_PASSING},
    {"CUDA: %u.%u", PROPERTY_TOOLKIT, IN_PASSING},
    {"CUDA version:~%u.%u", PROPERTY_TOOLKIT, IN_PASSING},
    {"CUDA runtime version: %u.%u", PROPERTY_COMPILER, REPORTED},
    {"compilation tools, release %u.%u", PROPERTY_COMPILER, REPORTED},
    {"cuDNN Version: %u.%u", PROPERTY_CUDNN, REPORTED},
};

static void read_versions(struct scan *scan)
{
    struct match found;
    int least = strcasestr(scan->text, "driver") ? NAMED : IN_PASSING;
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if ((int)versions[i].weight >= least &&
            scan->events.properties[versions[i].name].weight < (int)versions[i].weight &&
            match(scan->text, versions[i].pattern, &found) && found.numbers[0] >= 7 && found.numbers[0] < 30)
            scan_set_property(scan, versions[i].name, versions[i].weight, "%" PRIu64 ".%" PRIu64,
                              found.numbers[0], found.numbers[1]);
    if (match_any(scan->text, ANY_OF("+cu%u", "whl/cu%u"), &found) && found.numbers[0] >= 90 &&
        found.numbers[0] < 300)
        scan_set_property(scan, PROPERTY_TOOLKIT, NAMED, "%" PRIu64 ".%" PRIu64, found.numbers[0] / 10,
                          found.numbers[0] % 10);
}

static void read_gpu(struct scan *scan)
{
    struct match found;
    struct arena arena = {0};
    int weight = text_contains_any(scan->text, ANY_OF("GPU 0: ", "with CUDA capability")) ? REPORTED : NAMED;
    const char *model = scan->events.properties[PROPERTY_GPU_MODEL].weight < weight
                            ? old_build_model_in(&arena, scan->text)
                            : NULL;
    if (model)
        scan_set_property(scan, PROPERTY_GPU_MODEL, weight, "%s", model);
    arena_release(&arena);
    if (match(scan->text, "with CUDA capability sm_%u", &found))
        scan_set_property(scan, PROPERTY_CAPABILITY, REPORTED, "%" PRIu64, found.numbers[0] % 1000);
    else if (match(scan->text, "GPU Compute Capability: %u.%u", &found))
        scan_set_property(scan, PROPERTY_CAPABILITY, REPORTED, "%" PRIu64,
                          found.numbers[0] % 100 * 10 + found.numbers[1] % 10);
}

static bool read_line(struct scan *scan)
{
    struct match found;
    read_versions(scan);
    read_gpu(scan);
    if (strstr(scan->text, "CUDA_LAUNCH_BLOCKING=1") && !strstr(scan->text, "passing"))
        scan_set_property(scan, PROPERTY_BLOCKING, NAMED, "1");
    if (match(scan->text, "set_device(%u)", &found) && found.numbers[0])
        scan_set_property(scan, PROPERTY_DEVICE, NAMED, "device %" PRIu64, found.numbers[0]);
    else if (match_any(scan->text, ANY_OF("dr.set_device(%c", "drjit.set_device(%c"), &found))
        scan_set_property(scan, PROPERTY_DEVICE, IN_PASSING, "a device");
    return false;
}

const struct format properties_format = {
    ANY_OF("CUDA used to build", "Runtime API Version", "torch.version.cuda", "CUDA Runtime 1", "+cuda1",
           "+cu10", "+cu11", "+cu12", "+cu13", "whl/cu", "pytorch-cuda=", "CUDA 1", "cuda 1", "cuda10.",
           "cuda11.", "cuda12.", "CUDA: 1", "CUDA version:", "CUDA runtime version", "compilation tools",
           "cuDNN Version", "NVIDIA ", "GeForce", "Tesla ", " RTX ", " A100", " A800", " H100", " H800",
           " H200", " H20 ", " H20,", " H20.", ": H20", " B200", " L40S", "CUDA capability",
           "Compute Capability", "LAUNCH_BLOCKING=1", "set_device("),
    read_line,
    false,
};
