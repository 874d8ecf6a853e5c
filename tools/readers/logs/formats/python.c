/* Python tracebacks as CPython, IPython, pytest, Rich and faulthandler print them. The frames are kept with
 * the process until an error's event takes them. Source lines are taken here, so that a message quoted in one
 * is no failure. */
#include <string.h>

#include "tools/readers/logs/formats/failure.h"
#include "tools/text/text.h"

enum {
    MOST_FRAMES = 192,
    KEPT_FRAMES = 64,
    LONGEST_TEXT = 300
};

static const char *keep(struct traceback *traceback, struct slice slice)
{
    return arena_copy_n(&traceback->arena, slice.start,
                        slice.length < LONGEST_TEXT ? slice.length : LONGEST_TEXT);
}

static void restart(struct traceback *traceback, size_t kept)
{
    struct traceback fresh = {.state = TRACEBACK_IN_FRAMES};
    if (kept) {
        fresh.python = log_events_copy_frames(&fresh.arena,
                                              traceback->python.items + traceback->python.count - kept, kept);
        fresh.own_frame = traceback->own_frame;
        fresh.own_frame.text = arena_copy(&fresh.arena, fresh.own_frame.text);
    }
    arena_release(&traceback->arena);
    *traceback = fresh;
}

static void add_frame(struct scan *scan, struct slice file, uint64_t line, struct slice function)
{
    struct traceback *traceback = &scan->process->traceback;
    if (traceback->state >= TRACEBACK_RAISED || traceback->python.count == MOST_FRAMES)
        restart(traceback, traceback->state >= TRACEBACK_RAISED ? 0 : KEPT_FRAMES);
    struct frame *frame = LIST_ADD(&traceback->arena, &traceback->python);
    *frame = (struct frame){.file = keep(traceback, file), .line = (uint32_t)line};
    frame->function = function.length ? keep(traceback, function) : NULL;
    bool own = !stack_is_installed(frame->file);
    if (own || !traceback->has_own_frame)
        traceback->own_frame = scan_citation(scan, &traceback->arena, "context");
    traceback->has_own_frame |= own;
    scan->follow = true;
}

/* faulthandler prints after the failure, innermost first. */
static bool read_dumped_frame(struct scan *scan)
{
    struct match found;
    struct process_state *process = scan->process;
    if (!match(scan->text, "File \"%s\", line %u in %p$", &found))
        return false;
    if (process->owner && process->traceback.dumping)
        scan_add_frame(scan, &failure_trace(&process->event)->python,
                       (struct frame){.file = scan_keep(scan, found.texts[0]),
                                      .function = scan_keep(scan, found.texts[1]),
                                      .line = (uint32_t)found.numbers[0]});
    return true;
}

static bool read_plain_frame(struct scan *scan)
{
    struct match found;
    struct traceback *traceback = &scan->process->traceback;
    if (!match_any(scan->text,
                   ANY_OF("File \"%s\", line %u, in %s$", "File \"%s\", line %u$", "^~%p:%u: in %p$"),
                   &found))
        return false;
    add_frame(scan, found.texts[0], found.numbers[0], found.texts[1]);
    size_t column = (size_t)(found.start - scan->text), lead = column;
    while (lead && scan->text[lead - 1] == ' ')
        lead--;
    traceback->lead = lead;
    traceback->indent = column - lead;
    traceback->state = TRACEBACK_BEFORE_SOURCE;
    return true;
}

static bool read_listed_frame(struct scan *scan)
{
    struct match found;
    if (match_any(scan->text,
                  ANY_OF("^File %s:%u, in %p(", "^File %s:%u, in %p$", "^File %p:%u$", "^Cell %s, line %u",
                         "^│ %p:%u in %p ", "^Input %s, in <", "^<ipython-input-%d-%w> in "),
                  &found)) {
        if (*scan->text == '<')
            found.texts[0] = (struct slice){scan->text, strcspn(scan->text, " ")};
    } else if (!match_any(scan->text, ANY_OF("^%p in %p(", "^%p in %p$"), &found) ||
               !match(scan->text, "^%p.py in ", &(struct match){0})) {
        return false;
    }
    add_frame(scan, found.texts[0], found.numbers[0], found.texts[1]);
    scan->process->traceback.state = TRACEBACK_IN_LISTING;
    return true;
}

