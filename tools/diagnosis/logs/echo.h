/* The rules for when one event only follows from another. */
#pragma once

#include "tools/model/log_events.h"

/* Whether `seen` is an echo of `cause`, whose reporter is at least as close to the fault. */
bool echo_explains(const struct log_event *cause, const struct log_event *seen);
/* A pointer or a stream that a call has just refused is likely the one that a kernel then faults on. */
bool echo_was_refused_before(const struct log_event *fault, const struct log_event *seen);
/* Only events of one file have an order. */
bool echo_precedes(const struct log_event *first, const struct log_event *second);
bool echo_may_be_one_process(const struct process_facts *left, const struct process_facts *right);
