/* seeds: tests/images/data */
#include <stdlib.h>

#include "interpose/shared/image/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image;
    struct image_summary summary;
    struct image_parameter parameters[3];
    char name[IMAGE_TARGET_NAME_SIZE];
    if (image_open(data, size, &image) != IMAGE_OK)
        return 0;
    if (image.start != data || image.size > size)
        abort();
    image_summarize(&image, &summary);
    const struct image_target *best = image_best_target(&summary, 90);
    if (best)
        image_target_name(*best, name);
    image_parameters(&image, 90, "_Z5scalePfc6boundsi", NULL, parameters, 3);
    return 0;
}
