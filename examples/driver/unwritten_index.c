/* Only half of a table of indices is written, and a gather uses the other half. That passes while it holds
 * zeros. Finding, by cufence hunt: read of uninitialized memory in gather_word, argument 0, a buffer of 2,048
 * bytes. With the argument `correct`, all of the table is written. */
#include "examples/driver/support.h"

int main(int argc, char **argv)
{
    bool correct = support_start(argc, argv);
    const size_t count = 512;
    CUdeviceptr values, table, result;
    CHECK(cuMemAlloc(&values, 4096));
    CHECK(cuMemAlloc(&table, count * 4));
    CHECK(cuMemAlloc(&result, 4));
    CHECK(cuMemsetD32(values, 9, 1024));
    CHECK(cuMemsetD32(table, 5, correct ? count : count / 2));
    LAUNCH(NULL, "gather_word", table, count - 1, values, result);
    support_expect_words(result, 1, 9);
    CHECK(cuMemFree(values));
    CHECK(cuMemFree(table));
    CHECK(cuMemFree(result));
}
