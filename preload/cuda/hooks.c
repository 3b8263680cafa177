/* The functions that take the place of the CUDA driver's. */
#include "cuda/driver.h"

#include <string.h>

/* ---- Copies. Each has a twin for programs whose null stream is the thread's own. ---- */

#define PLAIN(own) ((cuda_copy){.base = {.next = next}, .vendor = &nvidia, .per_thread = (own)})
#define ASYNC(own)                                                \
    ((cuda_copy){.base = {.next = next, .is_asynchronous = true}, \
                 .vendor = &nvidia,                               \
                 .per_thread = (own),                             \
                 .stream = stream})

/* A host pointer is passed just like a CUdeviceptr. */
#define FLAT(X, name, abi, version, way)                                                \
    X(name, abi, version, false, (CUdeviceptr dst, CUdeviceptr src, size_t size),       \
      cuda_copy_flat(PLAIN(false), way, dst, src, size))                                \
    X(name, abi##_ptds, version, true, (CUdeviceptr dst, CUdeviceptr src, size_t size), \
      cuda_copy_flat(PLAIN(true), way, dst, src, size))                                 \
    X(name##Async, abi, version, false,                                                 \
      (CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream),                 \
      cuda_copy_flat(ASYNC(false), way, dst, src, size))                                \
    X(name##Async, abi##_ptsz, version, true,                                           \
      (CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream),                 \
      cuda_copy_flat(ASYNC(true), way, dst, src, size))

#define PLAIN_BOX(X, name, type, handle)                                         \
    X(name, _v2, 11030, false, (const type *given), handle(PLAIN(false), given)) \
    X(name, _v2_ptds, 11030, true, (const type *given), handle(PLAIN(true), given))
#define ASYNC_BOX(X, name, type, handle)                                                          \
    X(name, _v2, 11030, false, (const type *given, CUstream stream), handle(ASYNC(false), given)) \
    X(name, _v2_ptsz, 11030, true, (const type *given, CUstream stream), handle(ASYNC(true), given))

#define PIECES                                                         \
    CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count, \
        CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count
#define BATCH(has_index, index) \
    (&(cuda_batch){dsts, srcs, sizes, count, attributes, starts, attribute_count, has_index, index})
#define BOX_BATCH(has_index, index) (&(cuda_box_batch){count, boxes, flags, has_index, index})
#define BATCHES(X, suffix, own)                                                           \
    X(cuMemcpyBatchAsync, suffix, 12080, own, (PIECES, size_t * failed, CUstream stream), \
      cuda_copy_batch(ASYNC(own), BATCH(true, failed)))                                   \
    X(cuMemcpyBatchAsync, _v2##suffix, 13000, own, (PIECES, CUstream stream),             \
      cuda_copy_batch(ASYNC(own), BATCH(false, NULL)))                                    \
    X(cuMemcpy3DBatchAsync, suffix, 12080, own,                                           \
      (size_t count, batched_box * boxes, size_t * failed, unsigned long long flags,      \
       CUstream stream),                                                                  \
      cuda_copy_box_batch(ASYNC(own), BOX_BATCH(true, failed)))                           \
    X(cuMemcpy3DBatchAsync, _v2##suffix, 13000, own,                                      \
      (size_t count, batched_box * boxes, unsigned long long flags, CUstream stream),     \
      cuda_copy_box_batch(ASYNC(own), BOX_BATCH(false, NULL)))

/* ---- The end of a context ---- */

static CUresult destroy_context(callee next, CUcontext context)
{
    if (!next.function)
        return RUN_ERROR_NOT_FOUND;
    attachments_drop_context(API_CUDA, context);
    return ((CUresult(*)(CUcontext))next.function)(context);
}

/* Only afterwards is it known whether a release was the last. */
static CUresult end_primary_context(callee next, CUdevice device, bool is_reset)
{
    if (!next.function)
        return RUN_ERROR_NOT_FOUND;
    CUresult result = ((CUresult(*)(CUdevice))next.function)(device);
    cuda_note_primary_end(device, is_reset && result == CUDA_SUCCESS);
    return result;
}

