/* One failure goes by several names, depending on who saw it. */
#pragma once

#include "tools/model/finding.h"

/* Could a failure of kind `cause` show up as `seen` to someone who knows less? True for equal kinds. */
bool symptom_of(enum finding_kind seen, enum finding_kind cause);
