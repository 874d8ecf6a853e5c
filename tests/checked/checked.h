/* What only the checked library exports. */
#pragma once

/* Runs the heap checker on the job's heap. A problem is fatal. */
__attribute__((visibility("default"))) void cufence_test_check_heap(void);
/* The simulated driver calls this as each of its functions begins. A lock that must not be held then is
 * fatal. */
__attribute__((visibility("default"))) void cufence_test_driver_called(const char *function);
