/* A sum takes in one word too many. Without cufence the result depends on what lies there.
 * Finding: out-of-bounds read in sum_words, right after the end of argument 0, a buffer of 4,096 bytes.
 * With the argument `correct`, it stops at the last word. */
#include "examples/driver/support.h"

int main(int argc, char **argv)
{
    bool correct = support_start(argc, argv);
    const size_t count = 1024;
    CUdeviceptr total, input;
    CHECK(cuMemAlloc(&total, 8));
    CHECK(cuMemAlloc(&input, count * 4));
    CHECK(cuMemsetD8(total, 0, 8));
    CHECK(cuMemsetD32(input, 3, count));
    LAUNCH(NULL, "sum_words", input, 0, correct ? count : count + 1, total);
    support_expect(support_read(total, 8), 3 * count, "the sum");
    CHECK(cuMemFree(input));
    CHECK(cuMemFree(total));
}