#define CONTEXT_ENDS(X, abi, destroy_version, primary_version)                   \
    X(cuCtxDestroy, abi, destroy_version, false, (CUcontext context),            \
      destroy_context(next, context))                                            \
    X(cuDevicePrimaryCtxRelease, abi, primary_version, false, (CUdevice device), \
      end_primary_context(next, device, false))                                  \
    X(cuDevicePrimaryCtxReset, abi, primary_version, false, (CUdevice device),   \
      end_primary_context(next, device, true))

/* ---- Finding functions by name ---- */

typedef struct request {
    callee finder;
    bool has_status; /* among the finder's parameters */
    const char *name;
    uint64_t flags;
} request;

static CUresult find_and_hook(request asked, void **function, int version, int *status);

/* X(the name that cuGetProcAddress() takes, the symbol's suffix, a version of CUDA in which the
 * name has these parameters, whether it is a twin, parameters, body) */
#define HOOKS(X)                                                                     \
    FLAT(X, cuMemcpy, , 11030, WAY_ANY)                                              \
    FLAT(X, cuMemcpyHtoD, _v2, 11030, WAY_UP)                                        \
    FLAT(X, cuMemcpyDtoH, _v2, 11030, WAY_DOWN)                                      \
    PLAIN_BOX(X, cuMemcpy2D, CUDA_MEMCPY2D, cuda_copy_2d)                            \
    PLAIN_BOX(X, cuMemcpy2DUnaligned, CUDA_MEMCPY2D, cuda_copy_2d)                   \
    ASYNC_BOX(X, cuMemcpy2DAsync, CUDA_MEMCPY2D, cuda_copy_2d)                       \
    PLAIN_BOX(X, cuMemcpy3D, CUDA_MEMCPY3D, cuda_copy_3d)                            \
    ASYNC_BOX(X, cuMemcpy3DAsync, CUDA_MEMCPY3D, cuda_copy_3d)                       \
    BATCHES(X, , false)                                                              \
    BATCHES(X, _ptsz, true)                                                          \
    CONTEXT_ENDS(X, _v2, 11030, 11030)                                               \
    CONTEXT_ENDS(X, , 2000, 7000)                                                    \
    X(cuGetProcAddress, , 11030, false,                                              \
      (const char *name, void **function, int version, uint64_t flags),              \
      find_and_hook((request){next, false, name, flags}, function, version, NULL))   \
    X(cuGetProcAddress, _v2, 12000, false,                                           \
      (const char *name, void **function, int version, uint64_t flags, int *status), \
      find_and_hook((request){next, true, name, flags}, function, version, status))

#define DEFINE(name, suffix, version, is_twin, parameters, body) \
    DEFINE_HOOK(CUresult, name##suffix, parameters, body)
HOOKS(DEFINE)

#define ADDRESS(name, suffix, ...) &hook_##name##suffix,
hook *const cuda_hooks[] = {HOOKS(ADDRESS) NULL};

#define DESCRIBE(name, suffix, version, is_twin, ...) {#name, version, is_twin},
static const struct description {
    const char *name;
    int version;
    bool is_twin;
} descriptions[] = {HOOKS(DESCRIBE)};

static CUresult find(const request *asked, void **function, int version, int *status)
{
    typedef CUresult with_status(const char *, void **, int, uint64_t, int *);
    typedef CUresult without(const char *, void **, int, uint64_t);
    if (asked->has_status)
        return ((with_status *)asked->finder.function)(asked->name, function, version, asked->flags,
                                                       status);
    return ((without *)asked->finder.function)(asked->name, function, version, asked->flags);
}

/* A version with other parameters has another address, and is left alone. */
static CUresult find_and_hook(request asked, void **function, int version, int *status)
{
    if (!asked.finder.function)
        return RUN_ERROR_NOT_FOUND;
    CUresult result = find(&asked, function, version, status);
    if (result != CUDA_SUCCESS || !*function)
        return result;
    bool wants_twin =
        (asked.flags & RUN_PER_THREAD_STREAM) && strncmp(asked.name, "cuMemcpy", 8) == 0;
    for (size_t i = 0; i < COUNT(descriptions); i++) {
        const struct description *known = &descriptions[i];
        void *address = NULL;
        if (known->is_twin == wants_twin && strcmp(known->name, asked.name) == 0 &&
            find(&asked, &address, known->version, NULL) == CUDA_SUCCESS && address == *function) {
            *function = entry_point_for(cuda_hooks[i], address);
            break;
        }
    }
    return result;
}
