/* What a line's words say, whatever program printed it. */
#pragma once

#include "tools/readers/logs/match.h"

/* A line that has none of these, and no format's keyword, is never looked at. Ends with NULL. */
extern const char *const words_alarms[];

/* The first place in `text` of the first of `phrases` that stands there as whole words, or NULL. `phrases`
 * are in lower case and end with NULL. A space also matches a hyphen, or an underscore in a name in capitals.
 */
const char *words_find(const char *text, const char *const *phrases);
/* The word that ends before `at`, with the spaces and punctuation between them passed over. */
struct slice words_before(const char *text, const char *at);
/* Whether the word is one of these, in any case. */
bool words_is_any(struct slice word, const char *const *words);

/* The first function of CUDA or of its libraries, such as cudaMemcpy or cublasSgemm; empty if none. */
struct slice words_call(const char *text);
/* A mention in an option, a host's name or a folder does not count. */
bool words_speak_of_gpu(const char *text);

/* Source code, a shell trace or a configuration may hold a message, at `message`, and report no failure. */
bool words_are_code(const char *text, const char *message);
/* So may advice or a denial: "if you run out of memory", "no illegal address". */
bool words_are_hypothetical(const char *text, const char *message);
