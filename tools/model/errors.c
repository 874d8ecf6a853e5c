#include "tools/model/errors.h"

#include <ctype.h>
#include <string.h>

static const struct cuda_error errors[] = {
    {1, "CUDA_ERROR_INVALID_VALUE", "cudaErrorInvalidValue", "invalid argument", KIND_INVALID_LAUNCH, false},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "cudaErrorMemoryAllocation", "out of memory", KIND_OUT_OF_MEMORY, false},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "cudaErrorInitializationError", "initialization error",
     KIND_LIBRARY_ERROR, false},
    {9, "cudaErrorInvalidConfiguration", "cudaErrorInvalidConfiguration", "invalid configuration argument",
     KIND_INVALID_LAUNCH, false},
    {12, "cudaErrorInvalidPitchValue", "cudaErrorInvalidPitchValue", "invalid pitch argument",
     KIND_LIBRARY_ERROR, false},
    {13, "cudaErrorInvalidSymbol", "cudaErrorInvalidSymbol", "invalid device symbol", KIND_LIBRARY_ERROR,
     false},
    {17, "cudaErrorInvalidDevicePointer", "cudaErrorInvalidDevicePointer", "invalid device pointer",
     KIND_INVALID_FREE, false},
    {21, "cudaErrorInvalidMemcpyDirection", "cudaErrorInvalidMemcpyDirection",
     "invalid copy direction for memcpy", KIND_LIBRARY_ERROR, false},
    {34, "CUDA_ERROR_STUB_LIBRARY", "cudaErrorStubLibrary", "CUDA driver is a stub library",
     KIND_LIBRARY_ERROR, false},
    {35, "cudaErrorInsufficientDriver", "cudaErrorInsufficientDriver",
     "CUDA driver version is insufficient for CUDA runtime version", KIND_LIBRARY_ERROR, false},
    {36, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", "cudaErrorCallRequiresNewerDriver",
     "API call is not supported in the installed CUDA driver", KIND_LIBRARY_ERROR, false},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "cudaErrorDevicesUnavailable", "busy or unavailable",
     KIND_LIBRARY_ERROR, false},
    {98, "cudaErrorInvalidDeviceFunction", "cudaErrorInvalidDeviceFunction", "invalid device function",
     KIND_NO_KERNEL_IMAGE, false},
    {100, "CUDA_ERROR_NO_DEVICE", "cudaErrorNoDevice", "no CUDA-capable device is detected",
     KIND_LIBRARY_ERROR, false},
    {101, "CUDA_ERROR_INVALID_DEVICE", "cudaErrorInvalidDevice", "invalid device ordinal", KIND_WRONG_DEVICE,
     false},
    {200, "CUDA_ERROR_INVALID_IMAGE", "cudaErrorInvalidKernelImage", "device kernel image is invalid",
     KIND_NO_KERNEL_IMAGE, false},
    {201, "CUDA_ERROR_INVALID_CONTEXT", "cudaErrorDeviceUninitialized", "invalid device context",
     KIND_WRONG_DEVICE, false},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice",
     "no kernel image is available for execution on the device", KIND_NO_KERNEL_IMAGE, false},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "cudaErrorECCUncorrectable", "uncorrectable ECC error encountered",
     KIND_HARDWARE, true},
    {217, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "cudaErrorPeerAccessUnsupported",
     "peer access is not supported between these two devices", KIND_WRONG_DEVICE, false},
    {218, "CUDA_ERROR_INVALID_PTX", "cudaErrorInvalidPtx", "a PTX JIT compilation failed",
     KIND_NO_KERNEL_IMAGE, false},
    {220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", "cudaErrorNvlinkUncorrectable",
     "uncorrectable NVLink error detected during the execution", KIND_HARDWARE, true},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "cudaErrorUnsupportedPtxVersion",
     "the provided PTX was compiled with an unsupported toolchain", KIND_NO_KERNEL_IMAGE, false},
    {226, "CUDA_ERROR_CONTAINED", "cudaErrorContained",
     "Invalid access of peer GPU memory over nvlink or a hardware error", KIND_ILLEGAL_ADDRESS, true},
    {400, "CUDA_ERROR_INVALID_HANDLE", "cudaErrorInvalidResourceHandle", "invalid resource handle",
     KIND_INVALID_LAUNCH, false},
    {500, "CUDA_ERROR_NOT_FOUND", "cudaErrorSymbolNotFound", "named symbol not found", KIND_LIBRARY_ERROR,
     false},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "cudaErrorIllegalAddress", "an illegal memory access was encountered",
     KIND_ILLEGAL_ADDRESS, true},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "cudaErrorLaunchOutOfResources",
     "too many resources requested for launch", KIND_INVALID_LAUNCH, false},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", "cudaErrorLaunchTimeout", "the launch timed out and was terminated",
     KIND_HANG, true},
    {709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "cudaErrorContextIsDestroyed", "context is destroyed",
     KIND_LIBRARY_ERROR, false},
    {710, "CUDA_ERROR_ASSERT", "cudaErrorAssert", "device-side assert triggered", KIND_DEVICE_ASSERT, true},
    {714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "cudaErrorHardwareStackError", "hardware stack error",
     KIND_LAUNCH_FAILURE, true},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "cudaErrorIllegalInstruction",
     "an illegal instruction was encountered", KIND_ILLEGAL_INSTRUCTION, true},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "cudaErrorMisalignedAddress", "misaligned address",
     KIND_MISALIGNED, true},
    {717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", "cudaErrorInvalidAddressSpace",
     "operation not supported on global/shared address space", KIND_ILLEGAL_ADDRESS, true},
    {718, "CUDA_ERROR_INVALID_PC", "cudaErrorInvalidPc", "invalid program counter", KIND_ILLEGAL_INSTRUCTION,
     true},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "cudaErrorLaunchFailure", "unspecified launch failure",
     KIND_LAUNCH_FAILURE, true},
    {720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "cudaErrorCooperativeLaunchTooLarge",
     "too many blocks in cooperative launch", KIND_INVALID_LAUNCH, false},
    {721, "CUDA_ERROR_TENSOR_MEMORY_LEAK", "cudaErrorTensorMemoryLeak", "tensor memory not completely freed",
     KIND_LAUNCH_FAILURE, true},
    {801, "CUDA_ERROR_NOT_SUPPORTED", "cudaErrorNotSupported", "operation not supported", KIND_LIBRARY_ERROR,
     false},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", "cudaErrorSystemNotReady", "system not yet initialized",
     KIND_LIBRARY_ERROR, false},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "cudaErrorSystemDriverMismatch",
     "system has unsupported display driver / cuda driver combination", KIND_LIBRARY_ERROR, false},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "cudaErrorCompatNotSupportedOnDevice",
     "forward compatibility was attempted on non supported HW", KIND_LIBRARY_ERROR, false},
    {900, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", "cudaErrorStreamCaptureUnsupported",
     "operation not permitted when stream is capturing", KIND_FAILED_CAPTURE, false},
    {901, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", "cudaErrorStreamCaptureInvalidated",
     "operation failed due to a previous error during capture", KIND_FAILED_CAPTURE, false},
    {902, "CUDA_ERROR_STREAM_CAPTURE_MERGE", "cudaErrorStreamCaptureMerge",
     "operation would result in a merge of separate capture sequences", KIND_FAILED_CAPTURE, false},
    {903, "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", "cudaErrorStreamCaptureUnmatched",
     "capture was not ended in the same stream as it began", KIND_FAILED_CAPTURE, false},
    {904, "CUDA_ERROR_STREAM_CAPTURE_UNJOINED", "cudaErrorStreamCaptureUnjoined",
     "capturing stream has unjoined work", KIND_FAILED_CAPTURE, false},
    {905, "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", "cudaErrorStreamCaptureIsolation",
     "dependency created on uncaptured work in another stream", KIND_FAILED_CAPTURE, false},
    {906, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", "cudaErrorStreamCaptureImplicit",
     "operation would make the legacy stream depend on a capturing blocking stream", KIND_FAILED_CAPTURE,
     false},
    {907, "CUDA_ERROR_CAPTURED_EVENT", "cudaErrorCapturedEvent",
     "operation not permitted on an event last recorded in a capturing stream", KIND_FAILED_CAPTURE, false},
    {908, "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", "cudaErrorStreamCaptureWrongThread",
     "attempt to terminate a thread-local capture sequence from another thread", KIND_FAILED_CAPTURE, false},
    {912, "CUDA_ERROR_INVALID_CLUSTER_SIZE", "cudaErrorInvalidClusterSize", "cluster misconfiguration",
     KIND_INVALID_LAUNCH, false},
    {999, "CUDA_ERROR_UNKNOWN", "cudaErrorUnknown", "unknown error", KIND_LIBRARY_ERROR, false},
};

const struct cuda_error *errors_at(size_t index)
{
    return index < sizeof errors / sizeof *errors ? &errors[index] : NULL;
}

const struct cuda_error *errors_by_code(int64_t code)
{
    const struct cuda_error *error;
    for (size_t i = 0; (error = errors_at(i)); i++)
        if (error->code == code)
            return error;
    return NULL;
}

static const char *whole(const char *text, const char *words)
{
    size_t length = strlen(words);
    for (const char *at = text; (at = strstr(at, words)); at++)
        if (!isalnum((unsigned char)at[length]) && at[length] != '_')
            return at;
    return NULL;
}

/* Of two messages that begin alike, the longer stands first in the table. */
const struct cuda_error *errors_in_text(const char *text)
{
    const struct cuda_error *error, *first = NULL;
    const char *first_at = NULL;
    for (size_t i = 0; (error = errors_at(i)); i++) {
        const char *const spellings[] = {error->name, error->runtime_name, error->message};
        for (size_t j = 0; j < sizeof spellings / sizeof *spellings; j++) {
            const char *at = whole(text, spellings[j]);
            if (at && (!first || at < first_at)) {
                first = error;
                first_at = at;
            }
        }
    }
    return first;
}
