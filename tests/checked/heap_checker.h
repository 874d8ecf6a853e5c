/* The heap checker: it works out from the mappings alone what every list and counter should hold. */
#pragma once

#include "interpose/heap/heap.h"

/* The first thing that is wrong, or NULL. The text lasts until this thread's next call. */
const char *heap_checker_run(struct heap *heap) EXCLUDES(main_lock);
