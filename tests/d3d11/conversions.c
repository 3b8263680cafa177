/* What is particular to converting on Direct3D 11: views, bindings and mapped addresses. */
#include "d3d11/objects.h"

#include "conversion/reference.h"

#include <d3d11_1.h>
#include <d3dcompiler.h>
#include <string.h>

#define TO(name, ...) REGION(.conversion = CONVERSION(.format = FERRY_FORMAT_##name, __VA_ARGS__))

static picture new_source(void)
{
    return new_picture(FERRY_FORMAT_RGBA8, SIDE, SIDE);
}

TEST(texels_are_converted_as_they_are_stored_whatever_the_format_and_bind_flags)
{
    const DXGI_FORMAT formats[] = {DXGI_FORMAT_R8G8B8A8_UNORM_SRGB, DXGI_FORMAT_R8G8B8A8_TYPELESS,
                                   DXGI_FORMAT_R8G8B8A8_UINT,       DXGI_FORMAT_B8G8R8A8_UNORM_SRGB,
                                   DXGI_FORMAT_B8G8R8X8_UNORM,      DXGI_FORMAT_R10G10B10A2_UINT};
    for (size_t i = 0; i < COUNT(formats); i++) {
        const unsigned char *texels = new_random_host(TEXELS * 4, i);
        ferry_image *image = wrap(new_texture(square(formats[i], 0, 1), texels), 0);
        picture source = {image, shape_of(image).format, SIDE, SIDE, texels};
        assert_int_equal(check_borrow(&source, TO(NV12, .width = 0)), FERRY_CONVERTER_DEVICE);
        assert_int_equal(check_borrow(&source, TO(RGB8, .width = 0)), FERRY_CONVERTER_DEVICE);
        ferry_image_release(image);
    }
}

TEST(part_of_a_cleared_depth_buffer_is_converted_without_its_stencil)
{
    const DXGI_FORMAT formats[][2] = {
        {DXGI_FORMAT_R32_TYPELESS, DXGI_FORMAT_D32_FLOAT},
        {DXGI_FORMAT_D16_UNORM, DXGI_FORMAT_D16_UNORM},
        {DXGI_FORMAT_R32G8X24_TYPELESS, DXGI_FORMAT_D32_FLOAT_S8X24_UINT}};
    for (size_t i = 0; i < COUNT(formats); i++) {
        ferry_image *image = wrap(new_depth_buffer(formats[i][0], formats[i][1], 0.2F), 0);
        const ferry_image_region *region =
            REGION(.x = 2, .y = 5, .width = 4, .height = 2,
                   .conversion = CONVERSION(.format = FERRY_FORMAT_D32F));
        float depths[8] = {0};
        ferry_ticket ticket = 0;
        assert_ok(ferry_image_download(depths, sizeof depths, image, region, NULL, &ticket));
        assert_lands(ticket);
        assert_string_equal(info_of(ticket).route_reason, "the device converts the image");
        for (size_t at = 0; at < COUNT(depths); at++)
            assert_true(depths[at] == 0.2F); /* which is a whole number of 16-bit steps */
        ferry_image_release(image);
    }
}

/* ---- The application's bindings ---- */

typedef struct bindings {
    ID3D11ComputeShader *shader;
    ID3D11Buffer *constants;
    UINT first_constant, constant_count;
    ID3D11ShaderResourceView *source;
    ID3D11UnorderedAccessView *result;
} bindings;

static bindings bindings_of(ID3D11DeviceContext1 *immediate)
{
    bindings found = {0};
    GF_COM(CSGetShader, immediate, &found.shader, NULL, NULL);
    GF_COM(CSGetConstantBuffers1, immediate, 0, 1, &found.constants, &found.first_constant,
           &found.constant_count);
    GF_COM(CSGetShaderResources, immediate, 0, 1, &found.source);
    GF_COM(CSGetUnorderedAccessViews, immediate, 0, 1, &found.result);
    gf_d3d_release(found.shader);
    gf_d3d_release(found.constants);
    gf_d3d_release(found.source);
    gf_d3d_release(found.result);
    return found;
}

static void check_bindings_stay(ID3D11DeviceContext1 *immediate, const picture *source)
{
    bindings before = bindings_of(immediate);
    assert_int_equal(check_borrow(source, TO(NV12, .width = 0)), FERRY_CONVERTER_DEVICE);
    bindings after = bindings_of(immediate);
    assert_same(&after, &before, sizeof before);
}

static ID3D11Buffer *new_native_buffer(D3D11_BUFFER_DESC shape)
{
    ID3D11Buffer *buffer = NULL;
    CALL(CreateBuffer, native(), &shape, NULL, &buffer);
    return keep(buffer);
}

static ID3D11ComputeShader *new_shader(void)
{
    static const char text[] = "[numthreads(1, 1, 1)] void main() {}";
    ID3DBlob *code = NULL;
    ID3D11ComputeShader *shader = NULL;
    assert_int_equal(
        D3DCompile(text, strlen(text), NULL, NULL, NULL, "main", "cs_5_0", 0, 0, &code, NULL),
        S_OK);
    keep(code);
    CALL(CreateComputeShader, native(), GF_COM(GetBufferPointer, code), GF_COM(GetBufferSize, code),
         NULL, &shader);
    return keep(shader);
}

