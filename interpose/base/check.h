/* Our own invariants. A mistake of the job's, or a resource that we lack, is never checked here: the first is
 * passed through, and the second lowers coverage. */
#pragma once

#include <stdbool.h>

#include "interpose/base/hot.h"

/* Tests build a second, checked library, which also makes the checks that are too costly to ship. */
#ifndef CUFENCE_CHECKED
#define CUFENCE_CHECKED false
#endif

/* Says that cufence itself is broken, and aborts: to go on could hand one buffer to two owners. */
_Noreturn void check_fatal(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

#define ASSERT(condition) \
    (LIKELY(condition) ? (void)0 : check_fatal("%s:%d: %s", __FILE__, __LINE__, #condition))
#define ASSERT_IN_TESTS(condition) (CUFENCE_CHECKED ? ASSERT(condition) : (void)0)
