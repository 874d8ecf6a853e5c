#include "tools/readers/binaries/census.h"

#include "interpose/shared/image/fatbin.h"
#include "interpose/shared/image/target.h"
#include "tools/readers/binaries/unpack.h"
#include "tools/text/text.h"

bool census_fail(struct census *census, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *cause = arena_vprintf(census->arena, format, args);
    va_end(args);
    census->binary->error =
        census->member ? arena_printf(census->arena, "in its member %s, %s", census->member, cause) : cause;
    return false;
}

bool census_check(struct census *census, enum image_status status, const char *what)
{
    return status == IMAGE_OK ||
           census_fail(census, "%s is %s", what, status == IMAGE_CUT ? "cut short" : "damaged");
}

bool census_add_target(struct census *census, struct binary_module *module, struct image_target target,
                       size_t entries)
{
    struct binary *binary = census->binary;
    size_t place = 0, count = binary->targets.count;
    while (place < count && target_before(binary->targets.items[place].target, target))
        place++;
    if (place == count || !target_equal(binary->targets.items[place].target, target)) {
        if (count == BINARY_MOST_TARGETS)
            return census_fail(census, "it has more than %d targets, which is the limit",
                               BINARY_MOST_TARGETS);
        (void)LIST_ADD(census->arena, &binary->targets);
        struct binary_target *slot = &binary->targets.items[place];
        memmove(slot + 1, slot, (count - place) * sizeof *slot);
        *slot = (struct binary_target){target, 0};
    }
    binary->targets.items[place].entries += entries;
    image_summary_add(&module->summary, target);
    return !module->summary.incomplete ||
           census_fail(census, "a module has more than %d targets, which is the limit", IMAGE_MOST_TARGETS);
}

bool census_add(struct census *census, const struct image *image)
{
    struct binary *binary = census->binary;
    struct image_entry entry;
    struct binary_module module = {.member = census->member};
    for (size_t cursor = 0; image_next(image, &cursor, &entry);) {
        if (entry.target.code == IMAGE_CODE_OTHER)
            continue;
        if (!census_add_target(census, &module, entry.target, 1))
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
        return census_fail(census, "it has more than %s modules, which is the limit",
                           text_number(census->arena, BINARY_MOST_MODULES));
    if (!binary->modules.count)
        binary->toolkit = unpack_toolkit(image);
    *LIST_ADD(census->arena, &binary->modules) = module;
    return true;
}

bool census_take_fatbin(struct census *census, struct span *rest, struct image *image)
{
    while (rest->size && !span_u8(*rest, 0))
        *rest = span_from(*rest, 1);
    if (!rest->size)
        return false;
    bool framed = span_starts_with(*rest, FATBIN_MAGIC);
    if (!census_check(census, framed ? image_open(rest->bytes, rest->size, image) : IMAGE_DAMAGED,
                      "a fatbin"))
        return false;
    *rest = span_from(*rest, image->size);
    return true;
}

bool census_add_fatbins(struct census *census, struct span fatbins)
{
    struct image image = {0};
    while (census_take_fatbin(census, &fatbins, &image) && census_add(census, &image))
        continue;
    return !census->binary->error;
}
