/* One word too many, which stays inside the padding that alignment leaves. Without cufence nothing fails.
 * Finding: out-of-bounds write by fill_words, right after the end of a buffer of 4,000 bytes, from its
 * redzone. With the argument `correct`, it stops at the last word. */
#include "examples/driver/support.h"

int main(int argc, char **argv)
{
    bool correct = support_start(argc, argv);
    const size_t count = 1000;
    CUdeviceptr output;
    CHECK(cuMemAlloc(&output, count * 4));
    LAUNCH(NULL, "fill_words", output, 0, correct ? count : count + 1, 7);
    support_expect_words(output, count, 7);
    CHECK(cuMemFree(output));
}
