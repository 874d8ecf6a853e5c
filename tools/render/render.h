/* Prints a report, as text or as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "tools/model/finding.h"

/* With `findings_only`, the closing notes and coverage are left out: the job is still running. */
void render_text(FILE *out, struct report *report, bool findings_only);
void render_json(FILE *out, struct report *report);

/* A JSON string of any bytes; NULL gives null. */
json_t *render_json_string(const char *text);
/* Prints the value in ASCII, with a newline, and releases it. */
void render_json_value(FILE *out, json_t *value);
