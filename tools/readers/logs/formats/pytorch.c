/* PyTorch: c10/cuda/CUDAException.cpp, c10/cuda/CUDACachingAllocator.cpp and torch/cuda/__init__.py. Its
 * plain "CUDA error:" lines need nothing beyond cuda.c. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_out_of_memory(struct scan *scan)
{
    struct match found;
    struct log_event *event = strstr(scan->text, "CUDA out of memory") ? failure_open(scan, "PyTorch") : NULL;
    /* With cudaMallocAsync as its allocator, PyTorch does not name CUDA. */
    if (!event && match_any(scan->text,
                            ANY_OF("Error: Allocation on device",
                                   "torch.OutOfMemoryError:", "torch.cuda.OutOfMemoryError:"),
                            &found))
        event = failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY);
    if (!event)
        return false;
    if (match(scan->text, "Tried to allocate %p %w", &found))
        scan_add_text(scan, &event->finding.facts, "tried to allocate %.*s %.*s", (int)found.texts[0].length,
                      found.texts[0].start, (int)found.texts[1].length, found.texts[1].start);
    if (match_any(scan->text, ANY_OF("(GPU %u;", "GPU %u has a total"), &found))
        event->finding.process.gpu = KNOWN(found.numbers[0]);
    return true;
}

/* PyTorch's warning about an unsupported GPU proves no failure, because a build with PTX may still run. */
static bool read_incompatible(struct scan *scan)
{
    struct match found;
    if (!match_any(scan->text,
                   ANY_OF("with CUDA capability sm_%u is not compatible",
                          "is not compatible with the current PyTorch",
                          "PyTorch no longer supports this GPU"),
                   &found))
        return false;
    struct log_event *event = scan_open(scan, REPORTER_STATUS, KIND_NO_KERNEL_IMAGE);
    event->finding.certainty = CERTAINTY_SUSPECTED;
    event->minor = true;
    if (match(scan->text, "capability sm_%u", &found))
        scan_add_text(scan, &event->finding.facts, "PyTorch was not built for this GPU, sm_%" PRIu64,
                      found.numbers[0]);
    else
        scan_add_text(scan, &event->finding.facts, "PyTorch was not built for this GPU");
    return true;
}

static bool read_architectures(struct scan *scan)
{
    struct match found;
    struct log_event *event = scan_event(scan);
    if (!event || !match(scan->text, "install supports CUDA capabilities", &found))
        return false;
    for (const char *at = found.end; match(at, "^ %w", &found) && strchr("sc", *found.texts[0].start);
         at = found.end)
        scan_add_text(scan, &event->finding.kernel.built_for, "%.*s", (int)found.texts[0].length,
                      found.texts[0].start);
    scan_cite(scan, "context");
    return true;
}

static bool read_line(struct scan *scan)
{
    struct match found;
    if (text_contains_any(scan->text, ANY_OF("Search for `cudaError", "Search for cudaError",
                                             "to enable device-side assert")) &&
        !strstr(scan->text, "CUDA error"))
        return true;
    if (match(scan->text, "cuda runtime error (%d) : %* at %p:%u", &found) ||
        match(scan->text, "THCudaCheck FAIL file=%p line=%u", &found)) {
        if (failure_open(scan, "PyTorch"))
            failure_checked_at(scan, found.texts[0], found.numbers[0]);
        return true;
    }
    bool incompatible = read_incompatible(scan);
    return read_architectures(scan) || incompatible || read_out_of_memory(scan);
}

const struct format pytorch_format = {
    ANY_OF("CUDA out of memory", "Allocation on device", ".OutOfMemoryError:",
           "compatible with the current PyTorch", "with CUDA capability sm_", "PyTorch no longer supports",
           "Search for ", "device-side assertions", "cuda runtime error (", "THCudaCheck"),
    read_line,
    false,
};
