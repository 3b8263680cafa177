/* Compiles only if our declarations of HIP's API agree with AMD's headers. */
#define __HIP_PLATFORM_AMD__ /* NOLINT(bugprone-reserved-identifier) */
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include "../../../preload/hip/declarations.h"
#include "cuda_api.h"
#include "hip_api.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs);
GF_HIP_CONSTANTS(SAME)
SAME(GF_HIP_MEMORY_HOST(HIP_VERSION_MAJOR), hipMemoryTypeHost)
SAME(GF_HIP_MEMORY_DEVICE(HIP_VERSION_MAJOR), hipMemoryTypeDevice)
SAME(GF_HIP_MAJOR(HIP_VERSION), HIP_VERSION_MAJOR)
SAME(GF_HIP_MINOR(HIP_VERSION), HIP_VERSION_MINOR)

/* What the adapter passes through as it is. */
SAME(CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue)
SAME(CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory)
SAME(CUDA_ERROR_DEINITIALIZED, hipErrorDeinitialized)
SAME(CUDA_ERROR_ECC_UNCORRECTABLE, hipErrorECCNotCorrectable)
SAME(CUDA_ERROR_NOT_READY, hipErrorNotReady)
SAME(CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress)
SAME(CUDA_ERROR_CONTEXT_IS_DESTROYED, hipErrorContextIsDestroyed)
SAME(CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure)
SAME(CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported)
SAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, hipErrorStreamCaptureImplicit)
SAME(CU_EVENT_DISABLE_TIMING, hipEventDisableTiming)
SAME(CU_MEMHOSTALLOC_PORTABLE, hipHostMallocPortable)
SAME(CU_MEMHOSTALLOC_DEVICEMAP, hipHostMallocMapped)
SAME(CU_MEMHOSTREGISTER_PORTABLE, hipHostRegisterPortable)
SAME(CU_MEMHOSTREGISTER_DEVICEMAP, hipHostRegisterMapped)
SAME(CU_POINTER_ATTRIBUTE_BUFFER_ID, HIP_POINTER_ATTRIBUTE_BUFFER_ID)
SAME(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR)
SAME(CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed)
SAME(CU_STREAM_CAPTURE_STATUS_NONE, hipStreamCaptureStatusNone)
SAME(CU_STREAM_NON_BLOCKING, hipStreamNonBlocking)

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and member names */
#define SAME_TYPE(result, name, parameters) \
    _Static_assert(_Generic(&hip##name, result(*) parameters : 1, default : 0), #name);
#define SAME_FUNCTION(name, parameters, arguments) SAME_TYPE(hipError_t, name, parameters)
GF_HIP_FUNCTIONS(SAME_FUNCTION)
GF_HIP_QUESTIONS(SAME_TYPE)

#define SAME_FIELD(field) \
    SAME(offsetof(gf_declared_hipPointerAttribute_t, field), offsetof(hipPointerAttribute_t, field))
/* NOLINTEND(bugprone-macro-parentheses) */
SAME_FIELD(device)
SAME_FIELD(devicePointer)
SAME_FIELD(isManaged)
SAME(sizeof(gf_declared_hipPointerAttribute_t), sizeof(hipPointerAttribute_t))

/* The launcher's. */
SAME(RUN_ERROR_NOT_FOUND, hipErrorNotFound)
SAME(RUN_HIP_EXTENT_AT, offsetof(hipMemcpy3DParms, extent))
SAME(sizeof(CUDA_MEMCPY2D), sizeof(hip_Memcpy2D))
/* NOLINTBEGIN(bugprone-macro-parentheses): member names */
#define SAME_IN_2D(field) SAME(offsetof(CUDA_MEMCPY2D, field), offsetof(hip_Memcpy2D, field))
#define SAME_SIDE(end)        \
    SAME_IN_2D(end##XInBytes) \
    SAME_IN_2D(end##Y)        \
    SAME_IN_2D(end##MemoryType) SAME_IN_2D(end##Host) SAME_IN_2D(end##Device) SAME_IN_2D(end##Pitch)
/* NOLINTEND(bugprone-macro-parentheses) */
SAME_SIDE(src)
SAME_SIDE(dst)
SAME_IN_2D(WidthInBytes)
SAME_IN_2D(Height)
