#include "tools/doctor/sources.h"

#include "tools/doctor/machine.h"
#include "tools/doctor/overrun.h"

static const struct source {
    const char *name, *passed, *remedy;
} marks = {"marks", "named the faulting launch among three",
           "After a fault the kernel can only be guessed. Set CUDA_LAUNCH_BLOCKING=1, or update the driver."},
  record = {"fault_record", "gave the faulting page and the access",
            "Sandboxes and WSL may hide it. Another source can stand in; or run outside the sandbox."},
  kernel_log = {"kernel_log", "gave the faulting page and the access",
                "It is needed only without the fault record. It takes CAP_SYSLOG or kernel.dmesg_restrict=0, "
                "and in a container /dev/kmsg and --pid=host."},
  core = {"core_dump", "was written, and names the faulting kernel",
          "It is needed only without the other sources. It takes a recent driver, and no other "
          "CUDA tool."};

static bool add_source(struct checkup *checkup, const struct source *source, const char *failure)
{
    checkup_add(checkup, &checkup->sources,
                failure ? (struct check){source->name, CHECK_NOTE, failure, source->remedy}
                        : (struct check){source->name, CHECK_OK, source->passed, NULL});
    return !failure;
}

static void skip(struct checkup *checkup, const char *name, const char *reason)
{
    checkup_add(checkup, &checkup->sources, (struct check){name, CHECK_SKIPPED, reason, NULL});
}

static void skip_all(struct checkup *checkup, const char *reason)
{
    const struct source *const all[] = {&marks, &record, &kernel_log, &core};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        skip(checkup, all[i]->name, reason);
}

static const char *address_failure(const struct overrun_result *overrun)
{
    if (overrun->failure)
        return overrun->failure;
    if (overrun->source == SOURCE_NONE)
        return "gave no address for the fault";
    return overrun->address_right ? NULL : "gave a wrong address or access for the fault";
}

static bool try_kernel_log(struct checkup *checkup)
{
    const char *trouble = machine_kernel_log_trouble();
    if (trouble)
        return add_source(checkup, &kernel_log,
                          arena_printf(&checkup->arena, "cannot read /dev/kmsg: %s", trouble));
    struct overrun_result overrun = overrun_try(checkup, "kernel-log", false);
    return add_source(checkup, &kernel_log, address_failure(&overrun));
}

static bool try_core(struct checkup *checkup)
{
    struct overrun_result overrun = overrun_try(checkup, "none", true);
    return add_source(checkup, &core,
                      overrun.core_armed ? overrun.core_failure
                      : overrun.failure  ? overrun.failure
                                         : "the driver refused to arm core dumps");
}

static const char *why_not_to_fault(const struct checkup *checkup)
{
    if (!checkup->library)
        return "needs the library";
    if (checkup->guarded_device < 0)
        return "needs a working GPU with guard pages";
    if (machine_has_mps() || json_is_true(json_object_get(checkup->survey, "mps")))
        return "MPS is active, and a fault would end its other clients";
    return NULL;
}

void sources_check(struct checkup *checkup)
{
    const char *reason = why_not_to_fault(checkup);
    if (reason) {
        skip(checkup, "overrun", reason);
        skip_all(checkup, reason);
        return;
    }
    struct overrun_result overrun = overrun_try(checkup, "marks,record", false);
    if (overrun.failure) {
        checkup_add(
            checkup, &checkup->sources,
            (struct check){"overrun", CHECK_PROBLEM, overrun.failure,
                           "Check that TMPDIR can be written and has room, and that LD_PRELOAD holds no "
                           "other CUDA interposer."});
        skip_all(checkup, "needs a recorded fault");
        return;
    }
    checkup_add(checkup, &checkup->sources,
                (struct check){"overrun", CHECK_OK,
                               arena_printf(&checkup->arena, "a write past a buffer on GPU %d was caught",
                                            checkup->guarded_device),
                               NULL});
    add_source(checkup, &marks, overrun.culprit_named ? NULL : "did not name the faulting launch");
    bool located = add_source(checkup, &record, address_failure(&overrun));
    located |= try_kernel_log(checkup);
    located |= try_core(checkup);
    if (!located)
        checkup_add(
            checkup, &checkup->sources,
            (struct check){"address", CHECK_PROBLEM, "no source gives the address of a fault",
                           "Enable one of the three above. Until then a report only suspects a buffer, "
                           "and cufence confirm finds it."});
}
