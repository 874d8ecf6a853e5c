/* The kernel module's Xid lines. The numbers are those of NVIDIA's Xid catalogue, and of nverror.h in driver
 * 595. One fault prints several lines, of which only the last names the process. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/exceptions.h"
#include "tools/readers/logs/formats/formats.h"

enum {
    GRAPHICS_EXCEPTION = 13,
    MMU_FAULT = 31,
    CHANNEL_RESET = 43,
    FALLEN_OFF_THE_BUS = 79,
    AWAITING_PROCESS = 1
};

static const struct xid {
    int number;
    enum finding_kind kind;
    enum reporter reporter;
    enum severity severity;
    const char *meaning;
} xids[] = {
#define JOB(number, kind, reporter, meaning)            \
    {                                                   \
        number, kind, reporter, SEVERITY_ERROR, meaning \
    }
#define HARDWARE(number, severity, meaning)                           \
    {                                                                 \
        number, KIND_HARDWARE, REPORTER_KERNEL_LOG, severity, meaning \
    }
    JOB(8, KIND_HANG, REPORTER_KERNEL_LOG, "the GPU stopped making progress"),
    JOB(13, KIND_LAUNCH_FAILURE, REPORTER_STATUS, "a kernel raised an exception"),
    JOB(31, KIND_ILLEGAL_ADDRESS, REPORTER_KERNEL_LOG, "the GPU touched an address that is not mapped"),
    JOB(43, KIND_LAUNCH_FAILURE, REPORTER_STATUS,
        "the job's work was stopped after a fault, such as an assertion or a trap"),
    JOB(69, KIND_LAUNCH_FAILURE, REPORTER_STATUS, "the GPU refused a command"),
    JOB(109, KIND_HANG, REPORTER_KERNEL_LOG, "a kernel did not yield the GPU in time"),
    {45, KIND_LAUNCH_FAILURE, REPORTER_STATUS, SEVERITY_WARNING,
     "work was removed, after another error or a kill"},
    {154, KIND_HARDWARE, REPORTER_STATUS, SEVERITY_WARNING, "the driver asks for a recovery action"},
    {171, KIND_HARDWARE, REPORTER_STATUS, SEVERITY_ERROR,
     "an uncorrectable error in DRAM"}, /* both follow 48 */
    {172, KIND_HARDWARE, REPORTER_STATUS, SEVERITY_ERROR, "an uncorrectable error in SRAM"},
    HARDWARE(32, SEVERITY_ERROR, "commands were corrupted on their way over PCIe"),
    HARDWARE(48, SEVERITY_ERROR, "a double-bit ECC error"),
    HARDWARE(61, SEVERITY_WARNING, "a microcontroller hit a breakpoint"),
    HARDWARE(62, SEVERITY_ERROR, "a microcontroller halted"),
    HARDWARE(63, SEVERITY_WARNING, "failing memory was marked for retirement"),
    HARDWARE(64, SEVERITY_ERROR, "failing memory could not be retired"),
    HARDWARE(74, SEVERITY_ERROR, "an NVLink error"),
    HARDWARE(79, SEVERITY_ERROR, "the GPU has fallen off the bus"),
    HARDWARE(80, SEVERITY_ERROR, "commands failed their checksum"),
    HARDWARE(92, SEVERITY_WARNING, "many single-bit ECC errors"),
    HARDWARE(93, SEVERITY_WARNING, "the InfoROM is past its wear limit"),
    HARDWARE(94, SEVERITY_ERROR, "a contained memory error"),
    HARDWARE(95, SEVERITY_ERROR, "an uncontained memory error"),
    HARDWARE(110, SEVERITY_ERROR, "a security fault"),
    HARDWARE(119, SEVERITY_ERROR, "the GPU's firmware did not answer"),
    HARDWARE(120, SEVERITY_ERROR, "an error in the GPU's firmware"),
    HARDWARE(121, SEVERITY_WARNING, "a corrected error on the link to the CPU"),
    HARDWARE(136, SEVERITY_ERROR, "an NVLink could not be trained"),
    HARDWARE(140, SEVERITY_ERROR, "an unrecovered ECC error"),
    HARDWARE(143, SEVERITY_ERROR, "the GPU failed to start"),
    HARDWARE(155, SEVERITY_ERROR, "an NVLink error"),
    HARDWARE(156, SEVERITY_WARNING, "a failing unit was marked for retirement"),
    HARDWARE(157, SEVERITY_WARNING, "a failing unit could not be retired"),
    HARDWARE(158, SEVERITY_ERROR, "a fatal timeout in the GPU"),
    HARDWARE(160, SEVERITY_WARNING, "a failing channel was marked for retirement"),
    HARDWARE(161, SEVERITY_WARNING, "a failing channel could not be retired"),
    HARDWARE(167, SEVERITY_ERROR, "a fatal timeout on PCIe"),
    HARDWARE(169, SEVERITY_ERROR, "a microcontroller halted"),
    HARDWARE(173, SEVERITY_ERROR, "the link to the CPU failed"),
#undef JOB
#undef HARDWARE
};

