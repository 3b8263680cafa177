/* The application's side of Direct3D 11's own tests. */
#ifndef TEST_D3D11_OBJECTS_H
#define TEST_D3D11_OBJECTS_H

#include "rigs/d3d/spy.h"
#include "support/fixture.h"

#include <d3d11.h>
#include <gpuferry/d3d11.h>

#define SIDE 32
#define TEXELS (SIDE * SIDE)

static inline ID3D11Device *native(void)
{
    return ferry_d3d11_device_handle(context);
}

static inline ID3D11DeviceContext *commands(void)
{
    ID3D11DeviceContext *immediate = NULL;
    GF_COM(GetImmediateContext, native(), &immediate);
    gf_d3d_release(immediate);
    return immediate;
}

static inline D3D11_TEXTURE2D_DESC square(DXGI_FORMAT format, UINT bind, UINT samples)
{
    return (D3D11_TEXTURE2D_DESC){SIDE, SIDE, 1, 1, format, {samples, 0}, .BindFlags = bind};
}

static inline ID3D11Resource *new_texture(D3D11_TEXTURE2D_DESC shape, const void *texels)
{
    ID3D11Texture2D *texture = NULL;
    D3D11_SUBRESOURCE_DATA data = {texels, SIDE * 4, 0};
    CALL(CreateTexture2D, native(), &shape, texels ? &data : NULL, &texture);
    return keep(texture);
}

static inline ferry_image *wrap(ID3D11Resource *texture, DXGI_FORMAT format)
{
    ferry_image *image = NULL;
    assert_ok(ferry_d3d11_image_wrap(context, texture, format, &image));
    assert_ptr_equal(ferry_d3d11_image_handle(image), texture);
    return image;
}

static inline ID3D11Resource *new_depth_buffer(DXGI_FORMAT typeless, DXGI_FORMAT typed, float depth)
{
    ID3D11Resource *texture = new_texture(square(typeless, D3D11_BIND_DEPTH_STENCIL, 1), NULL);
    ID3D11DepthStencilView *view = NULL;
    D3D11_DEPTH_STENCIL_VIEW_DESC shape = {typed, .ViewDimension = D3D11_DSV_DIMENSION_TEXTURE2D};
    CALL(CreateDepthStencilView, native(), texture, &shape, &view);
    GF_COM(ClearDepthStencilView, commands(), view, D3D11_CLEAR_DEPTH | D3D11_CLEAR_STENCIL, depth,
           0x5A);
    gf_d3d_release(view);
    return texture;
}

#endif
