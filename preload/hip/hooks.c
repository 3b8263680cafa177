/* The functions that take the place of the HIP runtime's. They have no symbol versions, and so
 * serve a program whichever it was linked to. */
#include "cuda/boxes.h"
#include "hip/runtime.h"

#include <string.h>

/* ---- Copies that name their direction. One that blocks may still have a stream. ---- */

typedef struct kind_arguments {
    hipMemcpyKind kind;
    bool takes_stream;
} kind_arguments;

static CUresult call_flat(const box_copy *call, const ferry_strides *part)
{
    typedef CUresult with_stream(CUdeviceptr, CUdeviceptr, size_t, hipMemcpyKind, CUstream);
    typedef CUresult without(CUdeviceptr, CUdeviceptr, size_t, hipMemcpyKind);
    const kind_arguments *given = call->given;
    any_function next = call->cuda.base.next.function;
    size_t size = (part ? part : &call->box)->width;
    if (given->takes_stream)
        return ((with_stream *)next)(call->to.address, call->from.address, size, given->kind,
                                     call->cuda.stream);
    return ((without *)next)(call->to.address, call->from.address, size, given->kind);
}

static CUresult call_rows(const box_copy *call, const ferry_strides *part)
{
    typedef CUresult with_stream(CUdeviceptr, size_t, CUdeviceptr, size_t, size_t, size_t,
                                 hipMemcpyKind, CUstream);
    typedef CUresult without(CUdeviceptr, size_t, CUdeviceptr, size_t, size_t, size_t,
                             hipMemcpyKind);
    const kind_arguments *given = call->given;
    any_function next = call->cuda.base.next.function;
    const ferry_strides *box = part ? part : &call->box;
    if (given->takes_stream)
        return ((with_stream *)next)(call->to.address, call->to.pitch, call->from.address,
                                     call->from.pitch, box->width, box->height, given->kind,
                                     call->cuda.stream);
    return ((without *)next)(call->to.address, call->to.pitch, call->from.address, call->from.pitch,
                             box->width, box->height, given->kind);
}

static box_copy with_kind(cuda_copy call, const kind_arguments *given, CUdeviceptr dst,
                          size_t dst_pitch, CUdeviceptr src, size_t src_pitch)
{
    return (box_copy){.cuda = call,
                      .given = given,
                      .declared = given->kind == hipMemcpyDefault        ? WAY_ANY
                                  : given->kind == hipMemcpyHostToDevice ? WAY_UP
                                  : given->kind == hipMemcpyDeviceToHost ? WAY_DOWN
                                                                         : WAY_NEITHER,
                      .to = {.type = RUN_MEMORY_UNIFIED, .address = dst, .pitch = dst_pitch},
                      .from = {.type = RUN_MEMORY_UNIFIED, .address = src, .pitch = src_pitch}};
}

static CUresult copy_flat(cuda_copy call, kind_arguments given, CUdeviceptr dst, CUdeviceptr src,
                          size_t size)
{
    box_copy whole = with_kind(call, &given, dst, size, src, size);
    whole.call_driver = call_flat;
    return cuda_copy_box(&whole, size, 1, 1);
}

static CUresult copy_rows(cuda_copy call, kind_arguments given, CUdeviceptr dst, size_t dst_pitch,
                          CUdeviceptr src, size_t src_pitch, size_t width, size_t height)
{
    box_copy whole = with_kind(call, &given, dst, dst_pitch, src, src_pitch);
    whole.call_driver = call_rows;
    whole.has_pitches = true;
    return cuda_copy_box(&whole, width, height, 1);
}

/* ---- Copies that take a struct ---- */

/* ROCm 6 renumbered the kinds of memory. */
static bool choose_address(cuda_side *side, unsigned type, const void *host, CUdeviceptr device)
{
    bool is_host = type == GF_HIP_MEMORY_HOST(hip_major());
    side->type = is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    side->address = is_host ? (uintptr_t)host : device;
    return is_host || type == GF_HIP_MEMORY_DEVICE(hip_major());
}

static bool interpret_2d(box_copy *call)
{
    const CUDA_MEMCPY2D *given = call->given;
    call->to = (cuda_side){.origin = {given->dstXInBytes, given->dstY}, .pitch = given->dstPitch};
    call->from = (cuda_side){.origin = {given->srcXInBytes, given->srcY}, .pitch = given->srcPitch};
    return choose_address(&call->to, given->dstMemoryType, given->dstHost, given->dstDevice) &&
           choose_address(&call->from, given->srcMemoryType, given->srcHost, given->srcDevice);
}

static CUresult copy_2d(cuda_copy call, const CUDA_MEMCPY2D *given)
{
    box_copy whole = {.cuda = call,
                      .call_driver = cuda_call_2d,
                      .given = given,
                      .interpret = interpret_2d,
                      .has_pitches = true};
    return cuda_copy_box(&whole, given ? given->WidthInBytes : 0, given ? given->Height : 0, 1);
}

