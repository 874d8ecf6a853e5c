/* The GPU's exceptions, which the sanitizer, the debugger and the kernel log name in nearly the same words.
 */
#pragma once

#include "tools/model/finding.h"

/* KIND_COUNT when `text` names none. */
enum finding_kind exceptions_kind(const char *text);
