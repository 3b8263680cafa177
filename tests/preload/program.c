/* A CUDA program that knows nothing of gpuferry. Its argument says how it finds the driver's
 * copies: "linked", or "looked-up" as the CUDA runtime does. It makes 3 large pageable downloads, 2
 * such uploads, 2 other large copies and 1 small one. */
#include "cuda_api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIZE (((size_t)9 << 20) + 5)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define PROTOTYPE(name, suffix, parameters) CUresult cu##name##suffix parameters;
GF_CUDA_FUNCTIONS(PROTOTYPE)
GF_CUDA_CLIENT_FUNCTIONS(PROTOTYPE)
CUresult cuMemcpyHtoD_v2(CUdeviceptr dst, const void *src, size_t size);

#define EXPECT(condition) \
    ((condition) ? (void)0 : (puts("failed: " #condition), exit(EXIT_FAILURE)))
#define CU(call) EXPECT((call) == CUDA_SUCCESS)

static __typeof__(cuMemcpyHtoD_v2) *upload = cuMemcpyHtoD_v2;
static __typeof__(cuMemcpyDtoHAsync_v2) *download = cuMemcpyDtoHAsync_v2;
static __typeof__(cuMemcpyAsync) *copy = cuMemcpyAsync;

static void look_up(void)
{
    CUresult (*find)(const char *, void *, int, uint64_t, int *) =
        (__typeof__(find))(uintptr_t)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    CUresult (*future)(void) = NULL;
    CU(find("cuGetProcAddress", (void *)&find, 12000, 0, NULL));
    CU(find("cuMemcpyHtoD", (void *)&upload, 12000, 0, NULL));
    CU(find("cuMemcpyDtoHAsync", (void *)&download, 12000, 0, NULL));
    CU(find("cuMemcpyAsync", (void *)&copy, 12000, 0, NULL));
    if (find("cuMemcpyAsync", (void *)&future, 99000, 0, NULL) == CUDA_SUCCESS && future)
        EXPECT(future() == CUDA_ERROR_NOT_SUPPORTED);
}

static bool is_all(const unsigned char *bytes, unsigned char value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, SIZE - 1) == 0;
}

int main(int argc, char **argv)
{
    /* The next definition after this program's is the preloaded one, if there is one. */
    EXPECT((uintptr_t)dlsym(RTLD_NEXT, "cuMemcpyAsync") == (uintptr_t)cuMemcpyAsync);
    if (argc > 1 && strcmp(argv[1], "looked-up") == 0)
        look_up();
    static unsigned char host[SIZE];
    CUcontext context = NULL;
    CUstream stream = NULL;
    CUdeviceptr device = 0;
    void *pinned = NULL;
    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    CU(cuCtxPushCurrent_v2(context));
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuMemAlloc_v2(&device, SIZE));
    CU(cuMemHostAlloc(&pinned, SIZE, 0));

    CU(cuMemsetD8Async(device, 1, SIZE, stream));
    CU(download(host, device, SIZE, stream));
    EXPECT(is_all(host, 1));

    /* The source is reused at once, and the upload comes out on top of the work before it. */
    CU(cuMemsetD8Async(device, 2, SIZE, stream));
    CU(copy(device, (uintptr_t)memset(host, 3, SIZE), SIZE, stream));
    CU(copy((uintptr_t)memset(host, 4, SIZE), device, SIZE, stream));
    EXPECT(is_all(host, 3));

    CU(upload(device, memset(host, 5, SIZE), SIZE));
    CU(download(pinned, device, SIZE, NULL));
    CU(cuStreamSynchronize(NULL));
    EXPECT(is_all(pinned, 5));
    CU(upload(device, memset(pinned, 6, SIZE), SIZE));
    CU(download(host, device, SIZE, NULL));
    EXPECT(is_all(host, 6));
    CU(upload(device, host, 100));

    EXPECT(download(memset(host, 7, SIZE), device + (SIZE >> 1), SIZE, stream) ==
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(is_all(host, 7));
    return EXIT_SUCCESS;
}