/* The text after "SomeError:", or NULL if the line raises nothing. */
static const char *exception_message(const char *text)
{
    struct match found;
    const char *start = text + strspn(text, " |");
    if (!match(start, "^%h", &found) || (*found.end && *found.end != ':'))
        return NULL;
    size_t length = (size_t)(found.end - start);
    bool named = memmem(start, length, "Error", 5) || memmem(start, length, "Exception", 9) ||
                 memmem(start, length, "Interrupt", 9) || memmem(start, length, "EnforceNotMet", 13);
    return named ? found.end + (*found.end == ':') : NULL;
}

static bool read_source(struct scan *scan, const char *text)
{
    struct match found;
    struct traceback *traceback = &scan->process->traceback;
    struct frame *frame = &traceback->python.items[traceback->python.count - 1];
    size_t indent = strspn(text, " ");
    if (traceback->state == TRACEBACK_IN_LISTING) {
        if (!frame->source &&
            match_any(text, ANY_OF("^~-%*> %u %s$", "❱~%u~│%*%s~│$", "❱~%u %s~│$"), &found)) {
            struct slice code = found.texts[0];
            while (code.length > 3 && (*code.start == ' ' || strncmp(code.start, "│", 3) == 0))
                code = *code.start == ' ' ? (struct slice){code.start + 1, code.length - 1}
                                          : (struct slice){code.start + 3, code.length - 3};
            frame->line = (uint32_t)found.numbers[0];
            frame->source = keep(traceback, code);
        }
        return match_any(text, ANY_OF("^~%d ", "^~-%*> %d", "^│"), &found);
    }
    /* Where a web page has dropped the indentation, only the line right after a frame can be its source. */
    bool first = traceback->state == TRACEBACK_BEFORE_SOURCE;
    if (strstr(text, "what():") ||
        (indent <= traceback->indent && (!first || traceback->indent || strstr(text, "Error: "))))
        return false;
    if (first && text[indent])
        frame->source = keep(traceback, (struct slice){text + indent, strlen(text + indent)});
    traceback->state = TRACEBACK_IN_FRAMES;
    return true;
}

static bool read_rest(struct scan *scan)
{
    struct traceback *traceback = &scan->process->traceback;
    const char *text = scan->text + strnlen(scan->text, traceback->lead), *message = exception_message(text);
    message = message ? message : exception_message(scan->text);
    if (traceback->state == TRACEBACK_RAISED && traceback->message_given)
        traceback->state = TRACEBACK_OVER;
    if (traceback->state >= TRACEBACK_RAISED || !traceback->python.count)
        return false;
    if (!message)
        return read_source(scan, text);
    traceback->state = TRACEBACK_RAISED;
    traceback->message_given = *message && !text_ends_with(scan->text, ":");
    return false;
}

static bool read_line(struct scan *scan)
{
    struct process_state *process = scan->process;
    if (strstr(scan->text, "(most recent call first)")) {
        process->traceback.dumping =
            strstr(scan->text, "Current thread") && !failure_trace(&process->event)->python.count;
        return true;
    }
    if (strstr(scan->text, "Traceback (most recent call last)") && !strstr(scan->text, "C++")) {
        restart(&process->traceback, 0);
        scan->follow = true;
        return false;
    }
    /* A whole traceback on one line ends in its error. */
    if (strstr(scan->text, "\", line ") && strstr(scan->text, "Error: ") &&
        process->traceback.state != TRACEBACK_BEFORE_SOURCE)
        return false;
    return read_dumped_frame(scan) || read_plain_frame(scan) || read_listed_frame(scan) || read_rest(scan);
}

const struct format python_format = {
    ANY_OF("(most recent call", "\", line ", ": in ", "Cell In", "<ipython-input-", "File ~/", "File /",
           ".py in "),
    read_line,
    true,
};
