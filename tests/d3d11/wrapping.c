/* The application's own Direct3D 11 resources. Direct3D 10 shares this code. */
#include "d3d11/objects.h"

#include <gpuferry/d3d10.h>
#include <stdlib.h>
#include <string.h>

/* Releases the image. */
static void *read_once(ferry_image *image, const ferry_image_region *region)
{
    void *texels = new_pageable(TEXELS * 4);
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(texels, TEXELS * 4, image, region, NULL, &ticket));
    ferry_image_release(image);
    assert_lands(ticket);
    return texels;
}

static void clear(ID3D11Resource *texture, DXGI_FORMAT format, D3D11_RTV_DIMENSION dimension)
{
    ID3D11RenderTargetView *view = NULL;
    CALL(CreateRenderTargetView, native(), texture,
         &(D3D11_RENDER_TARGET_VIEW_DESC){format, .ViewDimension = dimension}, &view);
    GF_COM(ClearRenderTargetView, commands(), view, (float[]){1, 0, 0.2F, 1});
    gf_d3d_release(view);
}

TEST(a_back_buffer_is_read_and_can_be_resized_once_it_is_released)
{
    DXGI_SWAP_CHAIN_DESC shape = {{SIDE, SIDE, .Format = DXGI_FORMAT_B8G8R8A8_UNORM},
                                  {1, 0},
                                  DXGI_USAGE_RENDER_TARGET_OUTPUT,
                                  1,
                                  .Windowed = TRUE};
    shape.OutputWindow =
        CreateWindowA("STATIC", NULL, WS_POPUP, 0, 0, 1, 1, NULL, NULL, NULL, NULL);
    IDXGIFactory *factory = NULL;
    IDXGISwapChain *chain = NULL;
    ID3D11Resource *back = NULL;
    assert_int_equal(CreateDXGIFactory(&IID_IDXGIFactory, (void **)&factory), S_OK);
    CALL(CreateSwapChain, factory, (IUnknown *)native(), &shape, &chain);
    CALL(GetBuffer, chain, 0, &IID_ID3D11Resource, (void **)&back);
    clear(back, shape.BufferDesc.Format, D3D11_RTV_DIMENSION_TEXTURE2D);
    ferry_image *image = wrap(back, 0);
    gf_d3d_release(back);
    assert_int_equal(shape_of(image).format, FERRY_FORMAT_BGRA8);
    if (!getenv("ON_DXVK")) /* which resizes a chain whose buffer is still held */
        assert_int_equal(GF_COM(ResizeBuffers, chain, 0, 9, 9, 0, 0), DXGI_ERROR_INVALID_CALL);

    const uint32_t *texels = read_once(image, NULL);
    assert_true(texels[0] == 0xFFFF0033 && texels[TEXELS - 1] == 0xFFFF0033);
    assert_ok(ferry_progress(context));
    CALL(ResizeBuffers, chain, 0, 9, 9, 0, 0);
    keep(chain); /* with its window: Wine 10 would go on using both, and drop later dispatches */
    gf_d3d_release(factory);
}

TEST(formats_that_share_a_ferry_format_do_not_share_frames)
{
    const DXGI_FORMAT formats[] = {DXGI_FORMAT_B8G8R8A8_UNORM, DXGI_FORMAT_B8G8R8X8_UNORM,
                                   DXGI_FORMAT_R8G8B8A8_UNORM_SRGB, DXGI_FORMAT_R8G8B8A8_TYPELESS,
                                   DXGI_FORMAT_R8G8B8A8_UINT};
    for (size_t i = 0; i < COUNT(formats); i++) {
        const unsigned char *given = new_random_host(TEXELS * 4, i);
        const unsigned char *found = read_once(
            wrap(new_texture(square(formats[i], D3D11_BIND_SHADER_RESOURCE, 1), given), 0), NULL);
        for (size_t at = 0; at < TEXELS * 4; at += 4)
            assert_same(found + at, given + at, formats[i] == DXGI_FORMAT_B8G8R8X8_UNORM ? 3 : 4);
    }
}

