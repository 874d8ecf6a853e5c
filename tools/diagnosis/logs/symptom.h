/* One failure shows as different kinds: a checker sees an overrun where a CUDA call sees an illegal address.
 */
#pragma once

#include "tools/model/finding.h"

/* Could a failure of kind `cause` show up as `seen` to a reporter that knows less? True for equal kinds. */
bool symptom_of(enum finding_kind seen, enum finding_kind cause);