static ID3D11UnorderedAccessView *new_counting_view(void)
{
    ID3D11Buffer *buffer = new_native_buffer((D3D11_BUFFER_DESC){
        64, .BindFlags = D3D11_BIND_UNORDERED_ACCESS,
        .MiscFlags = D3D11_RESOURCE_MISC_BUFFER_STRUCTURED, .StructureByteStride = 4});
    D3D11_UNORDERED_ACCESS_VIEW_DESC shape = {.ViewDimension = D3D11_UAV_DIMENSION_BUFFER,
                                              .Buffer = {0, 16, D3D11_BUFFER_UAV_FLAG_APPEND}};
    ID3D11UnorderedAccessView *view = NULL;
    CALL(CreateUnorderedAccessView, native(), (ID3D11Resource *)buffer, &shape, &view);
    return keep(view);
}

static UINT count_of(ID3D11UnorderedAccessView *view)
{
    ferry_buffer *buffer = new_buffer(sizeof(UINT));
    UINT count = 0;
    GF_COM(CopyStructureCount, commands(), ferry_d3d11_buffer_handle(buffer), 0, view);
    app->read(&count, buffer, 0, sizeof count);
    return count;
}

TEST(a_conversion_puts_back_the_compute_bindings_with_their_range_and_counter)
{
    picture source = new_source();
    ID3D11DeviceContext1 *immediate = NULL;
    CALL(QueryInterface, commands(), &IID_ID3D11DeviceContext1, (void **)&immediate);
    keep(immediate);
    check_bindings_stay(immediate, &source);

    ID3D11Buffer *constants =
        new_native_buffer((D3D11_BUFFER_DESC){1040, .BindFlags = D3D11_BIND_CONSTANT_BUFFER});
    ID3D11UnorderedAccessView *counting = new_counting_view();
    ID3D11ShaderResourceView *texels = NULL;
    CALL(CreateShaderResourceView, native(), ferry_d3d11_image_handle(source.image), NULL, &texels);
    keep(texels);
    GF_COM(CSSetShader, immediate, new_shader(), NULL, 0);
    GF_COM(CSSetConstantBuffers, immediate, 0, 1, &constants);
    GF_COM(CSSetShaderResources, immediate, 0, 1, &texels);
    GF_COM(CSSetUnorderedAccessViews, immediate, 0, 1, &counting, &(UINT){7});
    check_bindings_stay(immediate, &source);
    for (UINT first = 0; first <= 16; first += 16) {
        GF_COM(CSSetConstantBuffers1, immediate, 0, 1, &constants, &first, &(UINT){32});
        check_bindings_stay(immediate, &source);
    }
    assert_int_equal(count_of(counting), 7);
    GF_COM(CSSetShaderResources, immediate, 0, 1, &(ID3D11ShaderResourceView *){NULL});
}

/* ---- Mapped addresses ---- */

static bool moves_next_map;
static size_t past_page;
static HRESULT(WINAPI *real_move)(void *, void *, UINT, D3D11_MAP, UINT, void *);
static HRESULT WINAPI spy_move(void *self, ID3D11Buffer *buffer, UINT level, D3D11_MAP access,
                               UINT flags, D3D11_MAPPED_SUBRESOURCE *mapped)
{
    static unsigned char room[64 * KIB];
    HRESULT result = real_move(self, buffer, level, access, flags, mapped);
    if (result != S_OK || !moves_next_map)
        return result;
    moves_next_map = false;
    D3D11_BUFFER_DESC shape;
    GF_COM(GetDesc, buffer, &shape);
    unsigned char *moved = room + (-(uintptr_t)room & 4095) + past_page;
    mapped->pData = memcpy(moved, mapped->pData, shape.ByteWidth);
    return result;
}

TEST(a_borrowed_frame_has_its_alignment_wherever_it_is_mapped)
{
    picture source = new_source();
    SPY_ON(commands(), Map, move);
    for (past_page = 0; past_page <= 16; past_page += 16) {
        const ferry_image_region *region = TO(I420, .alignment = 256, .matrix = past_page != 0);
        moves_next_map = true;
        assert_int_equal(check_borrow(&source, region), FERRY_CONVERTER_DEVICE);
        assert_false(moves_next_map);
    }
    STOP_SPYING_ON(commands(), Map, move);
}

/* ---- Where the workers step in ---- */

static gf_function real_refusal;
static HRESULT WINAPI spy_refusal(void)
{
    return E_INVALIDARG;
}

#define CHECK_WORKERS_CONVERT_WITHOUT(method, source)                           \
    do {                                                                        \
        SPY_ON(native(), method, refusal);                                      \
        ferry_converter converter = check_borrow(source, TO(NV12, .width = 0)); \
        STOP_SPYING_ON(native(), method, refusal);                              \
        assert_int_equal(converter, FERRY_CONVERTER_WORKERS);                   \
    } while (0)

TEST(the_workers_convert_if_the_device_refuses_the_shader)
{
    picture source = new_source();
    CHECK_WORKERS_CONVERT_WITHOUT(CreateComputeShader, &source);
}

TEST(the_workers_convert_what_the_shader_cannot_read_or_write)
{
    picture source = new_source();
    CHECK_WORKERS_CONVERT_WITHOUT(CheckFormatSupport, &source);
    CHECK_WORKERS_CONVERT_WITHOUT(CreateShaderResourceView, &source);
    CHECK_WORKERS_CONVERT_WITHOUT(CreateUnorderedAccessView, &source);

    const unsigned char *texels = new_random_host(2 * TEXELS * 4, 2);
    source.image = new_image((ferry_image_info){
        .format = FERRY_FORMAT_RGBA8, .width = SIDE, .height = SIDE, .depth = 2});
    app->write_image(source.image, 0, texels);
    source.texels = texels + TEXELS * 4;
    const ferry_image_region *slice =
        REGION(.z = 1, .conversion = CONVERSION(.format = FERRY_FORMAT_NV12));
    assert_int_equal(check_borrow(&source, slice), FERRY_CONVERTER_WORKERS);
}
