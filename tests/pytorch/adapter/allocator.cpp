#include "tests/pytorch/adapter/adapter.h"

#if PYTORCH_MINOR >= 2
#include <c10/cuda/CUDAAllocatorConfig.h>
#endif
#if PYTORCH_MINOR >= 11
#include <c10/cuda/PeerToPeerAccess.h>
#endif

#include <cstring>
#include <map>

using c10::cuda::current_device;

static c10::DataPtr &data_ptr_of(tensor tensor)
{
    return *static_cast<c10::DataPtr *>(tensor.owner);
}

static tensor own(c10::DataPtr data, size_t size)
{
    CUdeviceptr address = adapter_address(data.get());
    return {address, size, new c10::DataPtr(std::move(data))};
}

// ---- The allocator as a whole

#if PYTORCH_MINOR >= 1
// In PyTorch it is libtorch_cuda.so that gives this function to libc10_cuda.so.
namespace c10::cuda::_internal
{
void setHasPrimaryContext(bool (*function)(c10::DeviceIndex));
}

static bool has_primary_context(c10::DeviceIndex device)
{
    unsigned flags;
    int active;
    return cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active;
}
#endif

void allocator_start(void)
{
#if PYTORCH_MINOR >= 1
    c10::cuda::_internal::setHasPrimaryContext(has_primary_context);
#endif
    caching::init(c10::cuda::device_count_ensure_non_zero());
#if PYTORCH_MINOR >= 11
    c10::cuda::detail::init_p2p_access_cache(c10::cuda::device_count());
#endif
}

// As the tensors do that another process has yet to release. It is made before the first call of CUDA.
static struct late_caller {
    bool wanted;
    ~late_caller()
    {
        if (wanted)
            C10_CUDA_CHECK(cudaSuccess);
    }
} late_caller;

void allocator_check_at_exit(void)
{
    late_caller.wanted = true;
}

int allocator_release(void)
{
    return PYTORCH_MINOR;
}

void allocator_configure(const char *settings)
{
#if PYTORCH_MINOR >= 10
    c10::CachingAllocator::setAllocatorSettings(settings);
#else
    caching::setAllocatorSettings(settings);
#endif
}

void allocator_set_fraction(double fraction)
{
    caching::setMemoryFraction(fraction, current_device());
}

void allocator_enable(bool enabled)
{
#if PYTORCH_MINOR >= 6
    caching::enable(enabled);
#else
    adapter_lacks(__func__);
#endif
}

void allocator_empty_cache(void)
{
    caching::emptyCache();
}

void allocator_reset_peaks(void)
{
    caching::resetPeakStats(0);
}

// ---- Streams

static thread_local std::map<CUstream, c10::cuda::CUDAStream> pooled_streams;

static c10::cuda::CUDAStream wrap_stream(CUstream stream)
{
    if (!stream)
        return c10::cuda::getDefaultCUDAStream();
    auto pooled = pooled_streams.find(stream);
    if (pooled != pooled_streams.end())
        return pooled->second;
    return c10::cuda::getStreamFromExternal(stream, current_device());
}

CUstream allocator_pooled_stream(void)
{
    c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
    pooled_streams.emplace(stream.stream(), stream);
    return stream.stream();
}

void allocator_use_stream(CUstream stream)
{
    c10::cuda::setCurrentCUDAStream(wrap_stream(stream));
}

void allocator_record_stream(tensor tensor, CUstream stream)
{
    caching::recordStream(data_ptr_of(tensor), wrap_stream(stream));
}

void allocator_record_generic_stream(tensor tensor, CUstream stream)
{
#if PYTORCH_MINOR >= 9
    c10::DeviceAllocator *generic = caching::get();
    generic->recordStream(data_ptr_of(tensor), wrap_stream(stream).unwrap());
#else
    adapter_lacks(__func__);
#endif
}

// ---- Tensors

tensor allocator_allocate(size_t size)
{
    try {
        return own(caching::get()->allocate(size), size);
    } catch (const c10::OutOfMemoryError &error) {
        // The text goes on with how much is free, and guard pages cost some of that.
        std::string text = error.what_without_backtrace();
        printf("%s\n", text.substr(0, text.find(" of which")).c_str());
        return {};
    }
}

tensor allocator_allocate_at(size_t size, CUdeviceptr address)
{
#if PYTORCH_MINOR >= 13
    return own(caching::get()->allocateWithAddress(size, adapter_pointer(address)), size);
#else
    adapter_lacks(__func__);
#endif
}

