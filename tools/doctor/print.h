/* A checkup, printed. */
#pragma once

#include <stdio.h>

#include "tools/doctor/checkup.h"

void doctor_text(FILE *out, struct checkup *checkup);
void doctor_json(FILE *out, struct checkup *checkup);
