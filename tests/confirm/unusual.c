/* Launches that are awkward to replay, one for each word on the command line. */
#include "examples/driver/support.h"
#include "interpose/shared/journal/format.h"

static CUdeviceptr allocate(size_t size)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, size));
    return address;
}

static void overrun_through_struct(void)
{
    struct view view = {1025, allocate(4096), 7};
    CHECK(cuLaunchKernel(support_kernel("fill_view"), 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&view}, NULL));
}

static void overrun_through_table(void)
{
    CUdeviceptr table = allocate(8), words = allocate(4096);
    CHECK(cuMemcpyHtoD(table, &words, sizeof words));
    LAUNCH(NULL, "fill_indirect", table, 0, 1025, 7);
}

/* The job goes on until the journal's ring of frees has forgotten the buffer that was read. */
static void overrun_long_ago(void)
{
    static const size_t capacities[] = {
#define X(enumerator, record, capacity, ring) capacity,
        JOURNAL_SECTIONS(X)
#undef X
    };
    CUdeviceptr to = allocate(4000), from = allocate(8192), passing;
    LAUNCH(NULL, "copy_bytes", to, from, 4004);
    CHECK(cuMemFree(to));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFree(from));
    for (size_t i = 0; i <= capacities[SECTION_FREES]; i++) {
        CHECK(cuMemAllocAsync(&passing, 512, NULL));
        CHECK(cuMemFreeAsync(passing, NULL));
    }
}

int main(int argc, char **argv)
{
    support_start(argc, argv);
    if (support_has_argument(argc, argv, "illegal"))
        LAUNCH(NULL, "sync_lanes", 1);
    if (support_has_argument(argc, argv, "odd"))
        LAUNCH(NULL, "fill_words", allocate(4001), 0, 1000, 7);
    if (support_has_argument(argc, argv, "both"))
        LAUNCH(NULL, "copy_bytes", allocate(4097), allocate(4096), 4100);
    if (support_has_argument(argc, argv, "struct"))
        overrun_through_struct();
    if (support_has_argument(argc, argv, "table"))
        overrun_through_table();
    if (support_has_argument(argc, argv, "churn"))
        overrun_long_ago();
    CHECK(cuCtxSynchronize());
}
