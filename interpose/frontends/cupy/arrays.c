#include "interpose/frontends/cupy/arrays.h"

#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/waits.h"

enum {
    ALIGNMENT = 512 /* as in CuPy's pool; its arrays are used as textures */
};

/* Keeps CuPy's private pools apart from PyTorch's. */
static const struct mempool_id CAPTURED = {{UINT64_MAX, UINT64_MAX}};

static struct tensor *make(struct tensor_request *request) EXCLUDES(main_lock)
{
    struct stream *stream;
    request->site = sites_here();
    if (scope_stream(request->device, request->stream, &stream) == STREAM_CAPTURES)
        request->id = CAPTURED;
    return frees_then_make(request);
}

uint64_t cufence_cupy_allocate(int device, CUstream stream, uint64_t size)
{
    struct scope scope;
    scope_enter(&scope);
    bool at_work = lifecycle_start() && scope_is_at_work() && devices_at(device);
    struct tensor *tensor =
        at_work
            ? make(&(struct tensor_request){devices_at(device), stream, .size = size, .alignment = ALIGNMENT})
            : NULL;
    uint64_t address = tensor ? tensor->key : 0;
    if (tensor)
        tensors_add_unlocked(tensor, address);
    scope_leave(&scope);
    return address;
}

void cufence_cupy_free(uint64_t address)
{
    if (scope_is_at_work())
        frees_at(address, sites_here());
}

/* Natively this is a cudaFree, which waits for the device. */
void cufence_cupy_give_back(int device, CUstream stream, bool last)
{
    struct scope scope;
    scope_enter(&scope);
    if (scope_is_at_work() && devices_at(device)) {
        struct tensor_request request = {devices_at(device), stream, .id = CAPTURED};
        if (last)
            frees_release_pool(tensors_private_pool(&request, STREAM_CAPTURES));
        else
            waits_as_for_free(scope_context(request.device));
        heap_trim(job_heap, heap_tensor_pool(job_heap, request.device), TRIM_AT_ONCE);
    }
    scope_leave(&scope);
}
