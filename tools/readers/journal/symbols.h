/* What a journal's addresses and line numbers stand for: functions, source text, versions. The answers come
 * from its trailer, or else from the job's own files, if this is the job's machine and they have not changed
 * since. */
#pragma once

#include "tools/model/finding.h"
#include "tools/readers/journal/journal.h"

struct symbols;

/* With `local` false, no file is opened. With `save_to`, new answers are added to that journal's trailer, so
 * that it reads the same anywhere. */
struct symbols *symbols_begin(const struct journal *journal, bool local, const char *save_to);
void symbols_end(struct symbols *symbols);

/* Sets function, file and line from module and offset. */
void symbols_name(struct symbols *symbols, struct frame *frame);
const char *symbols_source(struct symbols *symbols, const char *file, uint32_t line);
const char *symbols_library_version(struct symbols *symbols, const char *path);
/* Of the kernel with this id, in the form of signature.h; NULL if nothing is known. */
const char *symbols_signature(struct symbols *symbols, uint32_t kernel);
