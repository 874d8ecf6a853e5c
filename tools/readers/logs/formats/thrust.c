/* Thrust and CUB: throw_on_error in thrust/system/cuda/detail/util.h, and CubDebug in cub/util_debug.cuh. */
#include <ctype.h>
#include <string.h>

#include "tools/readers/logs/formats/failure.h"
#include "tools/readers/logs/formats/words.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (match(scan->text, "CUDA error %d [%p, %u]:", &found)) {
        if (failure_open(scan, "CUB"))
            failure_checked_at(scan, found.texts[0], found.numbers[0]);
        return true;
    }
    if (!match_any(scan->text, ANY_OF("failed to synchronize", "failed on %d%c%c step", "failed: cudaError"),
                   &found))
        return false;
    struct slice algorithm = words_before(scan->text, found.start);
    bool named = algorithm.length && islower((unsigned char)*algorithm.start) &&
                 !match_is(algorithm, "what") && strncmp(algorithm.start, "cu", 2) != 0;
    if (!named || !failure_open(scan, "Thrust"))
        return false;
    failure_returned_by(scan, algorithm);
    return true;
}

const struct format thrust_format = {
    ANY_OF("failed to synchronize", "st step: ", "nd step: ", "failed: cudaError", "CUDA error "),
    read_line,
    false,
};
