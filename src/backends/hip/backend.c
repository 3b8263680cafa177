/* The HIP back end: CUDA's code over the adapter. It has no images, and no kernels but the probe,
 * which is compiled for the device when memory is first shared. */
#include "backends/hip/runtime.h"

#include <stdlib.h>

static const char probe_source[] =
    "extern \"C\" __attribute__((global))\n"
    "void gf_probe(unsigned *dst, const unsigned *src, unsigned long long size)\n"
    "{\n"
    "    for (unsigned i = __builtin_amdgcn_workitem_id_x(); i < size / 4; i += 64)\n"
    "        dst[i] = src[i];\n"
    "}\n";

static ferry_status load_probe(gf_cuda_device *device)
{
    gf_cuda_kernels *kernels = &device->kernels;
    if (!kernels->module) {
        char *code = NULL;
        GF_TRY(gf_hip_compile(probe_source, &code));
        ferry_status status = GF_CU(device, ModuleLoadData, &kernels->module, code);
        free(code);
        GF_TRY(status);
    }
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
