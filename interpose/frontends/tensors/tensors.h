/* The live tensors of the frameworks whose allocators we stand behind. "Tensor" here is any allocation of
 * theirs, workspaces included. */
#pragma once

#include "interpose/heap/heap.h"

/* Names a private pool, as PyTorch's MempoolId_t does; all zero for the default pool. */
struct mempool_id {
    uint64_t words[2];
};

/* A stream that may be using a tensor. */
struct tensor_stream {
    struct stream *stream; /* NULL if we cannot follow it */
    CUstream handle;       /* tells whether that record has since gone to another stream */
    struct context *context;
    bool per_thread;
    uint64_t streams_ended; /* from before it was found; while that count stands, it lives */
    struct fence end;       /* of its work, once the tensor has been freed */
};

struct tensor {
    uint64_t key;   /* its address */
    uint64_t block; /* what the framework's allocator knows it as */
    uint64_t size;
    const struct device *device;
    uint32_t alignment;
    struct site *site;
    struct private_key private_pool; /* its `pool` is NULL for the default pool */
    struct tensor_stream home;       /* where it was allocated */
    struct tensor_stream *recorded;  /* by record_stream */
    size_t recorded_count;
    bool lost_track; /* of some stream that uses it */
    uint32_t free_site;
    struct tensor *prev, *next; /* while its free is pending */
    UT_hash_handle hh;
};

struct tensor_request {
    const struct device *device;
    CUstream stream;
    struct mempool_id id;
    uint64_t size;
    uint32_t alignment; /* unless the options choose one */
    struct site *site;
    uint64_t address; /* if set, it must go there, where a freed tensor was */
};

/* A tensor with its memory, which is not yet in the table. NULL if the heap cannot serve it. */
struct tensor *tensors_make(const struct tensor_request *request) EXCLUDES(main_lock);
/* The private pool that it would be in, given the state of its stream. */
struct private_key tensors_private_pool(const struct tensor_request *request, enum stream_state state);
bool tensors_is_in(const struct tensor *tensor, const struct device *device, struct mempool_id id);

void tensors_add(struct tensor *tensor, uint64_t block) REQUIRES(main_lock);
void tensors_add_unlocked(struct tensor *tensor, uint64_t block) EXCLUDES(main_lock);
/* Most tensors are of the default pool, on a known stream that runs, and need nothing of
 * the driver's. The first of these says whether it is such a one. The second then makes and adds it, and
 * returns its address; or 0, if the heap does need the driver. */
struct tensor_home {
    struct stream *stream;
    uint64_t streams_ended;
};
bool tensors_find_home(const struct tensor_request *request, struct tensor_home *home) EXCLUDES(main_lock);
uint64_t tensors_add_at_once(const struct tensor_request *request, struct tensor_home home, uint64_t block)
    REQUIRES(main_lock);
/* Only if a tensor at that address has the old one. */
void tensors_replace_block(uint64_t address, uint64_t old, uint64_t block) REQUIRES(main_lock);
/* NULL if no tensor starts at the address. The second takes it out of the table. */
struct tensor *tensors_find(uint64_t address) REQUIRES(main_lock);
struct tensor *tensors_take(uint64_t address) REQUIRES(main_lock);
/* Ends the record of one that is not in the table. */
void tensors_destroy(struct tensor *tensor) REQUIRES(main_lock);
void tensors_record_stream(uint64_t address, const struct device *device, CUstream stream)
    EXCLUDES(main_lock);
/* The same for each stream with unfinished work that is not ordered before its own; of those, only the ones
 * that pass the test, if there is one. */
void tensors_record_busy_streams(uint64_t address,
                                 bool (*test)(const struct stream *stream, const struct stream *home))
    EXCLUDES(main_lock);

/* The block of the tensor that starts at the address; otherwise the address itself. */
uint64_t tensors_block(uint64_t address) EXCLUDES(main_lock);
/* The other way, for many at once and in place. */
void tensors_addresses(uint64_t *blocks, size_t count) EXCLUDES(main_lock);
/* The oldest; follow `hh.next` for the others. */
const struct tensor *tensors_all(void) REQUIRES(main_lock);
