/* bench_journals CUFENCE FOLDER: times `cufence report`, beside cat, on made-up journals in the page cache.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "tests/journal/sample.h"

enum {
    RUNS = 3
};

struct cost {
    double wall, processor;
};

static struct cost so_far(void)
{
    struct timespec now;
    struct rusage used;
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_CHILDREN, &used);
    return (struct cost){(double)now.tv_sec + (double)now.tv_nsec / 1e9,
                         (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                             (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6};
}

static struct cost least_cost(const char *command)
{
    struct cost least = {1e9, 1e9};
    for (int run = 0; run < RUNS; run++) {
        struct cost before = so_far();
        if (system(command) != 0) {
            fprintf(stderr, "failed: %s\n", command);
            exit(1);
        }
        struct cost after = so_far();
        if (after.wall - before.wall < least.wall)
            least.wall = after.wall - before.wall;
        if (after.processor - before.processor < least.processor)
            least.processor = after.processor - before.processor;
    }
    return least;
}

static void measure(const char *base, int ranks, int faulty, uint32_t records)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%d-%u", base, ranks, records);
    mkdir(folder, 0700);
    setenv("FOLDER", folder, 1);
    sample_save_job(folder, ranks, faulty, records);
    struct cost report = least_cost(
        "\"$COMMAND\" report \"$FOLDER\" | grep -c '^SUMMARY: cufence: out-of-bounds write' >/dev/null");
    struct cost cat = least_cost("cat \"$FOLDER\"/* | wc -c >/dev/null");
    printf("%8d %16u %10.2f %14.2f %8.2f\n", ranks, 2 * records, report.wall, report.processor, cat.wall);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    setenv("COMMAND", argv[1], 1);
    printf("%8s %16s %10s %14s %8s\n", "journals", "records in each", "report s", "its CPU time", "cat s");
    measure(argv[2], 1024, 8, 1000);
    measure(argv[2], 16, 2, 13000);
    measure(argv[2], 16, 2, 130000);
    return 0;
}
