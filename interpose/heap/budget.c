#include "interpose/heap/budget.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/flips.h"
#include "interpose/journal/journal.h"

enum {
    AUTOMATIC_BUDGET = 512 << 20,
    AUTOMATIC_PART = 20, /* of a small device's memory, at most */
    /* A bug follows a buffer's shape, and is the same in each layer that has that shape. */
    GUARDS_PER_SHAPE = 2,
    REPAINTS_PER_SITE = 32, /* are made whatever they cost */
    REPAINTS_IN_A_BURST = 256
};
/* A launch takes about 1% of this. */
#define TIME_PER_REPAINT (500 * MICROSECOND)

void budget_init(struct device_heap *device_heap, option_share share)
{
    uint64_t memory = device_heap->device->memory,
             budget = share.automatic ? at_most(AUTOMATIC_BUDGET, memory / AUTOMATIC_PART)
                                      : share.bytes + (uint64_t)((double)memory * share.percent / 100);
    device_heap->budget = budget;
    device_heap->budget_for_any = share.automatic ? budget / 4 : budget_common(device_heap);
    device_heap->budget_unshared = share.automatic ? budget / 8 : budget / 64;
}

RARE static void note_refusal(struct device_heap *device_heap) REQUIRES(main_lock)
{
    device_heap->refused_guard = true;
    journal_note(
        device_heap->heap->config.budget.automatic
            ? "Past the first few of each size and line, small buffers had redzones only; --budget 5% guards "
              "more."
            : "Once the budget was spent, small buffers had redzones only; a larger --budget guards more.");
}

bool budget_allows_guard(struct device_heap *device_heap, struct geometry geometry, const struct site *site,
                         uint8_t **shape_guards)
{
    struct geometry packed = geometry_with_guard(geometry, false),
                    guarded = geometry_with_guard(geometry, true);
    uint64_t rounding = geometry_rounding(&guarded), wanted = device_heap->bytes.live_rounding + rounding;
    *shape_guards = NULL;
    if (wanted <= device_heap->budget_for_any || !geometry_is_cell(&packed) ||
        guarded.size + rounding <= geometry_capacity(&packed))
        return true;
    uint8_t *count = &device_heap->heap->shape_guards[hash_mix(site->id, geometry.size) % SHAPE_COUNTS];
    bool allowed = site->guarded
                       ? *count < GUARDS_PER_SHAPE &&
                             wanted <= (*count ? device_heap->budget / 2 : budget_common(device_heap))
                       : wanted <= device_heap->budget;
    if (allowed)
        *shape_guards = count;
    else if (!device_heap->refused_guard)
        note_refusal(device_heap);
    return allowed;
}

RARE static void note_unpainted(struct heap *heap) REQUIRES(main_lock)
{
    heap->refused_repaint = true;
    journal_note("Some lines allocated new sizes so fast that not all of those buffers had redzones "
                 "beside their guard page; --mode strict paints all.");
}

static bool repaint_is_rationed(const struct heap *heap, const struct slot *slot,
                                const struct heap_request *request) REQUIRES(main_lock)
{
    return slot->geometry.guarded && flips_guard_of(slot) == GUARD_AFTER && !heap->config.paints_all &&
           !request->is_private;
}

bool budget_refuses_repaint(struct heap *heap, const struct slot *slot, const struct heap_request *request)
{
    bool refuses = repaint_is_rationed(heap, slot, request) &&
                   request->site->repainted >= REPAINTS_PER_SITE &&
                   heap->repaints_paid_until > time_steady_coarse();
    if (refuses && !heap->refused_repaint)
        note_unpainted(heap);
    return refuses;
}

bool budget_pays_for_repaint(struct heap *heap, const struct slot *slot, const struct heap_request *request)
{
    if (budget_refuses_repaint(heap, slot, request))
        return false;
    if (repaint_is_rationed(heap, slot, request) && ++request->site->repainted > REPAINTS_PER_SITE)
        heap->repaints_paid_until =
            at_least(heap->repaints_paid_until,
                     less(time_steady_coarse(), REPAINTS_IN_A_BURST * TIME_PER_REPAINT)) +
            TIME_PER_REPAINT;
    return true;
}
