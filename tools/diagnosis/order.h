/* The last step before a report is printed, whatever it was read from. */
#pragma once

#include "tools/model/finding.h"

/* Puts the likeliest root cause first: errors before warnings, then by the kind's rank, then by time, then as
 * they were added. A log's finding (one with citations) joins the journal's for the same failure. The same
 * finding in several processes becomes one, with `also_in`. A `victim` finding becomes an entry of
 * report->victims when another process has a cause. */
void order_findings(struct report *report);
