/* The last tile of 256 words is not masked. Without cufence nothing fails.
 * Finding: out-of-bounds write in fill_words, right after the end of argument 0, a buffer of 33,280 bytes.
 * With the argument `correct`, the kernel is given the true count. */
#include "examples/driver/support.h"

int main(int argc, char **argv)
{
    bool correct = support_start(argc, argv);
    const size_t count = 8320, tile = 256, tiles = (count + tile - 1) / tile;
    CUdeviceptr output;
    CHECK(cuMemAlloc(&output, count * 4));
    LAUNCH_GRID(NULL, tiles, tile, "fill_words", output, 0, correct ? count : tiles * tile, 7);
    support_expect_words(output, count, 7);
    CHECK(cuMemFree(output));
}
