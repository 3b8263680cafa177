/* The DirectGMA stand-in as a layer for OPENCL_LAYERS, and as a card for `gpuferry stream`. */
#include "rings/directgma.h"

#include <CL/cl_layer.h>
#include <string.h>

#define CHANGED(X)                            \
    X(GetDeviceInfo)                          \
    X(GetExtensionFunctionAddressForPlatform) \
    X(CreateBuffer)                           \
    X(ReleaseMemObject)                       \
    X(EnqueueReadBuffer)                      \
    X(EnqueueCopyBuffer)

void card_write(uint64_t bus_address, const void *bytes, size_t size);
void card_write(uint64_t bus_address, const void *bytes, size_t size)
{
    directgma_write(bus_address, bytes, size);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch ours; /* the loader fills in what stays NULL */
    gf_opencl_driver driver = {0};
#define TAKE(name) driver.name = target_dispatch->cl##name;
    CHANGED(TAKE)
    directgma_add(&driver);
#define GIVE(name) ours.cl##name = driver.name;
    CHANGED(GIVE)
    cl_uint known = sizeof ours / sizeof(void *);
    *num_entries_ret = num_entries < known ? num_entries : known;
    *layer_dispatch_ret = &ours;
    return CL_SUCCESS;
}
