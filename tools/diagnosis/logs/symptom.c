#include "tools/diagnosis/logs/symptom.h"

bool symptom_of(enum finding_kind seen, enum finding_kind cause)
{
    bool bad_pointer = cause == KIND_OUT_OF_BOUNDS || cause == KIND_USE_AFTER_FREE ||
                       cause == KIND_HOST_POINTER || cause == KIND_WRONG_DEVICE ||
                       cause == KIND_UNINITIALIZED;
    switch (seen) {
    case KIND_ILLEGAL_ADDRESS:
        return seen == cause || bad_pointer;
    case KIND_ILLEGAL_INSTRUCTION:
        return seen == cause || cause == KIND_BARRIER;
    case KIND_LAUNCH_FAILURE:
        return finding_kind_rank(cause) <= finding_kind_rank(seen) && cause != KIND_NO_KERNEL_IMAGE &&
               cause != KIND_INVALID_FREE;
    case KIND_INVALID_LAUNCH:
        return seen == cause || cause == KIND_WRONG_DEVICE || cause == KIND_INVALID_FREE ||
               cause == KIND_HOST_POINTER;
    case KIND_LIBRARY_ERROR:
        return finding_kind_rank(cause) <= finding_kind_rank(seen);
    default:
        return seen == cause;
    }
}
