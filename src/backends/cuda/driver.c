#include "backends/cuda/driver.h"

#include "base/once.h"

#include <string.h>

extern const struct gf_backend gf_cuda_backend;

static ferry_status load_once(void)
{
    void *library = gf_library_open(GF_CUDA_LIBRARY);
    if (!library)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "NVIDIA's driver is not installed (%s)",
                       gf_library_error());
#define LOAD(name, suffix, parameters) \
    gf_nvidia.name = (__typeof__(gf_nvidia.name))gf_library_symbol(library, "cu" #name #suffix);
    GF_CUDA_FUNCTIONS(LOAD)
#define REQUIRE(name, suffix, parameters)     \
    if (!gf_nvidia.name)                      \
        return gf_fail(FERRY_ERROR_NO_DEVICE, \
                       "NVIDIA's driver has no cu" #name "; version 470 or later is needed");
    GF_CUDA_470_FUNCTIONS(REQUIRE)
    return GF_CU_WITH(&gf_nvidia, Init, 0) == FERRY_OK ? FERRY_OK : FERRY_ERROR_NO_DEVICE;
}

static ferry_status load(void)
{
#ifdef GF_WITHOUT_CUDA
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without CUDA");
#endif
    static gf_once once = GF_ONCE_INIT;
    return gf_once_until_ok(&once, load_once);
}

gf_cuda_driver gf_nvidia = {
    .backend = &gf_cuda_backend,
    .title = "CUDA",
    .load = load,
    /* The driver puts up to 64 KiB into the command itself. Above half that, staging is quicker. */
    .small_upload = 32 * GF_KIB,
    .takes_mixed_stores = true,
};

/* After these, every call in the context fails. */
static bool is_fatal(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return CUDA_ERROR_HARDWARE_STACK_ERROR <= result && result <= CUDA_ERROR_LAUNCH_FAILED;
    }
}

ferry_status gf_cuda_check(const gf_cuda_driver *driver, CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return FERRY_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return FERRY_PENDING;
    if (driver->failed_call)
        function = driver->failed_call();
    const char *name = NULL;
    const char *meaning = NULL;
    driver->GetErrorName(result, &name);
    driver->GetErrorString(result, &meaning);
    bool explains = meaning && !(name && strcmp(name, meaning) == 0); /* ROCm 5 repeats the name */
    gf_set_error("%s failed with %s (%u)%s%s", function, name ? name : "an unknown error", result,
                 explains ? ": " : "", explains ? meaning : "");
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FERRY_ERROR_NO_MEMORY;
    return is_fatal(result) ? FERRY_ERROR_DEVICE_LOST : FERRY_ERROR_DRIVER;
}

ferry_status gf_cuda_find_range(const gf_cuda_driver *driver, const void *pointer,
                                gf_cuda_range *range)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    void *values[] = {&range->type,    &range->managed, &range->ordinal,
                      &range->context, &range->start,   &range->size};
    *range = (gf_cuda_range){0};
    return GF_CU_WITH(driver, PointerGetAttributes, GF_COUNT(attributes), attributes, values,
                      gf_cuda_address(pointer));
}
