#include "tools/render/page.h"

#include <inttypes.h>
#include <string.h>

#include "tools/render/wrap.h"
#include "tools/text/text.h"

enum {
    MOST_QUOTED = 140
};

void page_line(struct page *page, const char *colour, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = text_printable(&page->arena, arena_vprintf(&page->arena, format, args));
    va_end(args);
    if (colour && page->colour)
        fprintf(page->out, "\033[%sm%s\033[0m\n", colour, text);
    else
        fprintf(page->out, "%s\n", text);
}

void page_paragraph(struct page *page, const char *first, const char *text)
{
    wrap_print(page->out, first, 4, text_printable(&page->arena, text));
}

const char *page_clipped(struct page *page, const char *text)
{
    size_t length = MOST_QUOTED;
    if (strlen(text) <= length)
        return text;
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(&page->arena, "%.*s...", (int)length, text);
}

const char *page_place(struct page *page, const struct frame *frame)
{
    if (frame->file)
        return arena_printf(&page->arena, "%s:%u", text_file_name(frame->file), frame->line);
    if (frame->module)
        return arena_printf(&page->arena, "%s+0x%" PRIx64, text_file_name(frame->module), frame->offset);
    return "?";
}

const char *page_frame(struct page *page, const struct frame *frame)
{
    if (!frame->function)
        return page_place(page, frame);
    if (!frame->file && !frame->module)
        return page_clipped(page, frame->function);
    return arena_printf(&page->arena, "%s in %s", page_place(page, frame),
                        page_clipped(page, frame->function));
}
