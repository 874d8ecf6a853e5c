/* Turns the damage that scans have found into evidence, with the buffer and the launches to blame. */
#pragma once

#include <stdbool.h>

#include "interpose/devices/contexts.h"

/* Cheap when there is none. With `gpu_works`, it first scans the neighbours of damaged cells, to find where
 * each write began. */
void damage_collect(struct context *context, bool gpu_works) EXCLUDES(main_lock);
/* The same, and shows it. If another thread has collected some, this returns once that has been shown. */
void damage_report(struct context *context) EXCLUDES(main_lock);

/* The host scans the redzones of pinned and managed buffers itself, and seldom, since that moves a managed
 * page. The first of these scans all of a context's. The second is for one that is about to be freed, and
 * shows any damage. */
void damage_scan_foreign(const struct context *context) EXCLUDES(main_lock);
void damage_report_foreign(uint64_t address) EXCLUDES(main_lock);