tensor allocator_wrap(CUdeviceptr address, size_t size)
{
    return own(c10::DataPtr(adapter_pointer(address), c10::Device(c10::kCUDA, current_device())), size);
}

void allocator_free(tensor tensor)
{
    delete static_cast<c10::DataPtr *>(tensor.owner);
}

void allocator_disown(tensor tensor)
{
    data_ptr_of(tensor).release_context();
    allocator_free(tensor);
}

bool allocator_has_raw_deleter(tensor tensor)
{
    const c10::DataPtr &data = data_ptr_of(tensor);
    return data.get_deleter() == caching::get()->raw_deleter() && data.get_context() == data.get();
}

CUdeviceptr allocator_raw_alloc(size_t size)
{
    return adapter_address(caching::raw_alloc(size));
}

CUdeviceptr allocator_raw_alloc_with_stream(size_t size, CUstream stream)
{
    return adapter_address(caching::raw_alloc_with_stream(size, stream));
}

void allocator_raw_delete(CUdeviceptr address)
{
    caching::raw_delete(adapter_pointer(address));
}

CUdeviceptr allocator_raw_allocate(size_t size)
{
    return adapter_address(caching::get()->raw_allocate(size));
}

void allocator_raw_deallocate(CUdeviceptr address)
{
    caching::get()->raw_deallocate(adapter_pointer(address));
}

// ---- Several devices

void allocator_enable_peer_access(int device, int peer)
{
#if PYTORCH_MINOR >= 1
    caching::enablePeerAccess(device, peer);
#else
    adapter_lacks(__func__);
#endif
}

void allocator_copy(tensor to, int to_device, tensor from, int from_device, bool peer_access)
{
#if PYTORCH_MINOR >= 1
    C10_CUDA_CHECK(caching::memcpyAsync(adapter_pointer(to.address), to_device, adapter_pointer(from.address),
                                        from_device, from.size, c10::cuda::getCurrentCUDAStream(),
                                        peer_access));
#else
    adapter_lacks(__func__);
#endif
}

// ---- Private pools

// MemPool objects count up from {0, 1}, and graphs from {1, 0}.
[[maybe_unused]] static c10::cuda::MempoolId_t pool_id(int pool)
{
    return {pool, 0};
}

