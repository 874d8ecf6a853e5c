/* The heap, as every other folder sees it. A caller states what it wants, and the heap guesses nothing about
 * who is calling. types.h has the structures and their words. */
#pragma once

#include "interpose/base/time.h"
#include "interpose/shared/journal/format.h"
#include "interpose/shared/options/options.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "kernels/redzones.h"

struct heap;

/* The one that serves the job. Until heap_init it holds nothing. */
extern struct heap *const job_heap;

struct heap_config {
    option_share budget;
    option_choice guard; /* GUARD_AFTER, GUARD_BEFORE or GUARD_NONE */
    bool flips;          /* with GUARD_AFTER: in a loop, some buffers get their guard before */
    bool paints_all;     /* each buffer gets fresh paint where it lacks some, whatever that costs */
    bool fills;          /* each new buffer: with NaNs or zeros, */
    option_range poison; /* as its site's `fill_key` is in this range or not */
    void (*on_unmap_pending)(void); /* must not block; somebody should then call heap_unmap_quarantined */
};

/* For a heap that is all zero, after devices_start. */
void heap_init(struct heap *heap, struct heap_config config);
/* Whether buffers on this device can have guard pages. The first call must be inside a context scope. */
bool heap_can_guard(struct heap *heap, const struct device *device) EXCLUDES(main_lock);
/* What that has answered; false before the first call. */
bool heap_has_guards(const struct heap *heap, const struct device *device);

/* Pools */

enum pool_kind {
    POOL_PLAIN,          /* a context's cuMemAlloc memory, which ends with it */
    POOL_STREAM_ORDERED, /* one of the driver's pools */
    POOL_TENSORS /* a device's memory that natively a framework would cut from its cuMemAlloc blocks */
};

/* Memory with one owner and one set of devices that may reach it. A slot serves only its own pool. Records
 * are never freed. */
struct pool {
    enum pool_kind kind;
    const struct device *device;
    struct context *context; /* set for a plain pool */
    const void *handle;      /* set for a stream-ordered one */
    struct pool *next;
    _Atomic bool released;
    _Atomic uint64_t release_threshold; /* as the job has set it for a stream-ordered one */

    uint64_t access GUARDED_BY(main_lock); /* devices other than its own */
    uint64_t used GUARDED_BY(main_lock);   /* the sizes of its live buffers */
    uint64_t most_used GUARDED_BY(main_lock);
    uint64_t live GUARDED_BY(main_lock);  /* the capacity of their slots */
    uint64_t freed GUARDED_BY(main_lock); /* the sizes of the buffers that its idle slots last held */
    uint64_t mapped GUARDED_BY(main_lock);
    uint64_t most_mapped GUARDED_BY(main_lock);
};

/* These two make the pool if need be, and give NULL for want of memory. */
struct pool *heap_context_pool(struct heap *heap, struct context *context) EXCLUDES(main_lock);
struct pool *heap_add_pool(struct heap *heap, const void *handle, const struct device *device)
    EXCLUDES(main_lock);
struct pool *heap_find_pool(struct heap *heap, const void *handle);
struct pool *heap_tensor_pool(struct heap *heap, const struct device *device);
/* Its live buffers stay, and the rest of its memory is soon given back. */
void heap_release_pool(struct pool *pool);
/* Opens the pool's memory, present and future, to just these other devices. */
void heap_set_access(struct heap *heap, struct pool *pool, uint64_t access) EXCLUDES(main_lock);

/* Allocating and freeing */

struct heap_request {
    uint64_t size;
    uint32_t alignment; /* a power of two, up to DEVICE_PAGE */
    struct pool *pool;
    struct site *site;
    struct context *context; /* on the pool's device */
    struct stream *stream;   /* the memory is ready in this stream's order; with NULL, at once */
    uint64_t capture; /* the driver's id of the capture that it is made in, or 0; there is then no stream */
    bool is_private;  /* heap_allocate_private sets it */
    bool flipped;     /* heap_allocate sets it */
    bool keeps_alignment; /* or else a large workspace may get more, for speed */
    bool notes_slack;     /* the summary should say if the alignment leaves a gap before the guard page */
};

/* It gives back idle memory before it fails. After any failure the driver may still be able to serve the job.
 */
CUresult heap_allocate(struct heap *heap, const struct heap_request *request, CUdeviceptr *address)
    EXCLUDES(main_lock);
/* The address, if the buffer can be had without the driver, as most can; else 0. */
uint64_t heap_allocate_at_once(struct heap *heap, const struct heap_request *request) REQUIRES(main_lock);
/* Makes a buffer just where a freed one of the same size was. False if that slot has been put to other use.
 */
