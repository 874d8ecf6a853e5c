#include "interpose/heap/fill.h"

#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "shim/driver.h"

/* Either byte of the pattern is a NaN by itself, so an odd byte at an edge may have either. */
static bool set_halves(uint64_t address, uint64_t size, uint16_t half, CUstream stream)
{
    uint64_t first = address + address % 2, end = address + size, halves = (end - first) / 2;
    return (first == address || !driver.cuMemsetD8Async(address, (uint8_t)half, 1, stream)) &&
           (!halves || !driver.cuMemsetD16Async(first, half, halves, stream)) &&
           (first + 2 * halves == end || !driver.cuMemsetD8Async(end - 1, (uint8_t)half, 1, stream));
}

/* Unlike paint, this writes where the job will, so a buffer that is wanted at once has to wait for it. The
 * job may also free a buffer that it never used without waiting for its stream, hence `freed`. */
void fill_buffer(struct slot *slot, const struct heap_request *request, struct stream *worker)
{
    option_range poison = slot->device_heap->heap->config.poison;
    bool poisons = request->site->fill_key >= poison.first && request->site->fill_key <= poison.last;
    lock_take(&main_lock);
    uint64_t address = slot->buffer.record.address;
    if (poisons)
        sites_note_filled(request->site);
    lock_drop(&main_lock);
    bool queued = set_halves(address, request->size, poisons ? OPTIONS_NAN_HALF : 0, worker->key.handle);
    lock_take(&main_lock);
    struct fence filled = slot->freed = order_advance(worker);
    lock_drop(&main_lock);
    progress_ask(filled, PROGRESS_TO_REUSE);
    if (queued && !request->stream)
        driver.cuStreamSynchronize(worker->key.handle);
}
