#include "tools/doctor/overrun.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/doctor/probe.h"
#include "tools/doctor/runner.h"
#include "tools/readers/core/core.h"
#include "tools/readers/journal/journal.h"
#include "tools/readers/mapping.h"
#include "tools/text/scratch.h"

static void read_journal(struct arena *arena, struct span file, uint64_t address,
                         struct overrun_result *overrun)
{
    struct journal journal;
    struct journal_evidence evidence;
    struct journal_launch launch;
    if (journal_parse(arena, file.bytes, file.size, &journal))
        return;
    overrun->core_armed = journal.header.core_armed;
    for (uint64_t id = 1; JOURNAL_GET(&journal, SECTION_EVIDENCE, id, &evidence); id++) {
        if (evidence.kind != EVIDENCE_FAULT)
            continue;
        overrun->failure = NULL;
        overrun->source = evidence.source;
        overrun->address_right =
            evidence.address / FAULT_PAGE == address / FAULT_PAGE && evidence.access == JOURNAL_WRITE;
        overrun->culprit_named = !journal.header.marks_missing && evidence.kept_count == 1 &&
                                 JOURNAL_GET(&journal, SECTION_KEPT, evidence.kept, &launch) &&
                                 launch.block[0] == PROBE_CULPRIT_THREADS;
    }
}

static const char *read_dump(struct arena *arena, struct span file)
{
    struct core core;
    const char *failure = core_parse(arena, file.bytes, file.size, &core);
    if (failure)
        return arena_printf(arena, "the dump cannot be read: %s", failure);
    return core.symbol && strcmp(core.symbol, PROBE_KERNEL) == 0 ? NULL : "the dump does not name the kernel";
}

static void read_file(struct arena *arena, int descriptor, uint64_t address, struct overrun_result *overrun)
{
    struct span file;
    if (mapping_open(descriptor, &file))
        return;
    if (journal_is_journal(file.bytes, file.size))
        read_journal(arena, file, address, overrun);
    else if (core_is_dump(file.bytes, file.size))
        overrun->core_failure = read_dump(arena, file);
    mapping_close(file);
}

static void read_and_remove(struct arena *arena, const char *dir, uint64_t address,
                            struct overrun_result *overrun)
{
    DIR *listing = opendir(dir);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int descriptor = openat(dirfd(listing), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (unlinkat(dirfd(listing), entry->d_name, 0) == 0 && descriptor >= 0)
            read_file(arena, descriptor, address, overrun);
        if (descriptor >= 0)
            close(descriptor);
    }
    if (listing)
        closedir(listing);
    rmdir(dir);
}

static const char *why_no_fault(struct arena *arena, const struct probe_result *result)
{
    const char *failure = runner_failure(arena, result, "ready");
    if (failure)
        return failure;
    failure = runner_failure(arena, result, "survived");
    return failure ? arena_printf(arena, "no journal records a fault: %s", failure)
                   : "a write past the end of a buffer did not fault";
}

static struct overrun_result try_in(struct checkup *checkup, struct probe_request request)
{
    struct arena *arena = &checkup->arena;
    /* The simulated driver plays the kernel module too, in an ioctl that must come after the library's. */
    if (checkup->simulated)
        request.last_preload = "libcuda.so.1";
    struct probe_result result = runner_run(arena, &request);
    struct overrun_result overrun = {.failure = why_no_fault(arena, &result),
                                     .core_failure =
                                         arena_printf(arena, "no dump was written: %s", result.ending)};
    read_and_remove(arena, request.dir,
                    (uint64_t)json_integer_value(json_object_get(result.output, "address")), &overrun);
    json_decref(result.output);
    return overrun;
}

struct overrun_result overrun_try(struct checkup *checkup, const char *evidence, bool core)
{
    struct overrun_result overrun = {0};
    sigset_t interrupts, before;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigprocmask(SIG_BLOCK, &interrupts, &before);
    const char *dir = scratch_make(&checkup->arena);
    if (dir)
        overrun = try_in(checkup, (struct probe_request){"overrun", checkup->guarded_device, checkup->seconds,
                                                         checkup->library, dir, evidence, core,
                                                         .interrupts = &interrupts});
    else
        overrun.failure = overrun.core_failure = arena_printf(
            &checkup->arena, "cannot make a folder in %s: %s", scratch_parent(), strerror(errno));
    sigprocmask(SIG_SETMASK, &before, NULL);
    return overrun;
}
