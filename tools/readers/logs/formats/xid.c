/* The kernel module's Xid lines (kernel_rc.c), and NVSwitch's SXid lines. One fault prints several lines, of
 * which only the last names the process. */
#include <inttypes.h>
#include <string.h>

#include "tools/readers/logs/formats/exceptions.h"
#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/formats/words.h"
#include "tools/readers/logs/formats/xid_catalogue.h"

enum {
    GRAPHICS_EXCEPTION = 13,
    MMU_FAULT = 31,
    CHANNEL_RESET = 43,
    FALLEN_OFF_THE_BUS = 79,
    CONTAINED_ERROR = 94,
    FIRMWARE_TIMEOUT = 119,
    PEER_REFUSED = 137,
    FATAL_TIMEOUT = 158,
    AWAITING_PROCESS = 1
};

/* A link's errors say in their line whether they are fatal. */
static bool is_mild(const struct xid *xid, const char *text)
{
    return xid->class >= XID_HARMLESS ||
           (xid->kind == KIND_HARDWARE && words_find(text, ANY_OF("nonfatal", "non fatal", "correctable")) &&
            !words_find(text, ANY_OF("uncorrectable")));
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

/* `place` is "0000:3b:00", and " GPU-I:05 GPU-CI:00" after that if MIG divides the GPU. */
static const char *gpu_name(struct scan *scan, struct log_event *event, struct slice place)
{
    struct match found;
    const char *text = scan_keep(scan, place);
    event->bus = scan_keep(scan, (struct slice){text, strcspn(text, " .")});
    return match(text, "GPU-I:%u", &found) ? arena_printf(&scan->process->arena, "%s, MIG instance %" PRIu64,
                                                          event->bus, found.numbers[0])
                                           : event->bus;
}

static struct log_event *open_xid(struct scan *scan, uint64_t number, struct slice place)
{
    struct match found;
    const struct xid *xid = xid_catalogue_find(number);
    bool mild = is_mild(xid, scan->text),
         says_what = !mild && xid->class != XID_OF_WORK && xid->class != XID_DETAIL;
    enum finding_kind named = number == GRAPHICS_EXCEPTION ? exceptions_kind(scan->text) : KIND_COUNT;
    struct log_event *event =
        named == KIND_COUNT ? scan_open(scan, says_what ? REPORTER_KERNEL_LOG : REPORTER_STATUS, xid->kind)
                            : scan_open(scan, REPORTER_KERNEL_LOG, named);
    struct finding *finding = &event->finding;
    event->framework = "kernel log";
    event->sticky = !mild;
    event->space = named == KIND_OUT_OF_BOUNDS ? "shared or local" : NULL;
    event->peer_or_hardware = number == PEER_REFUSED || number == CONTAINED_ERROR;
    event->timeout = xid->kind == KIND_HANG || number == FIRMWARE_TIMEOUT || number == FATAL_TIMEOUT;
    finding->severity = mild ? SEVERITY_WARNING : SEVERITY_ERROR;
    if (event->peer_or_hardware || xid->class == XID_UNSURE || xid->class == XID_UNKNOWN)
        finding->certainty = CERTAINTY_SUSPECTED;
    finding->process = (struct process_facts){0};
    bool has_words = named != KIND_COUNT && match(scan->text, "SM %d): %s$", &found);
    scan_add_text(scan, &finding->facts, "Xid %" PRIu64 " on GPU %s: %s%s%s%s", number,
                  gpu_name(scan, event, place), xid->meaning, has_words ? ": " : "",
                  has_words ? found.texts[0].start : "",
                  has_words && event->space ? ", in shared or local memory" : "");
    event->statement = finding->facts.items[0];
    *LIST_ADD(&scan->process->arena, &finding->details) = (struct detail){"xid", .number = (int64_t)number};
    if (number == GRAPHICS_EXCEPTION || number == MMU_FAULT || number == CHANNEL_RESET)
        scan_add_text(scan, &finding->notes,
                      "This Xid comes from a job's own kernels far more often than from the hardware.");
    scan->process->stage = number == GRAPHICS_EXCEPTION ? AWAITING_PROCESS : 0;
    return event;
}

/* The lines after an error's first have its data, and no verdict. */
static bool read_switch(struct scan *scan)
{
    struct match found;
    if (!match(scan->text, "SXid (PCI:%p): %u, ", &found))
        return false;
    bool fatal = text_starts_with(found.end, "Fatal");
    if (!fatal && !text_starts_with(found.end, "Non-fatal"))
        return true;
    struct log_event *event = scan_open(scan, fatal ? REPORTER_KERNEL_LOG : REPORTER_STATUS, KIND_HARDWARE);
    event->framework = "kernel log";
    event->sticky = fatal;
    event->finding.severity = fatal ? SEVERITY_ERROR : SEVERITY_WARNING;
    scan_add_text(scan, &event->finding.facts, "SXid %" PRIu64 " on NVSwitch %s: a %s error",
                  found.numbers[0], scan_keep(scan, found.texts[0]), fatal ? "fatal" : "non-fatal");
    event->statement = event->finding.facts.items[0];
    return true;
}

static bool continues(struct scan *scan, const struct log_event *event, uint64_t number, struct slice place)
{
    if (!event || scan->process->stage != AWAITING_PROCESS || !text_starts_with(place.start, event->bus))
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
            open_xid(scan, FALLEN_OFF_THE_BUS, found.texts[0]);
        return true;
    }
    if (read_switch(scan))
        return true;
    if (!match_any(scan->text, ANY_OF("Xid (PCI:%s): %u", "Xid (%p): %u"), &found))
        return false;
    struct match earlier;
    bool blames = match(found.end, "caused by previous Xid %u", &earlier);
    uint64_t number = (blames ? earlier : found).numbers[0];
    bool continued = continues(scan, event, number, found.texts[0]);
    if (continued)
        scan->follow = true;
    else
        event = open_xid(scan, number, found.texts[0]);
    if (number == MMU_FAULT)
        read_fault(scan, &event->finding);
    if (match_any(scan->text, ANY_OF("pid=%u", "pid='%u'"), &found) && !event->finding.process.pid.known) {
        event->finding.process.pid = KNOWN(found.numbers[0]);
        if (continued)
            scan_cite(scan, "context");
    }
    if (event->finding.process.pid.known && (number != GRAPHICS_EXCEPTION || strstr(scan->text, "Class ")))
        scan->process->stage = 0;
    return true;
}

const struct format xid_format = {ANY_OF("Xid (", "fallen off the bus"), read_line, false};
