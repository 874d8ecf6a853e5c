#include "tools/readers/logs/formats/words.h"

#include <ctype.h>
#include <string.h>

enum {
    CLAUSE_WORDS = 8 /* how far back from a message its clause is read */
};

/* clang-format off */
const char *const words_alarms[] = {
    "error", "Error", "ERROR", "rror_code", "failed", "Failed", "FAILED", "ailure", "FAILURE", "xception",
    "fatal", "Fatal", "FATAL", "Aborted", "Killed", "mentation fault", "core dumped", "GPU is lost",
    "imeout", "TIMEOUT", "imed out", "returned 7", "of resources", "Invalid value", "Invalid context",
    "Invalid handle", "llegal", "ILLEGAL_ADDRESS", "ILLEGAL_INSTRUCTION", "isaligned", "MISALIGNED_ADDRESS",
    "of bounds", "of-bounds",
    "of memory", "of Memory", "Of Memory", "of-memory", "OF_MEMORY", "of GPU memory", "of device memory",
    "CUDA OOM", "GPU OOM", "nable to allocate", "ot allocate", "bad_alloc",
    NULL};
/* clang-format on */

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool stands_at(const char *text, const char *at, const char *phrase)
{
    bool capitals = isupper((unsigned char)at[0]) && isupper((unsigned char)at[1]);
    if (at > text && is_in_word(at[-1]) && !(capitals && at[-1] == '_'))
        return false;
    for (; *phrase; phrase++, at++)
        if (tolower((unsigned char)*at) != *phrase &&
            !(*phrase == ' ' && (*at == '-' || (capitals && *at == '_'))))
            return false;
    return !is_in_word(*at);
}

const char *words_find(const char *text, const char *const *phrases)
{
    for (; *phrases; phrases++) {
        const char initials[] = {**phrases, (char)toupper((unsigned char)**phrases), 0};
        for (const char *at = text; (at = strpbrk(at, initials)); at++)
            if (stands_at(text, at, *phrases))
                return at;
    }
    return NULL;
}

struct slice words_before(const char *text, const char *at)
{
    const char *end = at;
    while (end > text && strchr(" :=([#'\"`!", end[-1]))
        end--;
    for (at = end; at > text && is_in_word(at[-1]);)
        at--;
    return (struct slice){at, (size_t)(end - at)};
}

bool words_is_any(struct slice word, const char *const *words)
{
    while (*words && (strlen(*words) != word.length || strncasecmp(*words, word.start, word.length) != 0))
        words++;
    return *words;
}

static size_t call_at(const char *at)
{
    struct match found;
    if (!match_any(at,
                   ANY_OF("^cuda%w", "^cublas%w", "^cudnn%w", "^cusolver%w", "^cusparse%w", "^cufft%w",
                          "^curand%w", "^cutensor%w", "^cu%w"),
                   &found))
        return 0;
    const char *name = found.texts[0].start, *end = found.end;
    bool is_file = *end == '.' && islower((unsigned char)end[1]);
    bool is_word = isupper((unsigned char)name[0]) && islower((unsigned char)name[1]);
    bool is_other = match_any(name, ANY_OF("^Error", "^Success", "^Exception", "^Status", "^Check"), &found);
    return is_word && !is_file && !is_other ? (size_t)(end - at) : 0;
}

struct slice words_call(const char *text)
{
    for (const char *at = text; (at = strstr(at, "cu")); at++) {
        size_t length = at == text || (!is_in_word(at[-1]) && at[-1] != '/') ? call_at(at) : 0;
        if (length)
            return (struct slice){at, length};
    }
    return (struct slice){text, 0};
}

/* These may begin a longer word, and begin inside one at a capital: gpuAssert, PxgCudaUtils. */
static bool has_gpu_stem(struct slice token)
{
    const char *const *stems =
        ANY_OF("cuda", "gpu", "cublas", "cudnn", "cufft", "cusolver", "cusparse", "curand", "cutensor",
               "cutlass", "cupy", "pycuda", "libcuda", "nccl", "nvlink", "nvshmem", "nvrtc", "nvrm", "optix",
               "tensorrt", "vram", "rmm");
    for (const char *at = token.start; at < token.start + token.length; at++) {
        bool begins = at == token.start || !isalpha((unsigned char)at[-1]) ||
                      (isupper((unsigned char)*at) && islower((unsigned char)at[-1]));
        bool is_host = text_starts_with(at, "gpu") && (isdigit((unsigned char)at[3]) || at[3] == '-');
        for (const char *const *stem = stems; begins && !is_host && *stem; stem++)
            if ((*at | 0x20) == **stem && strncasecmp(at, *stem, strlen(*stem)) == 0)
                return true;
    }
    return false;
}

/* Whether the token names a file with one of these endings, as in "fill.cu:9". */
static bool names_file(struct slice token, const char *const *endings)
{
    const char *end = token.start + token.length;
    for (const char *dot = token.start; (dot = memchr(dot, '.', (size_t)(end - dot))); dot++)
        for (const char *const *ending = endings; *ending; ending++)
            if (text_starts_with(dot, *ending))
                return true;
    return false;
}

bool words_speak_of_gpu(const char *text)
{
    for (const char *at = text; *(at += strspn(at, " "));) {
        struct slice token = {at, strcspn(at, " ")};
        bool is_path = memchr(at, '/', token.length) != memrchr(at, '/', token.length);
        bool is_source = is_path && names_file(token, ANY_OF(".cc", ".cpp", ".c:", ".h:", ".hpp"));
        if (names_file(token, ANY_OF(".cu:", ".cu(", ".cuh")) ||
            (!text_starts_with(at, "--") && (!is_path || is_source) && has_gpu_stem(token)))
            return true;
        at += token.length;
    }
    return words_call(text).length ||
           words_find(text, ANY_OF("tensor map", "device memory", "on device", "ptx", "xid", "tma", "gemm"));
}

bool words_are_code(const char *text, const char *message)
{
    struct match found;
    if (match_any(text,
                  ANY_OF("^~if %* in ", "^~if~(", "^~elif ", "^~except ", "^~raise %w", "^~return ",
                         "^~case %w:", "^~#define ", "^+ ", "^~$ grep ", "^~grep "),
                  &found))
        return true;
    return match_any(text, ANY_OF("=~[\"", "=~['", "\": [\"", "': ['"), &found) && message &&
           found.end <= message && !strstr(text, "Error");
}

/* The clause begins at the last punctuation other than a quote. */
bool words_are_hypothetical(const char *text, const char *message)
{
    while (message && message > text && is_in_word(message[-1]))
        message--;
    for (int i = 0; message && i < CLAUSE_WORDS; i++) {
        struct slice word = words_before(text, message);
        const char *gap = word.start + word.length;
        if (!word.length || strspn(gap, " '\"`") < (size_t)(message - gap))
            return false;
        if (words_is_any(word, ANY_OF("if", "may", "might", "avoid", "avoids", "prevent", "prevents", "risk",
                                      "until", "unless", "no", "without")))
            return true;
        message = word.start;
    }
    return false;
}
