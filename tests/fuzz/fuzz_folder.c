/* seeds: tests/confirm/data */
#include "tools/replay/experiment/fitting.h"
#include "tools/replay/launch/folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct launch launch;
    if (!folder_parse(&arena, "tests/confirm/data", (struct span){data, size}, &launch) &&
        launch.buffers.count) {
        tile_shape_list shapes =
            fitting_find(&arena, &launch, 0, &(struct reach){.most = 384, .step = 4}).shapes;
        launch_buffer_text(&arena, &launch, 0);
        LIST_EACH (shape, &shapes)
            if (shape_extent(shape) != launch.buffers.items->size + 384)
                __builtin_trap();
    }
    arena_release(&arena);
    return 0;
}
