/* Converting an image with a compute shader. Direct3D 11 cannot copy a texture to a buffer, so the
 * box is copied to a texture of the frame's own, which the shader can read whatever the image's
 * bind flags are. The result goes from a buffer in device memory to the frame. */
#include "backends/d3d/shader.h"
#include "backends/d3d11/device.h"

#include <d3d11_1.h>
#include <stdlib.h>

#define MOST_WORDS (1U << D3D11_REQ_BUFFER_RESOURCE_TEXEL_COUNT_2_TO_EXP) /* in a view */

static const uint32_t code[] = {
#include "backends/d3d11/convert.inc"
};

struct gf_converter {
    ID3D11DeviceContext1 *commands;
    ID3D11ComputeShader *shader;
    ID3D11Buffer *constants;
    gf_d3d_constants written; /* to that buffer; no conversion's are all zeros */
};

/* A frame's scratch. */
typedef struct scratch {
    void *source;
    void *result;
    ID3D11ShaderResourceView *source_view;
    ID3D11UnorderedAccessView *result_view;
} scratch;

static ferry_status compile(gf_d3d11_device *device, gf_converter *converter)
{
    const gf_d3d11_shape constants = {.dimension = D3D11_RESOURCE_DIMENSION_BUFFER,
                                      .width = sizeof(gf_d3d_constants),
                                      .bind = D3D11_BIND_CONSTANT_BUFFER};
    GF_TRY(gf_d3d_cast(device->commands, &IID_ID3D11DeviceContext1, "ID3D11DeviceContext1",
                       (void **)&converter->commands));
    GF_TRY(GF_D3D(CreateComputeShader, (ID3D11Device *)device->native, code, sizeof code, NULL,
                  &converter->shader));
    return device->calls->create(device, &constants, (void **)&converter->constants);
}

void gf_d3d11_converter_destroy(gf_device *device, gf_converter *converter)
{
    (void)device;
    gf_d3d_release(converter->constants);
    gf_d3d_release(converter->shader);
    gf_d3d_release(converter->commands);
    free(converter);
}