bool heap_revive(struct heap *heap, const struct heap_request *request, uint64_t address) EXCLUDES(main_lock);
/* Frees in the stream's order. With no stream it does as cuMemFree, which waits for the device if the buffer
 * is from a plain pool. Gives CUDA_ERROR_NOT_FOUND unless a live buffer starts at the address, and any sticky
 * error that the wait meets. */
CUresult heap_free(struct heap *heap, uint64_t address, struct stream *stream, uint32_t site)
    EXCLUDES(main_lock);
/* Does that if it needs nothing of the driver, as most frees in a stream do. */
bool heap_free_at_once(struct heap *heap, uint64_t address, struct stream *stream, uint32_t site)
    REQUIRES(main_lock);
/* The context has finished all work from before this steady time, so its deferred frees can go on. */
void heap_resume_frees(struct heap *heap, struct context *context, uint64_t finished_until)
    EXCLUDES(main_lock);
/* The job is about to destroy the stream, so the slots that it has freed are handed on to others. */
void heap_end_stream(struct heap *heap, struct stream *stream) EXCLUDES(main_lock);
/* Ends the memory that goes with the context. */
void heap_forget_context(struct heap *heap, struct context *context) EXCLUDES(main_lock);

/* Private pools
 *
 * A private pool keeps every slot that it has had, because a graph goes on using the addresses of buffers
 * that were freed while it was captured. A freed buffer's slot is vacant, and serves the pool's later buffers
 * of any size that fits. The caller sees to it that their work is ordered, as it is within one stream. */

struct private_key {
    const struct pool *pool; /* where its slots come from */
    uint64_t id[2];
    CUstream stream;
};

CUresult heap_allocate_private(struct heap *heap, const struct heap_request *request, struct private_key key,
                               CUdeviceptr *address) EXCLUDES(main_lock);
/* Makes a buffer where an earlier one was. False unless that is in a vacant slot. */
bool heap_revive_private(struct heap *heap, const struct heap_request *request, uint64_t address)
    EXCLUDES(main_lock);
void heap_free_private(struct heap *heap, uint64_t address, uint32_t site) EXCLUDES(main_lock);
/* Frees the vacant slots, whose work must have finished. The context is on their device. */
void heap_release_private(struct heap *heap, struct private_key key, struct context *context, uint32_t site)
    EXCLUDES(main_lock);

/* Using */

enum {
    HEAP_MOST_POINTERS = 512
};

/* The words among one launch's parameters that point into the heap. */
struct pointer_arguments {
    size_t count;
    bool stale;         /* a certain one points into a freed buffer that is not yet quarantined */
    bool unmap_pending; /* or into one that is, but is still mapped */
    uint64_t addresses[HEAP_MOST_POINTERS];
    bool certain[HEAP_MOST_POINTERS]; /* an argument, not just a word inside a large struct */
};

/* `count` is 0 if the layout of the parameters is not known. */
void heap_read_pointers(struct heap *heap, struct pointer_arguments *pointers, const void *bytes, size_t size,
                        const struct journal_parameter *layout, size_t count) REQUIRES(main_lock);
/* The work up to the fence uses these buffers. */
void heap_use(struct heap *heap, const struct pointer_arguments *pointers, struct fence fence)
    REQUIRES(main_lock);
/* A node of a graph refers to the address. Returns the buffer's id, or 0 if it is not live. */
uint64_t heap_add_graph_reference(struct heap *heap, uint64_t address) REQUIRES(main_lock);
void heap_drop_graph_reference(struct heap *heap, uint64_t address, uint64_t id) REQUIRES(main_lock);
void heap_before_graph_launch(struct heap *heap, const struct device *device) EXCLUDES(main_lock);

/* Quarantine */

/* How long a launch that points into a quarantined slot may be held back, so that it finds the slot unmapped.
 */
#define HEAP_UNMAP_WAIT (20 * MILLISECOND)

/* Before a launch on `stream`, which may be NULL: quarantines the freed buffers that it is given. */
void heap_quarantine_stale(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream)
    EXCLUDES(main_lock);
/* Unmaps every quarantined slot whose free has completed, after waiting up to this many nanoseconds for the
 * newest. Returns whether any is still to be unmapped. */
bool heap_unmap_quarantined(struct heap *heap, uint64_t wait) EXCLUDES(main_lock);

/* Looking up */

struct heap_buffer {
    struct journal_buffer record; /* it is live if `died` is 0 */
    uint64_t padding;
    bool excused; /* a suppression allows its use after the free */
    bool sync_memops;
    const struct pool *pool;

    /* In a private pool the job may still use freed buffers. So there `record` is the slot's extent: one live
     * buffer that covers all that the slot has held. The last of those is `newest`. */
    bool is_private;
    struct journal_buffer newest;
};

/* Of the two, the one that an address in the slot most likely means. */
static inline const struct journal_buffer *heap_buffer_meant(const struct heap_buffer *buffer,
                                                             uint64_t address)
{
    return journal_buffer_reaches(&buffer->newest, address) ? &buffer->newest : &buffer->record;
}

