#include "tools/diagnosis/logs/suspicion.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/tiles.h"
#include "tools/diagnosis/wrapped_index.h"
#include "tools/model/old_build.h"

enum {
    POOL_SEGMENT = 2 << 20,
    LARGEST_SCALAR = 8
};

void suspicion_cite(struct report *report, struct finding *finding, const struct property *property)
{
    LIST_EACH (citation, &finding->citations)
        if (citation->line == property->citation.line && strcmp(citation->text, property->citation.text) == 0)
            return;
    *LIST_ADD(&report->arena, &finding->citations) = property->citation;
}

bool suspicion_wrapped_index(struct report *report, struct log_event *event)
{
    struct finding *finding = &event->finding;
    if (!finding->address.known || !finding->buffer.address.known)
        return false;
    struct wrapped_index wrap =
        wrapped_index_fit((uint64_t)finding->address.value, event->width,
                          (uint64_t)finding->buffer.address.value, (uint64_t)finding->buffer.size.value);
    if (!wrap.element)
        return false;
    *LIST_ADD(&report->arena, &finding->notes) = wrapped_index_sentence(&report->arena, wrap);
    finding->reach = (struct maybe){0};
    return true;
}

/* Some tile covers nearly any overrun, so more must point to it. The kernel's name may; or the block that
 * went too far is that tile's last; or no other tile fits, and the overrun fills most of this one. */
static struct tile_fits tiles_singled_out(const struct log_event *event)
{
    const struct finding *finding = &event->finding;
    struct tile_evidence evidence = {
        .size = (uint64_t)finding->buffer.size.value,
        .reach = finding->reach.known ? (uint64_t)finding->reach.value : 0,
        .element_size = event->width <= 4 ? event->width : 0,
        .named = kernel_name_tile(finding->kernel.name),
    };
    struct tile_fits any = tiles_fit(evidence), only = {.element_size = any.element_size};
    if (any.named || evidence.reach <= event->width)
        return any.named ? any : (struct tile_fits){0};
    evidence.grid = (struct triple){true, finding->kernel.block.x + 1, 0, 0};
    struct tile_fits last = finding->kernel.block.x ? tiles_fit(evidence) : (struct tile_fits){0};
    if (last.count == 1)
        return last;
    for (unsigned i = 0; i < any.count; i++)
        if ((uint64_t)any.tiles[i] * any.element_size < evidence.size)
            only.tiles[only.count++] = any.tiles[i];
    only.count = only.count == 1 &&
                 tiles_overrun(evidence.size, only.element_size, only.tiles[0]) < 2 * evidence.reach;
    return only;
}

void suspicion_tail_tile(struct report *report, struct log_event *event)
{
    struct finding *finding = &event->finding;
    uint64_t size = (uint64_t)finding->buffer.size.value;
    if (finding->kind != KIND_OUT_OF_BOUNDS || !finding->buffer.size.known || size <= LARGEST_SCALAR ||
        (finding->distance.value > 0 && !finding->reach.known))
        return;
    if (size % POOL_SEGMENT == 0) {
        finding_add_line(
            report, &finding->notes,
            "The allocation may be a whole segment of a framework's pool. The log then shows neither the "
            "tensor nor how far past it the kernel went.");
        return;
    }
    struct tile_fits fits = tiles_singled_out(event);
    for (unsigned i = 0; i < fits.count; i++)
        *LIST_ADD(&report->arena, &finding->tiles) = fits.tiles[i];
    if (fits.count)
        *LIST_ADD(&report->arena, &finding->notes) = tiles_sentence(&report->arena, size, fits);
}

static bool may_come_from_a_build(enum finding_kind kind)
{
    return kind == KIND_ILLEGAL_INSTRUCTION || kind == KIND_NO_KERNEL_IMAGE || kind == KIND_ILLEGAL_ADDRESS ||
           kind == KIND_LAUNCH_FAILURE || kind == KIND_LIBRARY_ERROR;
}

bool suspicion_old_build(struct report *report, struct log_event *event, const struct property *properties)
{
    struct finding *finding = &event->finding;
    const struct property *model = &properties[PROPERTY_GPU_MODEL],
                          *capability = &properties[PROPERTY_CAPABILITY];
    const struct property *toolkit =
        &properties[properties[PROPERTY_TOOLKIT].value ? PROPERTY_TOOLKIT : PROPERTY_COMPILER];
    int number = capability->value ? (int)strtol(capability->value, NULL, 10) : 0;
    const char *sentence = old_build_sentence(&report->arena, toolkit->value, model->value, number);
    if (!sentence || !may_come_from_a_build(finding->kind))
        return false;
    *LIST_ADD(&report->arena, &finding->notes) = sentence;
    finding->kernel.toolkit = toolkit->value;
    suspicion_cite(report, finding, model->value ? model : capability);
    suspicion_cite(report, finding, toolkit);
    return true;
}

void suspicion_mixed_toolkits(struct report *report, struct log_event *event,
                              const struct property *properties)
{
    struct finding *finding = &event->finding;
    const struct property *built = &properties[PROPERTY_TOOLKIT], *installed = &properties[PROPERTY_COMPILER];
    if (!built->value || !installed->value || strcmp(built->value, installed->value) == 0 ||
        !may_come_from_a_build(finding->kind))
        return;
    finding_add_line(
        report, &finding->notes,
        "The framework was built with CUDA %s, and CUDA %s is installed: an extension compiled here "
        "mixes two toolkits in one process.",
        built->value, installed->value);
    suspicion_cite(report, finding, built);
    suspicion_cite(report, finding, installed);
}

/* Dr.Jit keeps a context for each device, and a thread's arrays stay on the device that they were made on. */
void suspicion_wrong_device(struct report *report, struct log_event *event, const struct property *properties)
{
    struct finding *finding = &event->finding;
    const struct property *device = &properties[PROPERTY_DEVICE];
    bool refused = log_events_is_bad_argument(event);
    bool drjit = log_events_is_drjits(event);
    if (!refused && (finding->kind != KIND_ILLEGAL_ADDRESS || finding->buffer.size.known))
        return;
    if (device->value) {
        finding_add_line(
            report, &finding->notes,
            "Suspected: the wrong device. The job selects %s; memory or a stream made before that, or "
            "by another thread, belongs to device 0.",
            device->value);
        suspicion_cite(report, finding, device);
    } else if (event->refused && finding->process.gpu.value > 0) {
        finding_add_line(report, &finding->notes,
                         "Suspected: the wrong device. The refusal and the fault are on GPU %" PRId64
                         ", and memory or a stream made without selecting it belongs to GPU 0.",
                         finding->process.gpu.value);
    } else if (drjit) {
        finding_add_line(
            report, &finding->notes,
            "If the job calls set_device, memory of one device may be in use on another's stream; "
            "the log does not show devices.");
    }
    if (device->value && drjit && refused) {
        finding->kind = KIND_WRONG_DEVICE;
        finding->certainty = CERTAINTY_SUSPECTED;
    }
}
