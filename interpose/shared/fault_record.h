/* The kernel module's own record of a fault, reached through the objects that libcuda makes. The layouts are
 * those of NVIDIA's open kernel modules (nvos.h, ctrl83dedebug.h); sizes and statuses are checked, as they
 * may change. */
#pragma once

#include "interpose/shared/journal/format.h"

/* Sees every successful ioctl of the process, from any thread, with the time at which it began; takes no
 * lock. */
void fault_record_watch(int descriptor, unsigned long request, void *argument, uint64_t began);
/* The time by which the driver knew of the fault; 0 if that was not seen. It may take a second more to tell
 * the job. */
uint64_t fault_record_noticed(void);
/* Sets the page and access, or the address and PC, as far as the module knows them. Safe in a signal handler.
 */
void fault_record_read(struct journal_evidence *evidence);