static CUresult call_3d(const box_copy *call, const ferry_strides *part)
{
    (void)part;
    return cuda_call_with_struct(&call->cuda, call->given);
}

static bool refuse(box_copy *call)
{
    (void)call;
    return false;
}

/* These are only counted. The runtime checks them by rules of its own, which change with its
 * version, and which a first part does not put to the test. */
static CUresult copy_3d(cuda_copy call, const char *given)
{
    box_copy whole = {.cuda = call, .call_driver = call_3d, .given = given, .interpret = refuse};
    size_t extent[3] = {0};
    if (given)
        memcpy(extent, given + RUN_HIP_EXTENT_AT, sizeof extent);
    return cuda_copy_box(&whole, extent[0], extent[1], extent[2]);
}

/* ---- Other calls that the launcher must know of ---- */

static CUresult reset_device(callee next)
{
    if (!next.function)
        return RUN_ERROR_NOT_FOUND;
    hip_note_reset(next.driver);
    return ((CUresult(*)(void))next.function)();
}

static CUresult create_stream(callee next, CUstream *stream, unsigned flags, int priority)
{
    if (!next.function)
        return RUN_ERROR_NOT_FOUND;
    hip_note_priority(priority);
    return ((CUresult(*)(CUstream *, unsigned, int))next.function)(stream, flags, priority);
}

/* ---- The hooks. A name that ends in _spt makes the null stream the thread's own. ---- */

#define CALL(own, asynchronous, on)                                         \
    ((cuda_copy){.base = {.next = next, .is_asynchronous = (asynchronous)}, \
                 .vendor = &amd,                                            \
                 .per_thread = (own),                                       \
                 .stream = (on)})
#define PLAIN(own) CALL(own, false, NULL)
#define ASYNC(own) CALL(own, true, stream)
#define KIND(takes_stream) ((kind_arguments){kind, takes_stream})

#define FLAT CUdeviceptr dst, CUdeviceptr src, size_t size
#define ROWS                                                                            \
    CUdeviceptr dst, size_t dst_pitch, CUdeviceptr src, size_t src_pitch, size_t width, \
        size_t height

#define TWINS(X, suffix, own)                                                            \
    X(hipMemcpy##suffix, (FLAT, hipMemcpyKind kind),                                     \
      copy_flat(PLAIN(own), KIND(false), dst, src, size))                                \
    X(hipMemcpyAsync##suffix, (FLAT, hipMemcpyKind kind, CUstream stream),               \
      copy_flat(ASYNC(own), KIND(true), dst, src, size))                                 \
    X(hipMemcpy2D##suffix, (ROWS, hipMemcpyKind kind),                                   \
      copy_rows(PLAIN(own), KIND(false), dst, dst_pitch, src, src_pitch, width, height)) \
    X(hipMemcpy2DAsync##suffix, (ROWS, hipMemcpyKind kind, CUstream stream),             \
      copy_rows(ASYNC(own), KIND(true), dst, dst_pitch, src, src_pitch, width, height))  \
    X(hipMemcpy3D##suffix, (const char *given), copy_3d(PLAIN(own), given))              \
    X(hipMemcpy3DAsync##suffix, (const char *given, CUstream stream), copy_3d(ASYNC(own), given))

#define ONE_WAY(X, name, way)                                          \
    X(name, (FLAT), cuda_copy_flat(PLAIN(false), way, dst, src, size)) \
    X(name##Async, (FLAT, CUstream stream), cuda_copy_flat(ASYNC(false), way, dst, src, size))

/* X(name, parameters, body) */
#define HOOKS(X)                                                                      \
    TWINS(X, , false)                                                                 \
    TWINS(X, _spt, true)                                                              \
    ONE_WAY(X, hipMemcpyHtoD, WAY_UP)                                                 \
    ONE_WAY(X, hipMemcpyDtoH, WAY_DOWN)                                               \
    X(hipMemcpyWithStream, (FLAT, hipMemcpyKind kind, CUstream stream),               \
      copy_flat(CALL(false, false, stream), KIND(true), dst, src, size))              \
    X(hipMemcpyParam2D, (const CUDA_MEMCPY2D *given), copy_2d(PLAIN(false), given))   \
    X(hipMemcpyParam2DAsync, (const CUDA_MEMCPY2D *given, CUstream stream),           \
      copy_2d(ASYNC(false), given))                                                   \
    X(hipDeviceReset, (void), reset_device(next))                                     \
    X(hipStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority), \
      create_stream(next, stream, flags, priority))

#define DEFINE(name, parameters, body) DEFINE_HOOK(CUresult, name, parameters, body)
HOOKS(DEFINE)

#define ADDRESS(name, ...) &hook_##name,
hook *const hip_hooks[] = {HOOKS(ADDRESS) NULL};
