/* Makes the allocations and frees of a real job, with its last step over and over, and checks what the heap
 * then costs. `recorded FILE MEMORY LAUNCHES` gives the limits in percent: of the most pages that were live,
 * and of the allocations in a step.
 *
 * The files in tests/jobs/data were recorded from the benchmark's workloads, with PyTorch 2.11 on an H100. A
 * positive number allocates so many bytes, -N frees the Nth latest allocation, and 0 starts a step. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/jobs/programs/scenario.h"

enum {
    MOST_ALLOCATIONS = 40000,
    REPEATS = 12,
    PAGE = 2 << 20
};

static struct {
    CUdeviceptr address;
    uint64_t pages;
} buffers[MOST_ALLOCATIONS];
static uint64_t count, pages, most_pages;

/* Returns where the last step starts. */
static long play(FILE *file)
{
    long last_step = ftell(file);
    for (char word[32]; fscanf(file, "%31s", word) == 1;) {
        long long number = strtoll(word, NULL, 10);
        if (number > 0) {
            EXPECT(count < MOST_ALLOCATIONS);
            CHECK(cuMemAllocAsync(&buffers[count].address, number, NULL));
            LAUNCH(NULL, "do_nothing", buffers[count].address);
            pages += buffers[count++].pages = (number + PAGE - 1) / PAGE;
            most_pages = pages > most_pages ? pages : most_pages;
        } else if (number < 0) {
            CHECK(cuMemFreeAsync(buffers[count + number].address, NULL));
            pages -= buffers[count + number].pages;
        } else {
            last_step = ftell(file);
        }
    }
    CHECK(cuCtxSynchronize());
    return last_step;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 4 ? fopen(argv[1], "re") : NULL;
    if (!file) {
        fprintf(stderr, "usage: recorded FILE MEMORY LAUNCHES\n");
        return 2;
    }
    CUmemoryPool pool;
    support_start(argc, argv);
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0)); /* it keeps what is freed, as a framework's does */
    CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    long last_step = play(file);
    uint64_t allocations = 0, launches = 0, mappings = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        allocations = count;
        launches = SIMULATOR(cufence_sim_launches)("cufence_redzones");
        mappings = SIMULATOR(cufence_sim_calls)("cuMemMap");
        EXPECT(fseek(file, last_step, SEEK_SET) == 0);
        play(file);
    }
    fclose(file);
    launches = SIMULATOR(cufence_sim_launches)("cufence_redzones") - launches;
    EXPECT(SIMULATOR(cufence_sim_calls)("cuMemMap") - mappings <= (count - allocations + 99) / 100);
    EXPECT(launches <= (count - allocations) * strtoull(argv[3], NULL, 10) / 100);
    EXPECT(SIMULATOR(cufence_sim_mapped_bytes)() <= most_pages * PAGE * strtoull(argv[2], NULL, 10) / 100);
    return 0;
}
