#include "tools/readers/logs/formats/codes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tools/readers/logs/formats/words.h"

enum {

    MOST_DIGITS = 4,
    LABEL_WORDS = 5
};

/* Not a part of a name, a fraction, a time, a ratio or a larger number. */
static bool stands_alone(const char *text, const char *at, const char *end)
{
    return end - at <= MOST_DIGITS && *at != '0' && (at == text || strchr(" :=([#'\"", at[-1])) &&
           (!*end || (strchr(" .,:;)]}'\"(!", *end) && (*end == ' ' || !isdigit((unsigned char)end[1]))));
}

static bool ends_with_any(struct slice word, const char *const *endings)
{
    for (; *endings; endings++) {
        size_t length = strlen(*endings);
        if (word.length >= length && strncasecmp(word.start + word.length - length, *endings, length) == 0)
            return true;
    }
    return false;
}

/* A process's exit code, a web server's status and a result's deviation are no codes of CUDA's. */
static bool is_of_something_else(const char *text, struct slice label)
{
    const char *const *others =
        ANY_OF("exit", "exited", "http", "max", "abs", "absolute", "rel", "relative", "mean", "avg",
               "average", "total", "train", "training", "val", "validation", "test");
    const char *joint = memchr(label.start, '_', label.length);
    return words_is_any(words_before(text, label.start), others) ||
           words_is_any((struct slice){label.start, joint ? (size_t)(joint - label.start) : label.length},
                        others) ||
           words_is_any(label, ANY_OF("exitcode", "returncode"));
}

/* "Failed to encode the map: 700": nothing stands between the failure and its number but what failed. */
static bool ends_failure(const char *text, struct slice label, const char *at, const char *end)
{
    const char *failed = end[strspn(end, ".)")] ? NULL : words_find(text, ANY_OF("failed", "error"));
    return failed && failed < at && failed + strcspn(failed, "0123456789,;") == at &&
           !ends_with_any(label,
                          ANY_OF("step", "steps", "epoch", "iter", "iteration", "batch", "line", "rank",
                                 "size", "count", "index", "id", "port", "job", "sample", "frame", "length",
                                 "mb", "ms", "gpu", "device", "node", "rate", "layer", "block", "request",
                                 "task", "process", "worker", "of", "to", "at", "after"));
}

/* `is_of_outcome`: the line names a call or a failure, so that "returned 700" gives no mere result. */
static bool is_labelled(const char *text, const char *at, const char *end, bool is_of_outcome)
{
    struct slice label = words_before(text, at);
    if (!label.length)
        return at - text > 3 && strncmp(at - 3, "() ", 3) == 0 && !*end; /* "cuStreamSynchronize() 999" */
    if (is_of_something_else(text, label))
        return false;
    if (ends_with_any(label, ANY_OF("error", "code", "status")) ||
        words_is_any(label, ANY_OF("err", "failure", "CUresult")))
        return !words_is_any(label, ANY_OF("encode", "decode"));
    if (!words_is_any(label, ANY_OF("failed", "returned", "result", "with", "ret", "rc")))
        return ends_failure(text, label, at, end);
    bool counts_things =
        *end == ' ' && isalpha((unsigned char)end[1]) &&
        !words_is_any((struct slice){end + 1, strcspn(end + 1, " ")}, ANY_OF("at", "in", "on"));
    return !counts_things && is_of_outcome;
}

static bool is_cudas(const char *text, const char *at)
{
    for (int i = 0; i < LABEL_WORDS; i++) {
        struct slice word = words_before(text, at);
        if (words_is_any(word, ANY_OF("cuda", "cudaError", "cuda_error", "CUresult", "cublas", "cudnn",
                                      "cufft", "cusolver", "cusparse", "curand", "optix")))
            return true;
        if (!words_is_any(word, ANY_OF("error", "code", "status", "failure", "failed", "with", "returned",
                                       "driver", "runtime", "api", "call", "kernel", "launch")))
            return false;
        at = word.start;
    }
    return false;
}

bool codes_next(const char *text, const char *from, struct code *code)
{
    bool is_of_outcome = words_call(text).length || words_find(text, ANY_OF("failed", "failure"));
    for (const char *at = from, *end; (at = strpbrk(at, "0123456789")); at = end) {
        end = at + strspn(at, "0123456789");
        if (stands_alone(text, at, end) && is_labelled(text, at, end, is_of_outcome)) {
            *code = (struct code){strtoull(at, NULL, 10), at, is_cudas(text, at)};
            return true;
        }
    }
    return false;
}
