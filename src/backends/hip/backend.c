/* The HIP back end: CUDA's code over the adapter. It has no images, and no kernels but the probe,
 * which is compiled for the device when memory is first shared. */
#include "backends/hip/runtime.h"

#include <stdlib.h>

#define MOST_DEVICES 256

static const char probe_source[] =
    "extern \"C\" __attribute__((global))\n"
    "void gf_probe(unsigned *dst, const unsigned *src, unsigned long long size)\n"
    "{\n"
    "    for (unsigned i = __builtin_amdgcn_workitem_id_x(); i < size / 4; i += 64)\n"
    "        dst[i] = src[i];\n"
    "}\n";

/* Compiling takes a good part of a second, so each device's code is kept for all its contexts. */
ferry_status gf_hip_probe_code(int ordinal, const char **code)
{
    static _Atomic(char *) kept[MOST_DEVICES];
    if (ordinal >= MOST_DEVICES)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "only the first %d devices are probed",
                       MOST_DEVICES);
    char *compiled = NULL;
    if (!kept[ordinal])
        GF_TRY(gf_hip_compile(probe_source, &compiled));
    char *none = NULL;
    if (!atomic_compare_exchange_strong(&kept[ordinal], &none, compiled))
        free(compiled);
    *code = kept[ordinal];
    return FERRY_OK;
}

static ferry_status load_probe(gf_cuda_device *device)
{
    gf_cuda_kernels *kernels = &device->kernels;
    const char *code = NULL;
    GF_TRY(gf_hip_probe_code(device->ordinal, &code));
    if (!kernels->module)
        GF_TRY(GF_CU(device, ModuleLoadData, &kernels->module, code));
    return GF_CU(device, ModuleGetFunction, &kernels->probe, kernels->module, "gf_probe");
}

static ferry_status probe(gf_device *device, gf_memory *dst, gf_memory *src, size_t offset,
                          size_t size)
{
    if (!gf_cuda(device)->kernels.probe)
        GF_TRY(load_probe(gf_cuda(device)));
    return gf_cuda_run_probe(device, dst, src, offset, size);
}

static const gf_share_table shares = {
    .needs_pin = true,
    .attach = gf_cuda_share_attach,
    .detach = gf_cuda_share_detach,
    .probe = probe,
};

static ferry_status describe(size_t index, ferry_device_info *info)
{
    return gf_cuda_describe(&gf_amd, index, info);
}

static ferry_status open_device(size_t index, gf_device **device)
{
    return gf_cuda_open(&gf_amd, index, device);
}

const gf_backend gf_hip_backend = {
    GF_CUDA_COMMON_SLOTS, .name = "hip",     .describe = describe,
    .open = open_device,  .shares = &shares,
};