/* The errors of fifth-generation NVLink say in their line whether they are fatal. */
static struct xid look_up(uint64_t number, const char *line)
{
    for (size_t i = 0; i < sizeof xids / sizeof *xids; i++)
        if ((uint64_t)xids[i].number == number)
            return xids[i];
    if (number >= 144 && number <= 150)
        return (struct xid){(int)number, KIND_HARDWARE, REPORTER_KERNEL_LOG,
                            strstr(line, " Nonfatal ") ? SEVERITY_WARNING : SEVERITY_ERROR,
                            "an NVLink error"};
    return (struct xid){(int)(number & 0xffff), KIND_LAUNCH_FAILURE, REPORTER_STATUS, SEVERITY_ERROR,
                        "cufence does not know this one; see NVIDIA's Xid catalogue"};
}

/* With GPU core dumps enabled the fault is marked UNRECOGNIZED, and its address means nothing. */
static void read_fault(struct scan *scan, struct finding *finding)
{
    struct match found;
    if (strstr(scan->text, "UNRECOGNIZED") || !match(scan->text, "faulted @ %x", &found))
        return;
    finding->address = KNOWN(found.numbers[0]);
    finding->access = strstr(found.end, "_ATOMIC")  ? ACCESS_ATOMIC
                      : strstr(found.end, "_WRITE") ? ACCESS_WRITE
                      : strstr(found.end, "_READ")  ? ACCESS_READ
                                                    : ACCESS_UNKNOWN;
}

static struct log_event *open_xid(struct scan *scan, struct xid xid, struct slice bus)
{
    struct match found;
    enum finding_kind named = xid.number == GRAPHICS_EXCEPTION ? exceptions_kind(scan->text) : KIND_COUNT;
    struct log_event *event = named == KIND_COUNT ? scan_open(scan, xid.reporter, xid.kind)
                                                  : scan_open(scan, REPORTER_KERNEL_LOG, named);
    struct finding *finding = &event->finding;
    event->framework = "kernel log";
    event->sticky = xid.severity == SEVERITY_ERROR;
    event->space = named == KIND_OUT_OF_BOUNDS ? "shared or local" : NULL;
    finding->severity = xid.severity;
    finding->process = (struct process_facts){0};
    if (named != KIND_COUNT && match(scan->text, "SM %d): %s$", &found))
        scan_add_text(scan, &finding->facts, "Xid %d on GPU %.*s: %s: %.*s%s", xid.number, (int)bus.length,
                      bus.start, xid.meaning, (int)found.texts[0].length, found.texts[0].start,
                      event->space ? ", in shared or local memory" : "");
    else
        scan_add_text(scan, &finding->facts, "Xid %d on GPU %.*s: %s", xid.number, (int)bus.length, bus.start,
                      xid.meaning);
    event->statement = finding->facts.items[0];
    *LIST_ADD(&scan->process->arena, &finding->details) = (struct detail){"xid", .number = xid.number};
    if (xid.number == GRAPHICS_EXCEPTION || xid.number == MMU_FAULT || xid.number == CHANNEL_RESET)
        scan_add_text(scan, &finding->notes,
                      "This Xid comes from a job's own kernels far more often than from the hardware.");
    scan->process->stage = xid.number == GRAPHICS_EXCEPTION ? AWAITING_PROCESS : 0;
    return event;
}

static bool continues(struct scan *scan, const struct log_event *event, int number)
{
    if (!event || scan->process->stage != AWAITING_PROCESS)
        return false;
    enum finding_kind named = exceptions_kind(scan->text);
    if (number == GRAPHICS_EXCEPTION)
        return named == KIND_COUNT || named == event->finding.kind;
    return number == CHANNEL_RESET || (number == MMU_FAULT && event->finding.kind == KIND_ILLEGAL_ADDRESS);
}

static bool read_line(struct scan *scan)
{
    struct match found;
    struct log_event *event = scan_event(scan);
    if (match(scan->text, "NVRM: GPU %p: GPU has fallen off the bus", &found)) {
        if (!event || event->finding.kind != KIND_HARDWARE)
            open_xid(scan, look_up(FALLEN_OFF_THE_BUS, scan->text), found.texts[0]);
        return true;
    }
    if (!match_any(scan->text, ANY_OF("Xid (PCI:%p): %u", "Xid (%p): %u"), &found))
        return false;
    struct match earlier;
    bool blames = match(found.end, "caused by previous Xid %u", &earlier);
    struct xid xid = look_up((blames ? earlier : found).numbers[0], scan->text);
    bool continued = continues(scan, event, xid.number);
    if (continued)
        scan->follow = true;
    else
        event = open_xid(scan, xid, found.texts[0]);
    if (xid.number == MMU_FAULT)
        read_fault(scan, &event->finding);
    if (match_any(scan->text, ANY_OF("pid=%u", "pid='%u'"), &found) && !event->finding.process.pid.known) {
        event->finding.process.pid = KNOWN(found.numbers[0]);
        if (continued)
            scan_cite(scan, "context");
    }
    if (event->finding.process.pid.known &&
        (xid.number != GRAPHICS_EXCEPTION || strstr(scan->text, "Class ")))
        scan->process->stage = 0;
    return true;
}

const struct format xid_format = {ANY_OF("Xid (", "fallen off the bus"), read_line, false};
