/* PyTorch's CUDA allocator for programs in C. Its C++ interface changes in most releases, so only this
 * folder is compiled once for each. A function that a release lacks ends the program. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tensor {
    CUdeviceptr address; /* 0 if there was no memory */
    size_t size;
    void *owner; /* its c10::DataPtr */
};

/* What torch.cuda.init() does. It makes no context. */
void allocator_start(void);
/* The destructor of a global will check a status of CUDA's. */
void allocator_check_at_exit(void);
/* 11 for PyTorch 2.11. */
int allocator_release(void);
void allocator_configure(const char *settings);
void allocator_set_fraction(double fraction);
void allocator_enable(bool enabled);
void allocator_empty_cache(void);
/* Of device 0. It needs no call of CUDA's. */
void allocator_reset_peaks(void);

/* One of PyTorch's own streams on the current device. */
CUstream allocator_pooled_stream(void);
/* Makes it this thread's current stream. One that is not PyTorch's is wrapped as an external stream. */
void allocator_use_stream(CUstream stream);

/* On the current device and stream. When memory runs out, it prints how PyTorch's error starts. */
struct tensor allocator_allocate(size_t size);
struct tensor allocator_allocate_at(size_t size, CUdeviceptr address);
/* Memory that is not the allocator's to free, as from at::from_blob. */
struct tensor allocator_wrap(CUdeviceptr address, size_t size);
void allocator_free(struct tensor tensor);
/* Forgets the tensor without freeing its memory. */
void allocator_disown(struct tensor tensor);
bool allocator_has_raw_deleter(struct tensor tensor);

void allocator_record_stream(struct tensor tensor, CUstream stream);
/* The overload that takes any device's c10::Stream. */
void allocator_record_generic_stream(struct tensor tensor, CUstream stream);

CUdeviceptr allocator_raw_alloc(size_t size);
CUdeviceptr allocator_raw_alloc_with_stream(size_t size, CUstream stream);
void allocator_raw_delete(CUdeviceptr address);
/* c10::Allocator's pair, which goes through allocate() and raw_deleter(). */
CUdeviceptr allocator_raw_allocate(size_t size);
void allocator_raw_deallocate(CUdeviceptr address);

void allocator_enable_peer_access(int device, int peer);
void allocator_copy(struct tensor to, int to_device, struct tensor from, int from_device, bool peer_access);

/* A private pool is named by a number other than 0. Until the routing ends, what is allocated on the stream,
 * or on one that is capturing, comes from the pool. Each routing needs a release. */
void allocator_begin_routing(int pool, CUstream stream);
void allocator_end_routing(int pool, CUstream stream);
void allocator_release_pool(int pool);
/* Later releases want to be told when a capture has begun, and when it has ended. */
void allocator_mark_capture(bool capturing);

struct memory_source {
    CUdeviceptr (*allocate)(size_t size);
    void (*free)(CUdeviceptr address);
};
/* Runs `work` as torch.cuda.use_mem_pool would, with a MemPool that has its own allocator, and destroys the
 * pool. The current stream must be the default one. */
void allocator_with_own_pool(struct memory_source source, void (*work)(void));

enum {
    ALLOCATOR_DELTA_LIMIT = 8
};
struct checkpoint_delta {
    size_t freed_count, restored_count;
    CUdeviceptr freed[ALLOCATOR_DELTA_LIMIT];
    struct tensor restored[ALLOCATOR_DELTA_LIMIT]; /* PyTorch does not give their sizes */
};
/* One checkpoint is kept at a time. */
void allocator_save_checkpoint(int pool);
struct checkpoint_delta allocator_restore_checkpoint(void);
bool allocator_live_tensors_are(int pool, const struct tensor *tensors, size_t count);

/* What one process sends to another for a tensor. */
struct shared_tensor {
    ptrdiff_t offset;
    size_t handle_size;
    char handle[256];
};
struct shared_tensor allocator_share(struct tensor tensor);
CUdeviceptr allocator_base_of(struct tensor tensor, size_t *size);
/* One is open at a time. */
CUdeviceptr allocator_open_shared(const struct shared_tensor *shared);
void allocator_close_shared(void);

#ifdef __cplusplus
}
#endif
