/* What else is on this machine that decides whether a fault or a core dump is safe, or needed. */
#pragma once

#include <stdbool.h>

/* Whether a control daemon of MPS has its pipe where the driver looks. Under MPS, one client's fault ends the
 * others. */
bool machine_has_mps(void);
/* Whether the driver reports MPS on any device; needs cuInit. Older drivers do not report it. */
bool machine_driver_uses_mps(void);
/* The variable that shows a debugger, profiler or sanitizer, or the user's own core dumps; or NULL. */
const char *machine_other_tool(void);
/* NULL if the kernel's log can be read; else the cause. */
const char *machine_kernel_log_trouble(void);
