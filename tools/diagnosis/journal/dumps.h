/* The core dumps of one report. Each is read once, whether it was named or lies beside a journal. */
#pragma once

#include "tools/diagnosis/journal/context.h"

struct dumps {
    LIST(struct dump *) known;
};

/* Returns NULL, or the cause of the failure. */
const char *dumps_add(struct dumps *dumps, struct arena *arena, int descriptor, const char *path);
/* Sets `core` in the context to the dump beside its journal, if there is one. */
void dumps_join(struct dumps *dumps, struct diagnosis_context *diagnosis);
/* Diagnoses the dumps that belong to no journal. */
void dumps_finish(struct dumps *dumps, struct report *report);
