/* A gather reads one index too many, and follows it. Without cufence that index is whatever lies there.
 * Finding: out-of-bounds read in gather_word, right after the end of argument 0, a buffer of 1,000 bytes.
 * With the argument `correct`, it takes the last index. */
#include "examples/driver/support.h"

int main(int argc, char **argv)
{
    bool correct = support_start(argc, argv);
    const size_t count = 250;
    CUdeviceptr picks, values, result;
    CHECK(cuMemAlloc(&picks, count * 4));
    CHECK(cuMemAlloc(&values, count * 4));
    CHECK(cuMemAlloc(&result, 4));
    CHECK(cuMemsetD32(picks, 5, count));
    CHECK(cuMemsetD32(values, 9, count));
    LAUNCH(NULL, "gather_word", picks, correct ? count - 1 : count, values, result);
    support_expect_words(result, 1, 9);
    CHECK(cuMemFree(picks));
    CHECK(cuMemFree(values));
    CHECK(cuMemFree(result));
}
