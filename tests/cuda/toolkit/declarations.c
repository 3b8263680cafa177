/* Compiles only if our declarations of CUDA's API agree with NVIDIA's header. */
#include <cuda.h>

#include "cuda_api.h"

#include <stdio.h>
#include <string.h>

#define SAME_VALUE(name, value) _Static_assert((name) == (value), #name);
GF_CUDA_CONSTANTS(SAME_VALUE)

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and member names */
#define SAME_TYPE(name, suffix, parameters) \
    _Static_assert(_Generic(&cu##name, CUresult(*) parameters : 1, default : 0), #name);
GF_CUDA_FUNCTIONS(SAME_TYPE)
GF_CUDA_CLIENT_FUNCTIONS(SAME_TYPE)

#define SAME_FIELD(type, field)                                                    \
    _Static_assert(offsetof(type, field) == offsetof(gf_declared_##type, field) && \
                       sizeof(type) == sizeof(gf_declared_##type),                 \
                   #field)
/* NOLINTEND(bugprone-macro-parentheses) */
SAME_FIELD(CUDA_MEMCPY2D, srcMemoryType);
SAME_FIELD(CUDA_MEMCPY2D, srcHost);
SAME_FIELD(CUDA_MEMCPY2D, srcDevice);
SAME_FIELD(CUDA_MEMCPY2D, srcArray);
SAME_FIELD(CUDA_MEMCPY2D, srcPitch);
SAME_FIELD(CUDA_MEMCPY2D, dstMemoryType);
SAME_FIELD(CUDA_MEMCPY2D, dstHost);
SAME_FIELD(CUDA_MEMCPY2D, dstDevice);
SAME_FIELD(CUDA_MEMCPY2D, dstArray);
SAME_FIELD(CUDA_MEMCPY2D, dstPitch);
SAME_FIELD(CUDA_MEMCPY2D, WidthInBytes);
SAME_FIELD(CUDA_MEMCPY2D, Height);
SAME_FIELD(CUDA_MEMCPY3D, srcZ);
SAME_FIELD(CUDA_MEMCPY3D, srcMemoryType);
SAME_FIELD(CUDA_MEMCPY3D, srcHost);
SAME_FIELD(CUDA_MEMCPY3D, srcArray);
SAME_FIELD(CUDA_MEMCPY3D, srcPitch);
SAME_FIELD(CUDA_MEMCPY3D, srcHeight);
SAME_FIELD(CUDA_MEMCPY3D, dstZ);
SAME_FIELD(CUDA_MEMCPY3D, dstMemoryType);
SAME_FIELD(CUDA_MEMCPY3D, dstHost);
SAME_FIELD(CUDA_MEMCPY3D, dstArray);
SAME_FIELD(CUDA_MEMCPY3D, dstPitch);
SAME_FIELD(CUDA_MEMCPY3D, dstHeight);
SAME_FIELD(CUDA_MEMCPY3D, WidthInBytes);
SAME_FIELD(CUDA_MEMCPY3D, Depth);
SAME_FIELD(CUDA_ARRAY3D_DESCRIPTOR, Depth);
SAME_FIELD(CUDA_ARRAY3D_DESCRIPTOR, Format);
SAME_FIELD(CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
SAME_FIELD(CUDA_ARRAY3D_DESCRIPTOR, Flags);
SAME_FIELD(CUmemcpyAttributes, srcAccessOrder);
SAME_FIELD(CUstreamBatchMemOpParams, waitValue.address);
SAME_FIELD(CUstreamBatchMemOpParams, waitValue.value);
SAME_FIELD(CUstreamBatchMemOpParams, waitValue.flags);
SAME_FIELD(CUstreamBatchMemOpParams, writeValue.address);
SAME_FIELD(CUstreamBatchMemOpParams, writeValue.value);

#define TEXT(symbol) #symbol
#define EXPANDED(symbol) TEXT(symbol)

/* The header's macros give each function the suffix of its ABI. */
int main(void)
{
    int wrong = 0;
#define SAME_SYMBOL(name, suffix, parameters)                \
    if (strcmp(EXPANDED(cu##name), "cu" #name #suffix) != 0) \
        wrong += puts("the header calls cu" #name " " EXPANDED(cu##name)) > 0;
    GF_CUDA_FUNCTIONS(SAME_SYMBOL)
    GF_CUDA_CLIENT_FUNCTIONS(SAME_SYMBOL)
    return wrong;
}
