/* Text output. Every line goes through here, so nothing from a job reaches a terminal raw. */
#pragma once

#include <stdio.h>

#include "tools/model/stack.h"

struct page {
    FILE *out;
    struct arena arena;
    bool colour, all_frames;
};

/* `colour` is an ANSI code, or NULL. */
void page_line(struct page *page, const char *colour, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Wraps the text, which starts after `first`. */
void page_paragraph(struct page *page, const char *first, const char *text);
/* At most a line's worth of it. */
const char *page_clipped(struct page *page, const char *text);
/* "model.py:41" */
const char *page_place(struct page *page, const struct frame *frame);
/* "model.py:41 in forward" */
const char *page_frame(struct page *page, const struct frame *frame);
