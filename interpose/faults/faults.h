/* A sticky error: the GPU is lost to this process, and all that can be known is written down once. */
#pragma once

#include "interpose/base/lock.h"
#include "shim/driver.h"

/* `call` and `site` are the job's call that got the error, if one did. Returns when the report is out, in
 * every thread, since any of them may abort the process next. */
void faults_report(CUresult result, const char *call, uint32_t site) EXCLUDES(main_lock);
/* From the handler of SIGABRT: the driver aborts the process after a core dump, before any call returns an
 * error. */
void faults_report_abort(void) EXCLUDES(main_lock);
bool faults_happened(void);
/* Once one has happened: returns when its report is out. */
void faults_await_report(void) EXCLUDES(main_lock);
