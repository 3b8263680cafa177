#include "backends/cuda/convert.h"

#include <stdlib.h>

extern const char gf_conversion_ptx[];

struct gf_converter {
    CUmodule module;
    CUfunction kernel;
};

void gf_cuda_converter_destroy(gf_device *device, gf_converter *converter)
{
    if (converter->module && gf_cuda_is_alive(gf_cuda(device)))
        gf_cu(device)->ModuleUnload(converter->module);
    free(converter);
}

static ferry_status load(gf_device *device, gf_converter *converter)
{
    CUmodule module = NULL;
    GF_TRY(GF_CU(device, ModuleLoadData, &module, gf_conversion_ptx));
    converter->module = module;
    /* With lazy loading, this is what keeps the first launch from waiting for the device. */
    return GF_CU(device, ModuleGetFunction, &converter->kernel, module, "gf_convert");
}

ferry_status gf_cuda_converter_create(gf_device *device, gf_converter **converter)
{
    *converter = calloc(1, sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    ferry_status status = load(device, *converter);
    if (status != FERRY_OK)
        gf_cuda_converter_destroy(device, *converter);
    return status;
}

static size_t room_for_result(const gf_recipe *recipe)
{
    return gf_round_up(gf_recipe_result_bytes(recipe), 256);
}

size_t gf_cuda_converter_needs(gf_device *device, gf_converter *converter,
                               const gf_image_access *access, const gf_recipe *recipe)
{
    (void)device, (void)converter, (void)access;
    return room_for_result(recipe) + gf_recipe_source_bytes(recipe);
}

CUdeviceptr gf_cuda_rows_to_convert(const gf_recipe *recipe, const gf_frame *frame)
{
    return gf_cuda_address(frame->scratch) + room_for_result(recipe);
}

ferry_status gf_cuda_convert_rows(gf_device *device, gf_converter *converter,
                                  const gf_recipe *recipe, gf_frame *frame, CUstream stream)
{
    CUdeviceptr result = gf_cuda_address(frame->scratch);
    CUdeviceptr source = gf_cuda_rows_to_convert(recipe, frame);
    void *arguments[] = {&result, &source, (void *)recipe};
    unsigned blocks = (recipe->words + GF_GROUP_WORDS - 1) / GF_GROUP_WORDS;
    return GF_CU(device, LaunchKernel, converter->kernel, blocks, 1, 1, GF_GROUP_WORDS, 1, 1, 0,
                 stream, arguments, NULL);
}
