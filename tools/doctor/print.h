/* Prints a checkup, as text or as JSON. */
#pragma once

#include <stdio.h>

#include "tools/doctor/checkup.h"

void print_checkup_text(FILE *out, struct checkup *checkup);
void print_checkup_json(FILE *out, struct checkup *checkup);
