#include <stdlib.h>

#include "tools/commands/commands.h"
#include "tools/commands/flags.h"
#include "tools/doctor/print.h"
#include "tools/doctor/probe.h"
#include "tools/text/text.h"

static const char help[] =
    "usage: cufence doctor [--json] [--timeout SECONDS]\n\n"
    "Tries the driver, every GPU and each source of evidence, and gives a remedy for what does not work.\n"
    "It faults on purpose, up to three times, in child processes on one GPU. That leaves Xid lines in the\n"
    "kernel log, which a cluster's health checks may act on. Under MPS it makes no fault.\n\n"
    "  --json             print one JSON object\n"
    "  --timeout SECONDS  the limit for each trial (default 60)\n\n"
    "The exit status is 1 after a problem. A missing source is only a note while another gives the "
    "address.\n"
    "\nexamples:\n  cufence doctor\n  srun --gpus 1 cufence doctor --json\n";

int doctor_command(int argc, char **argv)
{
    bool json = false;
    const char *timeout = "60", *probe = NULL, *device = "0";
    const struct flag flags[] = {
        {"json", .on = &json},
        {"timeout", .value = &timeout},
        {"probe", .value = &probe}, /* --probe and --device are internal; see runner.c */
        {"device", .value = &device},
        {0}};
    int count, status;
    if (!flags_parse(argc, argv, flags, help, &count, &status))
        return status;
    if (probe)
        return probe_run(probe, (int)strtol(device, NULL, 10));
    char *rest;
    struct checkup checkup = {.seconds = strtod(timeout, &rest)};
    if (count) {
        text_complain("doctor takes no file, but was given %s", argv[1]);
        return STATUS_TROUBLE;
    }
    if (*rest || !(checkup.seconds > 0)) {
        text_complain("--timeout takes a number of seconds above 0, not \"%s\"", timeout);
        return STATUS_TROUBLE;
    }
    checkup_run(&checkup);
    (json ? print_checkup_json : print_checkup_text)(stdout, &checkup);
    status = checkup_count(&checkup, CHECK_PROBLEM) ? STATUS_FOUND : STATUS_CLEAN;
    checkup_release(&checkup);
    return status;
}
