/* PyTorch's native allocator, as C sees it. install.c finds these functions in libc10_cuda.
 *
 * The allocator stays in charge, and so its statistics, snapshots, limits and errors are its own. But the
 * segments that it cuts into blocks are unbacked: they are addresses with no memory behind them. For each
 * block the job is given a tensor's worth of the heap instead. */
#pragma once

#include "interpose/base/arch/libstdcxx.h"
#include "interpose/frontends/tensors/tensors.h"

/* c10::DataPtr */
struct data_ptr {
    uint64_t data;
    void (*deleter)(uint64_t context);
    uint64_t context;
    int8_t device_type, device_index;
};

/* c10::cuda::CUDAStream */
struct torch_stream {
    int8_t device_type, device_index;
    int64_t id;
};

struct checkpoint_delta {
    STD_VECTOR(uint64_t) freed;
    STD_VECTOR(struct data_ptr) allocated;
};

struct shareable_handle {
    ptrdiff_t offset;
    char string[]; /* a std::string */
};

enum {
    TORCH_CUDA = 1,           /* a c10::DeviceType */
    CURRENT_DEVICE = -1,      /* costs a call of the runtime */
    RUNTIME_OUT_OF_MEMORY = 2 /* cudaErrorMemoryAllocation */
};

/* Before 2.3 a device is an int and not a byte. Both travel in a register, so our methods read a byte, and
 * pass on an int. A method that a version lacks is NULL. */
extern struct native {
    void (*init)(void *self, int device_count);
    struct data_ptr *(*allocate)(struct data_ptr *result, void *self, size_t size);
    struct data_ptr *(*allocate_with_address)(struct data_ptr *result, void *self, size_t size,
                                              uint64_t address);
    uint64_t (*raw_alloc)(void *self, size_t size);
    uint64_t (*raw_alloc_with_stream)(void *self, size_t size, CUstream stream);
    void (*raw_delete)(void *self, uint64_t block);
    void *(*raw_deleter)(void *self);
    void (*record_stream)(void *self, const struct data_ptr *pointer, struct torch_stream stream);
    void (*empty_cache)(void *self, struct mempool_id id); /* before 2.8 it ignores the id */
    uint64_t (*get_base_allocation)(void *self, uint64_t block, size_t *size);
    struct shareable_handle *(*share_ipc_handle)(struct shareable_handle *result, void *self, uint64_t block);
    void *(*get_context_for_pointer)(void *result, void *self, uint64_t block);
    void *(*allocation_stream_info)(void *result, void *self, uint64_t block);
    void (*annotate_memory)(void *self, uint64_t block, const void *text);
    double (*memory_fraction)(void *self, int device);

    void (*begin_pool)(void *self, int device, struct mempool_id id, struct std_predicate *filter);
    void (*end_pool)(void *self, int device, struct mempool_id id);
    void (*begin_stream_pool)(void *self, int device, CUstream stream, struct mempool_id id); /* before 2.3 */
    void (*end_stream_pool)(void *self, int device, CUstream stream);
    bool (*check_pool)(void *self, int device, struct mempool_id id, const struct std_set *expected);
    struct std_shared_ptr *(*get_state)(struct std_shared_ptr *result, void *self, int device,
                                        struct mempool_id id);
    struct checkpoint_delta *(*set_state)(struct checkpoint_delta *result, void *self, int device,
                                          struct std_shared_ptr *state);

    void (*deleter)(uint64_t block); /* of a cached block */
    struct torch_stream (*current_stream)(int device);
    CUstream (*stream_handle)(const struct torch_stream *stream);

    /* Without any of these, there is no backlog. */
    int8_t (*exchange_device)(int device);
    int (*restore_device)(int device);
    bool (*is_profiling)(void); /* this thread's memory */
    const bool *is_tracing;     /* for the stream sanitizer */

    /* What the library imports. */
    int (*cuda_malloc)(uint64_t *made, size_t size);
    int (*cuda_free)(uint64_t address);
    void (*tell_profiler)(uint64_t address, int64_t change, size_t allocated, size_t reserved,
                          uint16_t device);
    std_string_constructor *make_string;
} native;
