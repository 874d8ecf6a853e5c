/* seeds: tests/images/data */
#include "tools/readers/binaries/conditions.h"
#include "tools/readers/binaries/source_line.h"
#include "tools/readers/binaries/wheel.h"
#include "tools/render/inspect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inspection inspection = {0};
    struct arena *arena = &inspection.arena;
    struct span file = {data, size};
    struct binary binary = {.path = "file"};
    struct source_line line;
    gpus_parse(arena, "sm_80,sm_103", &inspection.gpus);
    if (span_starts_with(file, WHEEL_MAGIC))
        binary.error = wheel_read(arena, file, false, "wheel", &inspection.binaries);
    else
        binary_read(arena, file, false, &binary);
    *LIST_ADD(arena, &inspection.binaries) = binary;
    inspect_text(stdout, &inspection);
    inspect_json(stdout, &inspection);
    source_line_find(arena, data, size, 90, "_Z5scalePfc6boundsi", 0x70, &line);
    source_line_find(arena, data, size, 90, "second", 0x70, &line);
    conditions_of_kernel(arena, data, size, "two");
    arena_release(arena);
    return 0;
}
