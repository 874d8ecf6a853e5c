/* seeds: tests/logs/samples */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/printing.h"
#include "tools/diagnosis/logs/causes.h"
#include "tools/diagnosis/order.h"
#include "tools/readers/logs/logs.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_findings(const struct report *report)
{
    LIST_EACH (finding, &report->findings)
        if ((*finding)->certainty == CERTAINTY_CONFIRMED || !(*finding)->citations.count ||
            !(*finding)->next.count)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct report report = {0};
    int descriptor = memfd_create("log", 0);
    struct decompress input;
    if (descriptor < 0 || pwrite(descriptor, bytes, size, 0) != (ssize_t)size ||
        !decompress_open(&input, descriptor))
        abort();
    struct logs *logs = logs_begin(&report);
    logs_read(logs, &input, "fuzz.log");
    decompress_close(&input);
    causes_conclude(logs_events(logs));
    logs_release(logs);
    close(descriptor);
    order_findings(&report);
    check_findings(&report);
    check_printing(&report);
    arena_release(&report.arena);
    return 0;
}
