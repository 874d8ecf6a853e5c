/* The first failed assertion that the driver printed. */
#pragma once

#include "tools/diagnosis/journal/context.h"

struct assertion {
    const char *condition; /* NULL if the journal has none */
    const char *file, *function;
    uint32_t line;
    struct triple block, thread;
};

struct assertion assertion_read(const struct diagnosis_context *diagnosis);
/* Whether it lies in the work's kernel itself, by the function's name. */
bool assertion_is_in(const struct diagnosis_context *diagnosis, const struct assertion *assertion,
                     const struct work *work);
void assertion_quote(struct diagnosis_context *diagnosis, struct finding *finding,
                     const struct assertion *assertion);
/* For when the driver has printed none: those that the kernel's code has. The work may be NULL. */
void assertion_quote_code(struct diagnosis_context *diagnosis, struct finding *finding,
                          const struct work *work);
