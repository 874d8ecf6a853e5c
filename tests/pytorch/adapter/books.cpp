#include "tests/pytorch/adapter/books.h"
#include "tests/pytorch/adapter/adapter.h"

#include <c10/util/ThreadLocalDebugInfo.h>

#include <iostream>
#include <set>
#include <sstream>

using c10::cuda::current_device;
using std::cout;

void books_print_backend(void)
{
    cout << "backend: " << caching::name() << "\n";
}

// ---- Statistics and snapshots

// The first of each array is the sum over small and large blocks.
template <typename Array> static void print_statistic(const char *name, const Array &array)
{
    cout << "  " << name << ": " << array[0].current << " now, " << array[0].peak << " at most, "
         << array[0].allocated << " in all\n";
}

void books_print_statistics(const char *when)
{
    auto statistics = caching::getDeviceStats(current_device());
    cout << "statistics " << when << ": " << statistics.num_alloc_retries << " retries, "
         << statistics.num_ooms << " failures\n";
    print_statistic("allocations", statistics.allocation);
    print_statistic("segments", statistics.segment);
    print_statistic("requested bytes", statistics.requested_bytes);
    print_statistic("allocated bytes", statistics.allocated_bytes);
    print_statistic("active bytes", statistics.active_bytes);
    print_statistic("reserved bytes", statistics.reserved_bytes);
}

void books_print_allocated(const char *when)
{
    auto statistics = caching::getDeviceStats(current_device());
    cout << "allocated " << when << ": " << statistics.allocation[0].current << " blocks, "
         << statistics.allocated_bytes[0].current << " bytes, " << statistics.active_bytes[0].current
         << " active, after " << statistics.num_ooms << " failures\n";
}

void books_print_snapshot(const char *when)
{
    // PyTorch lists segments by address, and no two runs need agree on that order.
    std::multiset<std::string> lines;
    for (const auto &segment : caching::snapshot().segments) {
        std::ostringstream line;
        line << "  device " << static_cast<int>(segment.device) << ", " << segment.total_size << " bytes";
#if PYTORCH_MINOR >= 1
        line << ", pool " << segment.owner_private_pool_id.first << "."
             << segment.owner_private_pool_id.second << (segment.is_expandable ? ", expandable" : "");
#endif
        line << ":";
        for (const auto &block : segment.blocks)
            line << " " << block.size
                 << (block.allocated ? " allocated"
                     : block.active  ? " pending"
                                     : " free");
        lines.insert(line.str());
    }
    cout << "snapshot " << when << "\n";
    for (const std::string &line : lines)
        cout << line << "\n";
}

// ---- Observers

void books_observe_out_of_memory(void)
{
    caching::attachOutOfMemoryObserver([](int64_t device, size_t asked, size_t limit, size_t) {
        cout << "observer: device " << device << " lacks " << asked << " bytes of " << limit << "\n";
        // The usual observer takes a snapshot, which needs the allocator's lock.
        caching::snapshot();
    });
}

static CUdeviceptr last_profiled_address;

struct Profiler : c10::MemoryReportingInfoBase {
    void reportMemoryUsage(void *pointer, int64_t change, size_t allocated, size_t reserved,
                           c10::Device device) override
    {
        last_profiled_address = adapter_address(pointer);
        cout << "profiler: " << change << " bytes on " << device << ", " << allocated << " allocated, "
             << reserved << " reserved\n";
    }

    bool memoryProfilingEnabled() const override
    {
        return true;
    }
};

void books_profile(void (*work)(void))
{
    c10::DebugInfoGuard profiling(c10::DebugInfoKind::PROFILER_STATE, std::make_shared<Profiler>());
    work();
}

CUdeviceptr books_last_profiled_address(void)
{
    return last_profiled_address;
}

// ---- History

#if PYTORCH_MINOR >= 1
struct NumberedContext : c10::GatheredContext {
    static inline int count;
    int number = ++count;
};

static std::shared_ptr<c10::GatheredContext> make_context()
{
    return std::make_shared<NumberedContext>();
}
#endif

void books_record_history(void)
{
    [[maybe_unused]] constexpr size_t entries = 1000;
#if PYTORCH_MINOR >= 11
    caching::recordHistory(true, make_context, entries, caching::RecordContext::ALLOC, false, {});
#elif PYTORCH_MINOR >= 8
    caching::recordHistory(true, make_context, entries, caching::RecordContext::ALLOC, false);
#elif PYTORCH_MINOR >= 1
    caching::recordHistory(true, make_context, entries, caching::RecordContext::ALLOC);
#else
    adapter_lacks(__func__);
#endif
}

void books_print_history(void)
{
    auto snapshot = caching::snapshot();
    for (const auto &entry : snapshot.device_traces.at(current_device())) {
        cout << "history: action " << entry.action_ << ", " << entry.size_ << " bytes";
#if PYTORCH_MINOR >= 14
        cout << " " << entry.user_metadata_;
#endif
        cout << "\n";
    }
}

void books_print_context_of(CUdeviceptr address)
{
#if PYTORCH_MINOR >= 12
    auto context = caching::get()->getContextForPointer(adapter_pointer(address));
    cout << "context " << (context ? static_cast<NumberedContext &>(*context).number : 0) << "\n";
#else
    adapter_lacks(__func__);
#endif
}

void books_annotate(CUdeviceptr address, const char *text)
{
#if PYTORCH_MINOR >= 14
    caching::get()->annotateMemory(adapter_pointer(address), text);
#else
    adapter_lacks(__func__);
#endif
}

void books_print_stream_of(CUdeviceptr address, CUstream expected)
{
#if PYTORCH_MINOR >= 16
    auto info = caching::get()->allocation_stream_info(adapter_pointer(address));
    if (!info) {
        cout << "no stream is known\n";
        return;
    }
    cout << (c10::cuda::CUDAStream(info->stream).stream() == expected ? "its own stream" : "another stream")
         << (info->capture_id ? ", captured" : ", eager") << (info->private_pool ? ", private pool" : "")
         << "\n";
#else
    adapter_lacks(__func__);
#endif
}