/* The newest buffer of the slot that holds the address, or whose guard page does. */
bool heap_find(struct heap *heap, uint64_t address, struct heap_buffer *buffer) REQUIRES(main_lock);
bool heap_has_reserved(const struct heap *heap, uint64_t address);
/* Whether the address is inside a live buffer that the heap has mapped on this device. */
bool heap_is_live_on(struct heap *heap, uint64_t address, const struct device *device) REQUIRES(main_lock);
/* Mapped memory cannot have CU_POINTER_ATTRIBUTE_SYNC_MEMOPS for one buffer, so the heap remembers it. */
void heap_set_sync_memops(struct heap *heap, uint64_t address, bool on) REQUIRES(main_lock);
void heap_each_live(struct heap *heap, void (*visit)(const struct journal_buffer *record, void *data),
                    void *data) REQUIRES(main_lock);
/* Where the slab or arena that holds the address starts; 0 if none does. */
uint64_t heap_slab_at(struct heap *heap, uint64_t address) REQUIRES(main_lock);

/* A live buffer, of any pool but a stream-ordered one, that another process can map. It starts at `offset` in
 * a piece of memory, and may go on through further pieces of the same length. */
struct heap_export {
    uint64_t address, id;
    uint64_t piece_length, offset, size;
};
bool heap_find_exportable(struct heap *heap, uint64_t address, struct heap_export *export)
    EXCLUDES(main_lock);
/* A new descriptor for the piece that holds this address of the buffer; -1 if the buffer has been freed
 * since. */
int heap_export_descriptor(struct heap *heap, uint64_t address, uint64_t id) EXCLUDES(main_lock);

/* Scanning redzones. The context's scanner keeps the damage. */

/* In stream order: the buffers that launch `number` has just been given. */
void heap_scan_pointers(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream,
                        uint64_t number) EXCLUDES(main_lock);
/* Adds a node to the stream's capture that paints or scans the redzones of a launch's buffers from private
 * pools. A shared slot can have no lasting paint beside each of its buffers. Any damage comes with `tag`. */
void heap_capture_redzones(struct heap *heap, const struct pointer_arguments *pointers, struct stream *stream,
                           enum redzone_action action, uint64_t tag) EXCLUDES(main_lock);
/* After a synchronisation: what most needs it, as far as the time allows. */
void heap_sweep(struct heap *heap, struct context *context) EXCLUDES(main_lock);
void heap_sweep_all(struct heap *heap, struct context *context) EXCLUDES(main_lock);
/* From now on, each freed slot is scanned before its next buffer. */
void heap_note_damage(struct heap *heap) REQUIRES(main_lock);
/* Every painted cell of the slab that holds the address, if a slab does. */
void heap_sweep_slab(struct heap *heap, struct context *context, uint64_t address) EXCLUDES(main_lock);

/* Giving memory back */

/* What has long been idle, or is more than the job has needed. Never blocks. */
void heap_trim_idle(struct heap *heap) EXCLUDES(main_lock);
/* Giving back cuMemAlloc memory waits for the device, so that is done where the job has just waited itself.
 */
void heap_trim_waited(struct heap *heap, const struct device *device) EXCLUDES(main_lock);
/* Where the driver would give freed memory back to the device: after a cuMemFree, and for a stream-ordered
 * pool after a wait, down to its release threshold. A little stays, so that loops are fast. */
void heap_release_freed(struct heap *heap, struct context *context, enum pool_kind kind) EXCLUDES(main_lock);
/* We have turned a framework's tensor pool off, and so the heap must do as that pool would: keep what is
 * freed, and serve calls in a capture. */
void heap_stand_in(struct heap *heap);
bool heap_stands_in(const struct heap *heap);

/* How long a trim waits for frees that are still in their streams. Those may be waiting for the host. */
enum trim_wait {
    TRIM_AT_ONCE,
    TRIM_SOON,      /* a few seconds, for a call that natively does not wait */
    TRIM_EVENTUALLY /* for a call that natively would get their memory */
};
/* All cached memory of the pool, or with NULL of every pool. If it may wait, it also ends the quarantine of
 * poisoned slots. Returns whether there was any. */
bool heap_trim(struct heap *heap, const struct pool *pool, enum trim_wait wait) EXCLUDES(main_lock);
/* False if the context's device would lack this much even after a trim. The context may be NULL. */
bool heap_could_make_room(struct heap *heap, struct context *context, uint64_t bytes) EXCLUDES(main_lock);
/* What cuMemGetInfo should say, which counts idle memory as free. The device must be the current one. If
 * the driver fails it is all of the memory, so that the job meets the error and not a shortage. */
uint64_t heap_free_memory(struct heap *heap, const struct device *device) EXCLUDES(main_lock);
