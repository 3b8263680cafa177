/* Converting an image with a compute shader. The image is first read into the frame's scratch as
 * for any download, so the shader sees plain rows whatever the image's flags and format are. The
 * commands are in a list of our own, and so leave the application's bindings alone. */
#include "backends/d3d/shader.h"
#include "backends/d3d12/device.h"

#include <stdlib.h>

#define STATE(name) D3D12_RESOURCE_STATE_##name
#define CONSTANT_WORDS (sizeof(gf_d3d_constants) / sizeof(gf_word))

static const uint32_t code[] = {
#include "backends/d3d12/convert.inc"
};

enum {
    CONSTANTS,
    SOURCE,
    RESULT
}; /* the root signature's parameters */

struct gf_converter {
    ID3D12RootSignature *signature;
    ID3D12PipelineState *pipeline;
};

static ferry_status create_signature(ID3D12Device *native, ID3D12RootSignature **signature)
{
    static const D3D12_ROOT_PARAMETER parameters[] = {
        [CONSTANTS] = {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS,
                       .Constants.Num32BitValues = CONSTANT_WORDS},
        [SOURCE] = {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_SRV},
        [RESULT] = {.ParameterType = D3D12_ROOT_PARAMETER_TYPE_UAV},
    };
    D3D12_ROOT_SIGNATURE_DESC description = {.NumParameters = GF_COUNT(parameters),
                                             .pParameters = parameters};
    gf_function serialize = NULL;
    ID3DBlob *blob = NULL;
    GF_TRY(gf_d3d_find("d3d12.dll", "D3D12SerializeRootSignature", &serialize));
    GF_TRY(gf_d3d_check(((__typeof__(D3D12SerializeRootSignature) *)serialize)(
                            &description, D3D_ROOT_SIGNATURE_VERSION_1_0, &blob, NULL),
                        "D3D12SerializeRootSignature"));
    ferry_status status =
        GF_D3D(CreateRootSignature, native, 0, GF_COM(GetBufferPointer, blob),
               GF_COM(GetBufferSize, blob), &IID_ID3D12RootSignature, (void **)signature);
    gf_d3d_release(blob);
    return status;
}

static ferry_status compile(ID3D12Device *native, gf_converter *converter)
{
    GF_TRY(create_signature(native, &converter->signature));
    D3D12_COMPUTE_PIPELINE_STATE_DESC description = {.pRootSignature = converter->signature,
                                                     .CS = {code, sizeof code}};
    return GF_D3D(CreateComputePipelineState, native, &description, &IID_ID3D12PipelineState,
                  (void **)&converter->pipeline);
}

void gf_d3d12_converter_destroy(gf_device *device, gf_converter *converter)
{
    (void)device;
    gf_d3d_release(converter->pipeline);
    gf_d3d_release(converter->signature);
    free(converter);
}

ferry_status gf_d3d12_converter_create(gf_device *device, gf_converter **converter)
{
    *converter = calloc(1, sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    ferry_status status = compile(gf_d3d12(device)->native, *converter);
    if (status != FERRY_OK)
        gf_d3d12_converter_destroy(device, *converter);
    return status;
}

void gf_d3d12_record_conversion(gf_fence *job, const gf_converter *converter,
                                const gf_recipe *recipe, gf_d3d12_rows source,
                                ID3D12Resource *result)
{
    uint32_t groups[2];
    gf_d3d_constants constants = gf_d3d_constants_for(recipe, groups);
    constants.row_texels = (gf_word)(source.pitch / recipe->texel_bytes);
    constants.last_source_word =
        (gf_word)(source.pitch * recipe->source_height / sizeof(gf_word) - 1);

    /* The copy has promoted the source from COMMON, and both decay to that when the list ends. */
    gf_d3d12_transition(job, source.buffer, 0, STATE(COPY_DEST), STATE(NON_PIXEL_SHADER_RESOURCE));
    gf_d3d12_transition(job, result, 0, STATE(COMMON), STATE(UNORDERED_ACCESS));
    ID3D12GraphicsCommandList *commands = job->commands;
    GF_COM(SetComputeRootSignature, commands, converter->signature);
    GF_COM(SetPipelineState, commands, converter->pipeline);
    GF_COM(SetComputeRoot32BitConstants, commands, CONSTANTS, CONSTANT_WORDS, &constants, 0);
    GF_COM(SetComputeRootShaderResourceView, commands, SOURCE,
           GF_COM(GetGPUVirtualAddress, source.buffer));
    GF_COM(SetComputeRootUnorderedAccessView, commands, RESULT,
           GF_COM(GetGPUVirtualAddress, result));
    GF_COM(Dispatch, commands, groups[0], groups[1], 1);
    gf_d3d12_transition(job, result, 0, STATE(UNORDERED_ACCESS), STATE(COMMON));
}
