/* Resetting and losing a Direct3D 9 device, measuring its fetch, and its own resources. */
#include "rigs/d3d/d3d9.h"
#include "support/fixture.h"

#define SIDE D3D9_WINDOW_SIDE
#define BYTES (SIDE * SIDE * 4)

static ferry_image *wrap_back_buffer(D3DCOLOR colour)
{
    IDirect3DSurface9 *back = NULL;
    ferry_image *image = NULL;
    CALL(GetBackBuffer, d3d9_device, 0, 0, D3DBACKBUFFER_TYPE_MONO, &back);
    CALL(ColorFill, d3d9_device, back, NULL, colour);
    assert_ok(ferry_d3d9_image_wrap(context, (IDirect3DResource9 *)back, &image));
    gf_d3d_release(back);
    return image;
}

static void check_back_buffer(D3DCOLOR colour)
{
    ferry_image *image = wrap_back_buffer(colour);
    uint32_t *texels = (uint32_t *)new_pageable(BYTES);
    ferry_ticket ticket = 0;
    assert_int_equal(shape_of(image).format, FERRY_FORMAT_BGRA8);
    assert_ok(ferry_image_download(texels, BYTES, image, NULL, NULL, &ticket));
    ferry_image_release(image);
    assert_lands(ticket);
    for (size_t i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(texels[i] & 0xFFFFFF, colour);
}

TEST(reset_works_after_a_close_with_handles_and_frames_left)
{
    ferry_image *image = wrap_back_buffer(0x102030);
    ferry_frame *frame = NULL;
    new_image((ferry_image_info){.format = FERRY_FORMAT_BGRA8, .width = 9, .height = 9});
    new_buffer(KIB);
    assert_ok(ferry_image_borrow(image, NULL, NULL, &frame, NULL));
    close_context();
    assert_int_equal(d3d9_reset(), S_OK);
    ferry_frame_release(frame);
    ferry_image_release(image);
    reopen((ferry_open_options){0});
    check_back_buffer(0x405060);
}

/* A Reset() that fails really loses the device, with no help from the spy. */
TEST(a_lost_device_gives_no_pixels_and_can_still_be_reset)
{
    if (d3d9_is_extended)
        skip_because("a 9Ex device is not lost by a reset");
    ferry_image *image = wrap_back_buffer(0x102030);
    unsigned char *host = new_pageable(BYTES);
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(ferry_image_download(host, BYTES, image, NULL, NULL, &ticket));
    assert_int_equal(d3d9_reset(), D3DERR_INVALIDCALL);
    app->release(0);
    assert_fails(ferry_wait(ticket, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST, "D3DERR_DEVICE");
    assert_all(host, 0, BYTES);
    close_context();
    assert_int_equal(d3d9_reset(), S_OK);
    ferry_image_release(image);
    reopen((ferry_open_options){0});
    check_back_buffer(0x405060);
}

TEST(a_9ex_device_is_reset_under_an_open_context)
{
    if (!d3d9_is_extended)
        skip_because("only 9Ex keeps its resources through a reset");
    check_back_buffer(0x102030);
    assert_int_equal(d3d9_reset(), S_OK);
    check_back_buffer(0x405060);
}

TEST(whether_the_fetch_blocks_is_measured_and_either_way_no_lock_waits)
{
    for (d3d9_fetching = D3D9_FETCH_WAITS; d3d9_fetching <= D3D9_FETCH_RETURNS_EARLY;
         d3d9_fetching++) {
        reopen((ferry_open_options){0});
        assert_int_equal(has_capability(FERRY_CAPABILITY_READBACK_BLOCKS),
                         d3d9_fetching == D3D9_FETCH_WAITS);
        size_t waits = spy.waits;
        check_back_buffer(0x102030);
        assert_int_equal(spy.waits, waits);
    }
    d3d9_fetching = D3D9_FETCH_AS_IT_IS;
}

static void check_refusal(void *resource, ferry_status status, const char *words)
{
    ferry_image *image = NULL;
    assert_fails(ferry_d3d9_image_wrap(context, resource, &image), status, words);
    gf_d3d_release(resource);
}

TEST(what_cannot_be_read_back_is_refused_with_the_cause)
{
    IDirect3DSurface9 *surface = NULL;
    IDirect3DVertexBuffer9 *vertices = NULL;
    CALL(CreateOffscreenPlainSurface, d3d9_device, 4, 4, D3DFMT_A8R8G8B8, D3DPOOL_SYSTEMMEM,
         &surface, NULL);
    check_refusal(surface, FERRY_ERROR_UNSUPPORTED, "D3DPOOL_DEFAULT");
    CALL(CreateDepthStencilSurface, d3d9_device, 4, 4, D3DFMT_D24S8, 0, 0, FALSE, &surface, NULL);
    check_refusal(surface, FERRY_ERROR_UNSUPPORTED, "D3DFORMAT is 75");
    check_refusal(NULL, FERRY_ERROR_INVALID, "NULL");
    check_refusal(gf_d3d_retain(d3d9_device), FERRY_ERROR_INVALID, "E_NOINTERFACE");

    ferry_buffer *buffer = NULL;
    unsigned char *host = new_pageable(KIB);
    CALL(CreateVertexBuffer, d3d9_device, KIB, D3DUSAGE_WRITEONLY, 0, D3DPOOL_DEFAULT, &vertices,
         NULL);
    assert_ok(ferry_d3d9_buffer_wrap(context, vertices, &buffer));
    check_refusal(vertices, FERRY_ERROR_UNSUPPORTED, "only a surface");
    assert_lands(upload(buffer, 0, host, KIB, NULL));
    assert_fails(ferry_wait(download(host, buffer, 0, KIB, NULL), FERRY_FOREVER),
                 FERRY_ERROR_UNSUPPORTED, "D3DUSAGE_WRITEONLY");
    ferry_buffer_release(buffer);
}