TEST(typeless_samples_are_resolved_in_the_format_that_is_named)
{
    ID3D11Resource *texture =
        new_texture(square(DXGI_FORMAT_R8G8B8A8_TYPELESS, D3D11_BIND_RENDER_TARGET, 4), NULL);
    ferry_image *image = NULL;
    assert_fails(ferry_d3d11_image_wrap(context, texture, 0, &image), FERRY_ERROR_INVALID,
                 "typeless");
    assert_fails(ferry_d3d11_image_wrap(context, texture, DXGI_FORMAT_R32_FLOAT, &image),
                 FERRY_ERROR_INVALID, "cannot be read as the DXGI_FORMAT 41");
    image = wrap(texture, DXGI_FORMAT_R8G8B8A8_UINT);
    assert_fails(ferry_image_download(new_host(TEXELS * 4), TEXELS * 4, image, NULL, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "resolves no samples");
    ferry_image_release(image);
    clear(texture, DXGI_FORMAT_R8G8B8A8_UNORM, D3D11_RTV_DIMENSION_TEXTURE2DMS);
    const uint32_t *texels = read_once(wrap(texture, DXGI_FORMAT_R8G8B8A8_UNORM), REGION(.x = 3));
    assert_int_equal(texels[0], 0xFF3300FF);
}

TEST(part_of_a_cleared_depth_buffer_has_its_depth_and_no_stencil)
{
    const struct {
        DXGI_FORMAT typeless, typed;
        ferry_format format;
        uint32_t bits;
    } cases[] = {
        {DXGI_FORMAT_R32_TYPELESS, DXGI_FORMAT_D32_FLOAT, FERRY_FORMAT_D32F, 0x3E800000},
        {DXGI_FORMAT_R16_TYPELESS, DXGI_FORMAT_D16_UNORM, FERRY_FORMAT_D16, 0x40004000},
        {DXGI_FORMAT_R32G8X24_TYPELESS, DXGI_FORMAT_D32_FLOAT_S8X24_UINT, FERRY_FORMAT_D32F,
         0x3E800000},
        {DXGI_FORMAT_R24G8_TYPELESS, DXGI_FORMAT_D24_UNORM_S8_UINT, FERRY_FORMAT_D24, 0x400000},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        ferry_image *image = wrap(new_depth_buffer(cases[i].typeless, cases[i].typed, 0.25F), 0);
        assert_int_equal(shape_of(image).format, cases[i].format);
        if (i >= 2)
            assert_fails(
                ferry_image_upload(image, REGION(.width = 1, .height = 1), "text", 4, NULL, NULL),
                FERRY_ERROR_UNSUPPORTED, "stencil");
        if (cases[i].format == FERRY_FORMAT_D24 && is_refused_under_wine(image))
            continue;
        const uint32_t *texels = read_once(image, REGION(.x = 2, .y = 5, .width = 4, .height = 2));
        assert_int_equal(texels[0], cases[i].bits);
        assert_int_equal(texels[3], cases[i].bits);
    }
}

TEST(what_the_device_would_not_write_is_not_reported_as_written)
{
    const unsigned char *contents = new_random_host(TEXELS * 4, 1);
    D3D11_TEXTURE2D_DESC shape = square(DXGI_FORMAT_R32_UINT, D3D11_BIND_SHADER_RESOURCE, 1);
    shape.Usage = D3D11_USAGE_IMMUTABLE;
    ferry_image *image = wrap(new_texture(shape, contents), 0);
    assert_fails(ferry_image_upload(image, NULL, contents, TEXELS * 4, NULL, NULL),
                 FERRY_ERROR_UNSUPPORTED, "default usage");
    assert_same(read_once(image, NULL), contents, TEXELS * 4);

    ID3D11Buffer *fixed = NULL;
    ferry_buffer *buffer = NULL;
    CALL(CreateBuffer, native(),
         &(D3D11_BUFFER_DESC){KIB, D3D11_USAGE_IMMUTABLE, .BindFlags = D3D11_BIND_VERTEX_BUFFER},
         &(D3D11_SUBRESOURCE_DATA){.pSysMem = contents}, &fixed);
    assert_ok(ferry_d3d11_buffer_wrap(context, fixed, &buffer));
    gf_d3d_release(fixed);
    assert_fails(ferry_wait(upload(buffer, 0, "text", 4, NULL), FERRY_FOREVER),
                 FERRY_ERROR_UNSUPPORTED, "default usage");
    unsigned char *back = new_host(KIB);
    assert_lands(download(back, buffer, 0, KIB, NULL));
    assert_same(back, contents, KIB);
    ferry_buffer_release(buffer);
}

static bool copied_under_a_predicate;

static void(WINAPI *real_copy)(void *, void *, UINT, UINT, UINT, UINT, void *, UINT, const void *);
static void WINAPI spy_copy(ID3D11DeviceContext *self, void *to, UINT level, UINT x, UINT y, UINT z,
                            void *from, UINT from_level, const void *box)
{
    ID3D11Predicate *predicate = NULL;
    GF_COM(GetPredication, self, &predicate, &(BOOL){0});
    copied_under_a_predicate |= predicate != NULL;
    gf_d3d_release(predicate);
    real_copy(self, to, level, x, y, z, from, from_level, box);
}

TEST(a_predicate_skips_no_transfer_and_stays_set)
{
    ID3D11Predicate *predicate = NULL;
    CALL(CreatePredicate, native(), &(D3D11_QUERY_DESC){.Query = D3D11_QUERY_OCCLUSION_PREDICATE},
         &predicate);
    GF_COM(SetPredication, commands(), keep(predicate), TRUE);
    SPY_ON(commands(), CopySubresourceRegion, copy);
    ferry_ticket ticket = upload(new_buffer(KIB), 0, new_host(KIB), KIB, NULL);
    ferry_status status = ferry_wait(ticket, FERRY_FOREVER);
    STOP_SPYING_ON(commands(), CopySubresourceRegion, copy);
    assert_ok(status);
    assert_false(copied_under_a_predicate);

    ID3D11Predicate *found = NULL;
    BOOL value = FALSE;
    GF_COM(GetPredication, commands(), &found, &value);
    GF_COM(SetPredication, commands(), NULL, FALSE);
    gf_d3d_release(found);
    assert_true(found == predicate && value);
}

TEST(wrong_objects_are_refused_with_the_cause)
{
    ferry_image *image = NULL;
    ferry_buffer *buffer = NULL;
    ferry_context *other = NULL;
    D3D11_TEXTURE2D_DESC shape =
        square(DXGI_FORMAT_R9G9B9E5_SHAREDEXP, D3D11_BIND_SHADER_RESOURCE, 1);
    ID3D11Resource *texture = new_texture(shape, NULL);
    assert_fails(ferry_d3d11_image_wrap(context, texture, 0, &image), FERRY_ERROR_UNSUPPORTED,
                 "DXGI_FORMAT is 67");
    assert_fails(ferry_d3d11_image_wrap(context, NULL, 0, &image), FERRY_ERROR_INVALID, "NULL");
    assert_fails(ferry_d3d11_image_wrap(context, (void *)native(), 0, &image), FERRY_ERROR_INVALID,
                 "E_NOINTERFACE");
    assert_fails(ferry_d3d11_buffer_wrap(context, (void *)texture, &buffer), FERRY_ERROR_INVALID,
                 "not a buffer");
    assert_fails(ferry_d3d10_image_wrap(context, (void *)texture, 0, &image), FERRY_ERROR_INVALID,
                 "call for d3d10");
    assert_fails(ferry_d3d11_attach((void *)texture, NULL, &other), FERRY_ERROR_INVALID,
                 "no ID3D11Device");
    shape = (D3D11_TEXTURE2D_DESC){1,
                                   1,
                                   1,
                                   1,
                                   DXGI_FORMAT_R8_UNORM,
                                   {1, 0},
                                   D3D11_USAGE_STAGING,
                                   .CPUAccessFlags = D3D11_CPU_ACCESS_READ};
    assert_fails(ferry_d3d11_image_wrap(context, new_texture(shape, NULL), 0, &image),
                 FERRY_ERROR_UNSUPPORTED, "staging");

    assert_ok(
        ferry_open(&(ferry_open_options){sizeof(ferry_open_options), .device = "d3d11"}, &other));
    ferry_status status = ferry_d3d11_image_wrap(other, texture, 0, &image);
    assert_fails(status, FERRY_ERROR_INVALID, "another Direct3D device");
    assert_ok(ferry_close(other));
}

#define STRIDE 12

static void(WINAPI *real_whole_structures)(void *, void *, UINT, UINT, UINT, UINT, void *, UINT,
                                           const D3D11_BOX *);
static void *structured;

/* Wine carries out a copy that splits a structure, where Windows drops it. */
static void WINAPI spy_whole_structures(void *self, void *to, UINT to_level, UINT x, UINT y, UINT z,
                                        void *from, UINT from_level, const D3D11_BOX *box)
{
    bool splits = (to == structured || from == structured) && box &&
                  (x % STRIDE || box->left % STRIDE || box->right % STRIDE);
    if (!splits)
        real_whole_structures(self, to, to_level, x, y, z, from, from_level, box);
}

TEST(any_range_of_a_structured_buffer_can_be_copied)
{
    size_t size = STRIDE * 100000;
    unsigned char *expected = new_random_host(size, 1);
    const unsigned char *patch = new_random_host(size, 2);
    unsigned char *back = new_pageable(size);
    D3D11_BUFFER_DESC shape = {(UINT)size, .BindFlags = D3D11_BIND_SHADER_RESOURCE,
                               .MiscFlags = D3D11_RESOURCE_MISC_BUFFER_STRUCTURED,
                               .StructureByteStride = STRIDE};
    ID3D11Buffer *native_buffer = NULL;
    ferry_buffer *buffer = NULL;
    CALL(CreateBuffer, native(), &shape, &(D3D11_SUBRESOURCE_DATA){expected, 0, 0}, &native_buffer);
    structured = keep(native_buffer);
    SPY_ON(commands(), CopySubresourceRegion, whole_structures);
    assert_ok(ferry_d3d11_buffer_wrap(context, native_buffer, &buffer));
    upload(buffer, 5, patch, size - 100, NULL);
    assert_lands(download(back, buffer, 1, size - 2, NULL));
    memcpy(expected + 5, patch, size - 100);
    assert_same(back, expected + 1, size - 2);
    ferry_buffer_release(buffer);
    structured = NULL;
}
