/* A copy or memset around its call. */
#pragma once

#include "interpose/frontends/driver/submission.h"
#include "interpose/graphs/staging.h"

struct transfer {
    struct submission submission;
    struct journal_copy ranges;
    bool tracked, refused, from_pinned;
    /* Set where the ends are on two devices, and one is in the heap: mapped memory needs the peer form of the
     * copy.
     */
    CUcontext to_context, from_context;
};

/* False if it leaves one of our buffers: the driver would refuse that for its own, so we do. */
bool transfer_begin(struct transfer *transfer, struct journal_copy ranges, CUstream stream)
    EXCLUDES(main_lock);
CUresult transfer_end(struct transfer *transfer, CUresult result) EXCLUDES(main_lock);

/* Whether a graph's copy on this device has an end that is out of its reach only because the memory is the
 * heap's. A `peer_call` may also reach into pools. */
bool transfer_needs_stage(struct journal_copy ranges, const struct device *device, bool peer_call,
                          struct crossing *crossing) EXCLUDES(main_lock);

/* Both, around `call`, which is made only if the ranges are in order. */
#define TRANSFER_CHECKED(transfer, ranges, stream, call) \
    transfer_end(transfer, transfer_begin(transfer, ranges, stream) ? (call) : CUDA_ERROR_INVALID_VALUE)

/* A batch is recorded by its first copy. Before its call, every other one goes through transfer_check, and
 * afterwards through transfer_used and transfer_explain. */
bool transfer_check(struct transfer *transfer, struct journal_copy ranges) EXCLUDES(main_lock);
void transfer_explain(struct transfer *transfer, struct journal_copy ranges, CUresult result)
    EXCLUDES(main_lock);
void transfer_used(const struct transfer *transfer, struct journal_copy ranges) EXCLUDES(main_lock);