void allocator_begin_routing(int pool, CUstream stream)
{
#if PYTORCH_MINOR >= 3
    caching::beginAllocateToPool(current_device(), pool_id(pool), [stream](cudaStream_t asked) {
        CUstreamCaptureStatus status;
        return asked == stream || (cuStreamIsCapturing(asked, &status) == CUDA_SUCCESS &&
                                   status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
    });
#elif PYTORCH_MINOR >= 1
    caching::beginAllocateStreamToPool(current_device(), stream, pool_id(pool));
#else
    adapter_lacks(__func__);
#endif
}

void allocator_end_routing(int pool, CUstream stream)
{
#if PYTORCH_MINOR >= 3
    caching::endAllocateToPool(current_device(), pool_id(pool));
#elif PYTORCH_MINOR >= 1
    caching::endAllocateStreamToPool(current_device(), stream);
#else
    adapter_lacks(__func__);
#endif
}

void allocator_release_pool(int pool)
{
#if PYTORCH_MINOR >= 1
    caching::releasePool(current_device(), pool_id(pool));
#else
    adapter_lacks(__func__);
#endif
}

void allocator_mark_capture(bool capturing)
{
#if PYTORCH_MINOR >= 13
    if (capturing)
        caching::get()->markCaptureBegin(current_device());
    else
        caching::get()->markCaptureEnd(current_device());
#endif
}

// ---- A pool with its own allocator

#if PYTORCH_MINOR >= 5
// A subclass of CUDAAllocator must define dozens of methods, and other ones in each release. A pool calls
// only the raw ones, so this object has a table of virtual functions with just those filled in.
class PluggedAllocator
{
  public:
    explicit PluggedAllocator(memory_source source) : source(source)
    {
        table[slot_of(&caching::CUDAAllocator::raw_alloc)] = reinterpret_cast<void *>(raw_alloc);
        table[slot_of(&caching::CUDAAllocator::raw_alloc_with_stream)] = reinterpret_cast<void *>(raw_alloc);
        table[slot_of(&caching::CUDAAllocator::raw_delete)] = reinterpret_cast<void *>(raw_delete);
    }

    caching::CUDAAllocator *get()
    {
        return reinterpret_cast<caching::CUDAAllocator *>(this);
    }

  private:
    // In the Itanium ABI, a pointer to a virtual method starts with one more than its offset in the table.
    template <typename Method> static size_t slot_of(Method method)
    {
        size_t word;
        memcpy(&word, &method, sizeof word);
        return (word - 1) / sizeof(void *);
    }

    static void *raw_alloc(PluggedAllocator *self, size_t size)
    {
        return adapter_pointer(self->source.allocate(size));
    }

    static void raw_delete(PluggedAllocator *self, void *pointer)
    {
        self->source.free(adapter_address(pointer));
    }

    void **table_pointer = table;
    void *table[128] = {};
    memory_source source;
};

static void work_in_pool(c10::cuda::MempoolId_t id, void (*work)(void))
{
    caching::beginAllocateToPool(current_device(), id, [](cudaStream_t) { return true; });
    work();
    caching::endAllocateToPool(current_device(), id);
    caching::releasePool(current_device(), id);
}
#endif

void allocator_with_own_pool(memory_source source, void (*work)(void))
{
#if PYTORCH_MINOR >= 8
    PluggedAllocator plugged(source);
    c10::cuda::MempoolId_t id = {0, 1};
#if PYTORCH_MINOR >= 11
    std::shared_ptr<caching::CUDAAllocator> allocator(plugged.get(), [](caching::CUDAAllocator *) {});
#else
    caching::CUDAAllocator *allocator = plugged.get();
#endif
    caching::createOrIncrefPool(current_device(), id, allocator);
    work_in_pool(id, work);
    caching::releasePool(current_device(), id);
    caching::emptyCache(id);
#elif PYTORCH_MINOR >= 5
    PluggedAllocator plugged(source);
    c10::cuda::MemPool pool(plugged.get());
    c10::cuda::MemPoolContext active(&pool);
    work_in_pool(pool.id(), work);
#else
    adapter_lacks(__func__);
#endif
}

// ---- Checkpoints

#if PYTORCH_MINOR >= 1
static std::shared_ptr<caching::AllocatorState> checkpoint;
#endif

void allocator_save_checkpoint(int pool)
{
#if PYTORCH_MINOR >= 1
    checkpoint = caching::getCheckpointState(current_device(), pool_id(pool));
#else
    adapter_lacks(__func__);
#endif
}

checkpoint_delta allocator_restore_checkpoint(void)
{
#if PYTORCH_MINOR >= 1
    caching::CheckpointDelta changes = caching::setCheckpointPoolState(current_device(), checkpoint);
    TORCH_CHECK(changes.ptrs_freed.size() <= ALLOCATOR_DELTA_LIMIT);
    TORCH_CHECK(changes.dataptrs_allocd.size() <= ALLOCATOR_DELTA_LIMIT);
    checkpoint_delta delta = {};
    for (void *pointer : changes.ptrs_freed)
        delta.freed[delta.freed_count++] = adapter_address(pointer);
    for (c10::DataPtr &data : changes.dataptrs_allocd)
        delta.restored[delta.restored_count++] = own(std::move(data), 0);
    return delta;
#else
    adapter_lacks(__func__);
#endif
}

bool allocator_live_tensors_are(int pool, const tensor *tensors, size_t count)
{
#if PYTORCH_MINOR >= 1
    std::unordered_set<void *> expected;
    for (size_t i = 0; i < count; i++)
        expected.insert(adapter_pointer(tensors[i].address));
    return caching::checkPoolLiveAllocations(current_device(), pool_id(pool), expected);
#else
    adapter_lacks(__func__);
#endif
}

// ---- Sharing with another process

static std::shared_ptr<void> opened;

shared_tensor allocator_share(tensor tensor)
{
#if PYTORCH_MINOR >= 5
    caching::ShareableHandle shareable = caching::shareIpcHandle(adapter_pointer(tensor.address));
    shared_tensor shared = {shareable.offset, shareable.handle.size(), {}};
    TORCH_CHECK(shared.handle_size <= sizeof shared.handle);
    shareable.handle.copy(shared.handle, shared.handle_size);
    return shared;
#else
    adapter_lacks(__func__);
#endif
}

CUdeviceptr allocator_base_of(tensor tensor, size_t *size)
{
    return adapter_address(caching::getBaseAllocation(adapter_pointer(tensor.address), size));
}

CUdeviceptr allocator_open_shared(const shared_tensor *shared)
{
    opened = caching::getIpcDevPtr(std::string(shared->handle, shared->handle_size));
    return adapter_address(opened.get()) + shared->offset;
}

void allocator_close_shared(void)
{
    opened.reset();
}