ferry_status gf_d3d11_converter_create(gf_device *base, gf_converter **converter)
{
    gf_d3d11_device *device = gf_d3d11(base);
    if (device->level < D3D_FEATURE_LEVEL_11_0) /* as every device of Direct3D 10 is */
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the shader needs feature level 11_0");
    *converter = calloc(1, sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    ferry_status status = compile(device, *converter);
    if (status != FERRY_OK)
        gf_d3d11_converter_destroy(base, *converter);
    return status;
}

/* ---- Scratch ---- */

/* What makes the texels fractions or floats, with no transfer function. */
static DXGI_FORMAT view_format(ferry_format format, const gf_dxgi_texels *texels)
{
    switch (texels->entry->typeless) {
    case DXGI_FORMAT_R16_TYPELESS:
        return DXGI_FORMAT_R16_UNORM;
    case DXGI_FORMAT_R32_TYPELESS:
        return DXGI_FORMAT_R32_FLOAT;
    case DXGI_FORMAT_R16G16B16A16_TYPELESS:
        return format == FERRY_FORMAT_RGBA16F ? DXGI_FORMAT_R16G16B16A16_FLOAT
                                              : DXGI_FORMAT_R16G16B16A16_UNORM;
    case DXGI_FORMAT_R32G32B32A32_TYPELESS:
        return DXGI_FORMAT_R32G32B32A32_FLOAT;
    default:
        return texels->entry->typed[gf_dxgi_has_stencil(texels) ? 1 : 0];
    }
}

size_t gf_d3d11_converter_needs(gf_device *base, gf_converter *converter,
                                const gf_image_access *access, const gf_recipe *recipe)
{
    (void)converter;
    gf_d3d11_device *device = gf_d3d11(base);
    const gf_texture *texture = access->texture;
    /* A volume's slice can only be copied to another volume, and a view gives 24-bit depth only as
     * a float that may be a step off. */
    bool can =
        texture->shape.dimension == D3D11_RESOURCE_DIMENSION_TEXTURE2D &&
        access->info.format != FERRY_FORMAT_D24 && recipe->words <= MOST_WORDS &&
        (device->calls->format_support(device, view_format(access->info.format, &texture->texels)) &
         D3D11_FORMAT_SUPPORT_SHADER_LOAD);
    return can ? gf_recipe_source_bytes(recipe) : 0;
}

static ferry_status create_source(gf_d3d11_device *device, const gf_frame *frame, scratch *made)
{
    gf_dxgi_texels texels;
    GF_TRY(gf_dxgi_texels_of((DXGI_FORMAT)frame->kind, 0, false, 1, &texels));
    gf_d3d11_shape shape = {.dimension = D3D11_RESOURCE_DIMENSION_TEXTURE2D,
                            .format = texels.entry->typeless,
                            .width = frame->width,
                            .height = frame->height,
                            .layers = 1,
                            .levels = 1,
                            .samples = 1,
                            .bind = D3D11_BIND_SHADER_RESOURCE};
    GF_TRY(device->calls->create(device, &shape, &made->source));
    D3D11_SHADER_RESOURCE_VIEW_DESC view = {.Format = view_format(frame->format, &texels),
                                            .ViewDimension = D3D11_SRV_DIMENSION_TEXTURE2D,
                                            .Texture2D.MipLevels = 1};
    return GF_D3D(CreateShaderResourceView, (ID3D11Device *)device->native, made->source, &view,
                  &made->source_view);
}

static ferry_status create_result(gf_d3d11_device *device, size_t size, scratch *made)
{
    GF_TRY(gf_d3d11_memory_create(&device->serial.base, size, (gf_memory **)&made->result));
    D3D11_UNORDERED_ACCESS_VIEW_DESC view = {
        .Format = DXGI_FORMAT_R32_TYPELESS,
        .ViewDimension = D3D11_UAV_DIMENSION_BUFFER,
        .Buffer = {0, (UINT)GF_MIN(size / sizeof(gf_word), MOST_WORDS), D3D11_BUFFER_UAV_FLAG_RAW}};
    return GF_D3D(CreateUnorderedAccessView, (ID3D11Device *)device->native, made->result, &view,
                  &made->result_view);
}

void gf_d3d11_scratch_destroy(gf_device *device, gf_memory *memory)
{
    (void)device;
    scratch *own = (scratch *)memory;
    gf_d3d_release(own->source_view);
    gf_d3d_release(own->result_view);
    gf_d3d_release(own->source);
    gf_d3d_release(own->result);
    free(own);
}

ferry_status gf_d3d11_scratch_create(gf_device *device, const gf_frame *frame, gf_memory **memory)
{
    scratch *made = calloc(1, sizeof *made);
    if (!made)
        return gf_out_of_memory("a frame");
    *memory = (gf_memory *)made;
    ferry_status status = create_source(gf_d3d11(device), frame, made);
    if (status == FERRY_OK)
        status = create_result(gf_d3d11(device), frame->pinned.size, made);
    if (status != FERRY_OK)
        gf_d3d11_scratch_destroy(device, *memory);
    /* A device calls a size that is past its limit an invalid argument. */
    return status == FERRY_ERROR_DRIVER ? FERRY_ERROR_NO_MEMORY : status;
}

/* ---- Dispatching ---- */

/* All that a dispatch changes. */
typedef struct bindings {
    ID3D11ComputeShader *shader;
    ID3D11ClassInstance *instances[D3D11_SHADER_MAX_INTERFACES];
    UINT instance_count;
    ID3D11Buffer *constants;
    UINT first_constant;
    UINT constant_count;
    ID3D11ShaderResourceView *source;
    ID3D11UnorderedAccessView *result;
} bindings;

static void get_bindings(ID3D11DeviceContext1 *commands, bindings *bound)
{
    bound->instance_count = GF_COUNT(bound->instances);
    GF_COM(CSGetShader, commands, &bound->shader, bound->instances, &bound->instance_count);
    GF_COM(CSGetConstantBuffers1, commands, 0, 1, &bound->constants, &bound->first_constant,
           &bound->constant_count);
    GF_COM(CSGetShaderResources, commands, 0, 1, &bound->source);
    GF_COM(CSGetUnorderedAccessViews, commands, 0, 1, &bound->result);
}

static void release_bindings(const bindings *bound)
{
    gf_d3d_release(bound->shader);
    for (UINT i = 0; i < bound->instance_count; i++)
        gf_d3d_release(bound->instances[i]);
    gf_d3d_release(bound->constants);
    gf_d3d_release(bound->source);
    gf_d3d_release(bound->result);
}

/* Not every driver can bind a range, so the call for that is made only where the application made
 * it. Its counts are multiples of 16. */
static bool binds_range(const bindings *bound)
{
    return bound->first_constant > 0 ||
           (bound->constant_count > 0 && bound->constant_count % 16 == 0 &&
            bound->constant_count < D3D11_REQ_CONSTANT_BUFFER_ELEMENT_COUNT);
}

static void set_bindings(ID3D11DeviceContext1 *commands, const bindings *wanted)
{
    const UINT keep_counter = (UINT)-1;
    GF_COM(CSSetShader, commands, wanted->shader, wanted->instance_count ? wanted->instances : NULL,
           wanted->instance_count);
    if (wanted->constants && binds_range(wanted))
        GF_COM(CSSetConstantBuffers1, commands, 0, 1, &wanted->constants, &wanted->first_constant,
               &wanted->constant_count);
    else
        GF_COM(CSSetConstantBuffers, commands, 0, 1, &wanted->constants);
    GF_COM(CSSetShaderResources, commands, 0, 1, &wanted->source);
    GF_COM(CSSetUnorderedAccessViews, commands, 0, 1, &wanted->result, &keep_counter);
}

static void dispatch(gf_converter *converter, ferry_format format, const gf_recipe *recipe,
                     const scratch *own)
{
    uint32_t groups[2];
    gf_d3d_constants constants = gf_d3d_constants_for(recipe, groups);
    constants.recipe.swaps ^= format == FERRY_FORMAT_BGRA8; /* the view has put red first */
    if (!gf_recipes_are_equal(&constants.recipe, &converter->written.recipe))
        GF_COM(UpdateSubresource, converter->commands, (ID3D11Resource *)converter->constants, 0,
               NULL, &constants, 0, 0);
    converter->written = constants;

    bindings theirs = {0};
    get_bindings(converter->commands, &theirs);
    set_bindings(converter->commands, &(bindings){.shader = converter->shader,
                                                  .constants = converter->constants,
                                                  .source = own->source_view,
                                                  .result = own->result_view});
    GF_COM(Dispatch, converter->commands, groups[0], groups[1], 1);
    set_bindings(converter->commands, &theirs);
    release_bindings(&theirs);
}

ferry_status gf_d3d11_convert(gf_device *base, gf_converter *converter,
                              const gf_image_access *access, const gf_recipe *recipe,
                              gf_frame *frame, gf_fence **fence)
{
    gf_d3d11_device *device = gf_d3d11(base);
    const scratch *own = (scratch *)frame->scratch;
    gf_d3d11_batch batch;
    GF_TRY(gf_d3d11_begin_with_copy(base, access, own->source, 0, &batch));
    dispatch(converter, access->info.format, recipe, own);
    device->calls->copy(device, (gf_d3d11_place){.resource = frame->pinned.handle},
                        (gf_d3d11_place){.resource = own->result},
                        (const UINT[]){(UINT)gf_recipe_result_bytes(recipe), 1, 1});
    *fence = gf_d3d11_end(&batch);
    return FERRY_OK;
}
