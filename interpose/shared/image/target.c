#include "interpose/shared/image/target.h"

#include <stdio.h>

struct image_target target_parse(struct span text, enum image_code code)
{
    unsigned arch = span_take_decimal(&text);
    char suffix = (char)span_u8(text, 0);
    return (struct image_target){arch < 1000 ? arch : 0, suffix == 'a' || suffix == 'f' ? suffix : 0, code};
}

unsigned target_parse_version(struct span text)
{
    unsigned major = span_take_decimal(&text);
    if (span_u8(text, 0) != '.')
        return 0;
    text = span_from(text, 1);
    unsigned minor = span_take_decimal(&text);
    return major < 100 && minor < 10 ? major * 10 + minor : 0;
}

static uint32_t order(struct image_target target)
{
    return (uint32_t)target.code << 24 | (uint32_t)target.arch << 8 | (unsigned char)target.suffix;
}

bool target_before(struct image_target one, struct image_target other)
{
    return order(one) < order(other);
}

bool target_equal(struct image_target one, struct image_target other)
{
    return order(one) == order(other);
}

const char *image_target_name(struct image_target target, char name[IMAGE_TARGET_NAME_SIZE])
{
    const char suffix[] = {target.suffix, 0};
    snprintf(name, IMAGE_TARGET_NAME_SIZE, "%s_%u%s", target.code == IMAGE_CODE_PTX ? "compute" : "sm",
             (unsigned)target.arch, suffix);
    return name;
}

void image_summary_add(struct image_summary *summary, struct image_target target)
{
    size_t place = 0;
    if (target.code == IMAGE_CODE_OTHER)
        return;
    while (place < summary->target_count && target_before(summary->targets[place], target))
        place++;
    if (place < summary->target_count && target_equal(summary->targets[place], target))
        return;
    if (summary->target_count == IMAGE_MOST_TARGETS) {
        summary->incomplete = true;
        return;
    }
    memmove(&summary->targets[place + 1], &summary->targets[place],
            (summary->target_count++ - place) * sizeof target);
    summary->targets[place] = target;
}

/* A family is a major version, but for sm_101, which CUDA 13 renamed to sm_110. */
static unsigned family(unsigned arch)
{
    return arch == 101 ? 11 : arch / 10;
}

enum image_fit image_target_fit(struct image_target target, unsigned capability)
{
    bool bound_to_family = target.code == IMAGE_CODE_SASS || target.suffix == 'f';
    if (target.code == IMAGE_CODE_OTHER || target.arch > capability ||
        (target.suffix == 'a' && target.arch != capability) ||
        (bound_to_family && family(target.arch) != family(capability)))
        return IMAGE_CANNOT_RUN;
    return target.code == IMAGE_CODE_SASS ? IMAGE_NATIVE : IMAGE_FROM_PTX;
}

const struct image_target *image_best_target(const struct image_summary *summary, unsigned capability)
{
    const struct image_target *best = NULL;
    enum image_fit needed = IMAGE_FROM_PTX;
    for (size_t i = 0; i < summary->target_count && i < IMAGE_MOST_TARGETS; i++) {
        enum image_fit fit = image_target_fit(summary->targets[i], capability);
        if (fit >= needed) {
            best = &summary->targets[i];
            needed = fit;
        }
    }
    return best;
}

enum image_fit image_fit(const struct image_summary *summary, unsigned capability)
{
    const struct image_target *best = image_best_target(summary, capability);
    return best ? image_target_fit(*best, capability) : IMAGE_CANNOT_RUN;
}
