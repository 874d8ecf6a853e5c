#include "tools/readers/binaries/collector.h"

#include "interpose/shared/image/fatbin.h"
#include "interpose/shared/image/target.h"
#include "tools/readers/binaries/unpack.h"
#include "tools/text/text.h"

bool collector_fail(struct collector *collector, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *cause = arena_vprintf(collector->arena, format, args);
    va_end(args);
    collector->binary->error =
        collector->member ? arena_printf(collector->arena, "in its member %s, %s", collector->member, cause)
                          : cause;
    return false;
}

bool collector_check(struct collector *collector, enum image_status status, const char *what)
{
    return status == IMAGE_OK ||
           collector_fail(collector, "%s is %s", what, status == IMAGE_CUT ? "cut short" : "damaged");
}

bool collector_add_target(struct collector *collector, struct binary_module *module,
                          struct image_target target, size_t entries)
{
    struct binary *binary = collector->binary;
    size_t place = 0, count = binary->targets.count;
    while (place < count && target_before(binary->targets.items[place].target, target))
        place++;
    if (place == count || !target_equal(binary->targets.items[place].target, target)) {
        if (count == BINARY_MOST_TARGETS)
            return collector_fail(collector, "it has more than %d targets, which is the limit",
                                  BINARY_MOST_TARGETS);
        (void)LIST_ADD(collector->arena, &binary->targets);
        struct binary_target *slot = &binary->targets.items[place];
        memmove(slot + 1, slot, (count - place) * sizeof *slot);
        *slot = (struct binary_target){target, 0};
    }
    binary->targets.items[place].entries += entries;
    image_summary_add(&module->summary, target);
    return !module->summary.incomplete ||
           collector_fail(collector, "a module has more than %d targets, which is the limit",
                          IMAGE_MOST_TARGETS);
}

bool collector_add(struct collector *collector, const struct image *image)
{
    struct binary *binary = collector->binary;
    struct image_entry entry;
    struct binary_module module = {.member = collector->member};
    for (size_t cursor = 0; image_next(image, &cursor, &entry);) {
        if (entry.target.code == IMAGE_CODE_OTHER)
            continue;
        if (!collector_add_target(collector, &module, entry.target, 1))
            return false;
        binary->compressed += entry.packing != IMAGE_PLAIN;
    }
    /* nvcc adds a module with neither functions nor PTX to all that it links. It must not sway the verdict.
     */
    if (!unpack_has_code(image))
        return true;
    if (!module.summary.target_count) {
        binary->unlinked++;
        return true;
    }
    if (binary->modules.count == BINARY_MOST_MODULES)
        return collector_fail(collector, "it has more than %s modules, which is the limit",
                              text_number(collector->arena, BINARY_MOST_MODULES));
    if (!binary->modules.count)
        binary->toolkit = unpack_toolkit(image);
    *LIST_ADD(collector->arena, &binary->modules) = module;
    return true;
}

bool collector_take_fatbin(struct collector *collector, struct span *rest, struct image *image)
{
    while (rest->size && !span_u8(*rest, 0))
        *rest = span_from(*rest, 1);
    if (!rest->size)
        return false;
    bool framed = span_starts_with(*rest, FATBIN_MAGIC);
    if (!collector_check(collector, framed ? image_open(rest->bytes, rest->size, image) : IMAGE_DAMAGED,
                         "a fatbin"))
        return false;
    *rest = span_from(*rest, image->size);
    mapping_pass(&collector->sweep, image->size);
    return true;
}

bool collector_add_fatbins(struct collector *collector, struct span fatbins)
{
    struct image image = {0};
    while (collector_take_fatbin(collector, &fatbins, &image) && collector_add(collector, &image))
        continue;
    return !collector->binary->error;
}
