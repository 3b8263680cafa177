/* Resource states, queues and fences on Direct3D 12. */
#include "rigs/d3d/d3d12.h"

#include "conversion/reference.h"

#define SIDE 32
#define BYTES (SIDE * SIDE * 4)
#define STATE(name) D3D12_RESOURCE_STATE_##name
#define IN_STATE(value) \
    (&(ferry_d3d12_image_state){{.type = FERRY_D3D12_IMAGE_STATE}, (value)}.head)

static ID3D12Resource *new_texture(DXGI_FORMAT format, UINT samples, UINT flags, UINT state)
{
    D3D12_RESOURCE_DESC shape = {D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                 0,
                                 SIDE,
                                 SIDE,
                                 1,
                                 1,
                                 format,
                                 {samples, 0},
                                 .Flags = flags};
    void *texture = NULL;
    CALL(CreateCommittedResource, d3d12_device,
         &(D3D12_HEAP_PROPERTIES){.Type = D3D12_HEAP_TYPE_DEFAULT}, 0, &shape, state, NULL,
         &IID_ID3D12Resource, &texture);
    d3d12_follow_state(texture, state);
    return keep(texture);
}

static ferry_status try_to_wrap(void *texture, UINT state, ferry_image **image)
{
    ferry_d3d12_image given = {sizeof given, texture, .state = state};
    return ferry_d3d12_image_wrap(context, &given, image);
}

static ferry_image *new_target(UINT samples, UINT state)
{
    ferry_image *image = NULL;
    assert_ok(try_to_wrap(new_texture(DXGI_FORMAT_R8G8B8A8_UNORM, samples,
                                      D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET, state),
                          state, &image));
    return image;
}

static void *read_image(ferry_image *image, const ferry_image_region *region,
                        const ferry_copy_options *options)
{
    void *texels = new_pageable(BYTES);
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_download(texels, BYTES, image, region, options, &ticket));
    assert_lands(ticket);
    return texels;
}

static void check_round_trip(ferry_image *image, const ferry_copy_options *options, uint64_t seed)
{
    const unsigned char *texels = new_random_host(BYTES, seed);
    assert_ok(ferry_image_upload(image, NULL, texels, BYTES, options, NULL));
    assert_same(read_image(image, NULL, options), texels, BYTES);
}

TEST(an_image_is_left_in_the_state_that_it_was_found_in)
{
    const UINT states[] = {STATE(COMMON), STATE(RENDER_TARGET), STATE(COPY_DEST),
                           STATE(COPY_SOURCE), STATE(PIXEL_SHADER_RESOURCE) | STATE(COPY_SOURCE)};
    for (size_t i = 0; i < COUNT(states); i++) {
        ferry_image *image = new_target(1, states[i]);
        check_round_trip(image, NULL, i);
        assert_int_equal(d3d12_followed_state(), states[i]);
        ferry_image_release(image);
    }
    ferry_image *sampled = new_target(4, STATE(RENDER_TARGET));
    read_image(sampled, REGION(.x = 1), NULL);
    assert_int_equal(d3d12_followed_state(), STATE(RENDER_TARGET));
    ferry_image_release(sampled);
    assert_int_equal(d3d12_link_copies_elsewhere, 0);
}

TEST(a_transfer_can_name_another_state)
{
    ferry_image *image = new_target(1, STATE(COMMON));
    d3d12_begin();
    d3d12_transition(ferry_d3d12_image_handle(image), STATE(COMMON), STATE(RENDER_TARGET));
    d3d12_execute(0);
    check_round_trip(image, OPTIONS(.next = IN_STATE(STATE(RENDER_TARGET))), 1);
    assert_int_equal(d3d12_followed_state(), STATE(RENDER_TARGET));
    assert_fails(ferry_image_download(
                     new_host(BYTES), BYTES, image, NULL,
                     OPTIONS(.next = IN_STATE(STATE(RENDER_TARGET) | STATE(COPY_SOURCE))), NULL),
                 FERRY_ERROR_INVALID, "writing state");
    ferry_image_release(image);
}

TEST(images_move_on_compute_and_copy_queues_in_the_states_that_those_have)
{
    for (UINT type = D3D12_COMMAND_LIST_TYPE_COMPUTE; type <= D3D12_COMMAND_LIST_TYPE_COPY;
         type++) {
        ferry_queue *queue = NULL;
        assert_ok(ferry_d3d12_queue_create(context, d3d12_new_queue(type), NULL, &queue));
        ferry_image *sampled = new_target(4, STATE(COMMON));
        ferry_image *image = new_target(1, STATE(COMMON));
        unsigned char *host = new_host(BYTES);
        check_round_trip(image, OPTIONS(.queue = queue), type);
        assert_fails(ferry_image_download(
                         host, BYTES, image, NULL,
                         OPTIONS(.queue = queue, .next = IN_STATE(STATE(RENDER_TARGET))), NULL),
                     FERRY_ERROR_INVALID, "cannot leave the state 0x4");
        assert_fails(
            ferry_image_download(host, BYTES, sampled, NULL, OPTIONS(.queue = queue), NULL),
            FERRY_ERROR_UNSUPPORTED, "direct queue");
        ferry_image_release(sampled);
        ferry_image_release(image);
        ferry_queue_release(queue);
    }
}

static ferry_converter check_conversion(ferry_image *image, const ferry_copy_options *options)
{
    picture source = {image, FERRY_FORMAT_RGBA8, SIDE, SIDE, new_random_host(BYTES, 3)};
    const ferry_image_region *region =
        REGION(.x = 1, .conversion = CONVERSION(.format = FERRY_FORMAT_NV12));
    ferry_frame *frame = NULL;
    ferry_frame_info info = {.struct_size = sizeof info};
    ferry_ticket ticket = 0;
    assert_ok(ferry_image_upload(image, NULL, source.texels, BYTES, options, NULL));
    assert_ok(ferry_image_borrow(image, region, options, &frame, &ticket));
    assert_lands(ticket);
    assert_ok(ferry_frame_describe(frame, &info));
    check_samples(&source, region, info.planes, info.row_pitches);
    ferry_frame_release(frame);
    ferry_image_release(image);
    return info.converter;
}

TEST(a_conversion_keeps_the_state_and_falls_to_the_workers_on_a_copy_queue)
{
    assert_int_equal(check_conversion(new_target(1, STATE(RENDER_TARGET)), NULL),
                     FERRY_CONVERTER_DEVICE);
    assert_int_equal(d3d12_followed_state(), STATE(RENDER_TARGET));
    for (UINT type = D3D12_COMMAND_LIST_TYPE_COMPUTE; type <= D3D12_COMMAND_LIST_TYPE_COPY;
         type++) {
        ferry_queue *queue = NULL;
        assert_ok(ferry_d3d12_queue_create(context, d3d12_new_queue(type), NULL, &queue));
        assert_int_equal(check_conversion(new_target(1, STATE(COMMON)), OPTIONS(.queue = queue)),
                         type == D3D12_COMMAND_LIST_TYPE_COPY ? FERRY_CONVERTER_WORKERS
                                                              : FERRY_CONVERTER_DEVICE);
        assert_int_equal(d3d12_followed_state(), STATE(COMMON));
        ferry_queue_release(queue);
    }
    assert_int_equal(d3d12_link_copies_elsewhere, 0);
}

static gf_function real_refusal;
static HRESULT WINAPI spy_refusal(void)
{
    return E_INVALIDARG;
}

TEST(the_workers_convert_if_the_device_refuses_the_shader)
{
    SPY_ON(d3d12_device, CreateComputePipelineState, refusal);
    ferry_converter converter = check_conversion(new_target(1, STATE(COMMON)), NULL);
    STOP_SPYING_ON(d3d12_device, CreateComputePipelineState, refusal);
    assert_int_equal(converter, FERRY_CONVERTER_WORKERS);
}

TEST(an_image_behind_a_held_queue_holds_up_no_other_download)
{
    ferry_image *image = new_target(1, STATE(COMMON));
    const unsigned char *contents = new_random_host(MIB, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, MIB);
    unsigned char *host = new_host(MIB);
    ferry_ticket held = 0;
    app->hold(1);
    assert_ok(ferry_image_download(new_host(BYTES), BYTES, image, NULL,
                                   OPTIONS(.queue = new_tied_queue(1, 0)), &held));
    assert_lands(download(host, buffer, 0, MIB, NULL));
    assert_same(host, contents, MIB);
    assert_status(ferry_poll(held), FERRY_PENDING);
    app->release(1);
    assert_lands(held);
    ferry_image_release(image);
}

TEST(part_of_a_cleared_depth_buffer_has_its_depth_and_no_stencil)
{
    const struct {
        DXGI_FORMAT format;
        uint32_t bits;
    } cases[] = {{DXGI_FORMAT_D32_FLOAT, 0x3E800000},
                 {DXGI_FORMAT_D16_UNORM, 0x40004000},
                 {DXGI_FORMAT_D32_FLOAT_S8X24_UINT, 0x3E800000},
                 {DXGI_FORMAT_D24_UNORM_S8_UINT, 0x400000}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        ID3D12Resource *texture = new_texture(
            cases[i].format, 1, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL, STATE(DEPTH_WRITE));
        D3D12_DESCRIPTOR_HEAP_DESC one = {D3D12_DESCRIPTOR_HEAP_TYPE_DSV, .NumDescriptors = 1};
        ID3D12DescriptorHeap *views = NULL;
        D3D12_CPU_DESCRIPTOR_HANDLE view;
        CALL(CreateDescriptorHeap, d3d12_device, &one, &IID_ID3D12DescriptorHeap, (void **)&views);
        keep(views);
        GF_COM(GetCPUDescriptorHandleForHeapStart, views, &view);
        GF_COM(CreateDepthStencilView, d3d12_device, texture, NULL, view);
        ID3D12GraphicsCommandList *list = d3d12_begin();
        GF_COM(ClearDepthStencilView, list, view,
               D3D12_CLEAR_FLAG_DEPTH | (i >= 2 ? D3D12_CLEAR_FLAG_STENCIL : 0), 0.25F, 0x5A, 0,
               NULL);
        d3d12_execute(0);
        ferry_image *image = NULL;
        assert_ok(try_to_wrap(texture, STATE(DEPTH_WRITE), &image));
        if (i >= 2 && is_refused_under_wine(image))
            continue;
        const uint32_t *texels =
            read_image(image, REGION(.x = 2, .y = 5, .width = 4, .height = 2), NULL);
        assert_int_equal(texels[0], cases[i].bits);
        assert_int_equal(texels[3], cases[i].bits);
        assert_int_equal(d3d12_followed_state(), STATE(DEPTH_WRITE));
        ferry_image_release(image);
    }
}

TEST(wrong_objects_are_refused_with_the_cause)
{
    ferry_image *image = NULL;
    ferry_buffer *buffer = NULL;
    ferry_context *other = NULL;
    ferry_ticket ticket = 0;
    ID3D12Resource *mappable = keep(d3d12_new_buffer(KIB, D3D12_HEAP_TYPE_READBACK));
    assert_fails(ferry_d3d12_buffer_wrap(context, mappable, &buffer), FERRY_ERROR_UNSUPPORTED,
                 "readback heap");
    assert_fails(try_to_wrap(mappable, 0, &image), FERRY_ERROR_INVALID, "not a texture");
    assert_fails(try_to_wrap(NULL, 0, &image), FERRY_ERROR_INVALID, "NULL");
    assert_fails(try_to_wrap(new_texture(DXGI_FORMAT_R32G32B32_FLOAT, 1, 0, 0), 0, &image),
                 FERRY_ERROR_UNSUPPORTED, "DXGI_FORMAT is 6,");
    assert_fails(ferry_d3d12_attach((void *)d3d12_device, NULL, &other), FERRY_ERROR_INVALID,
                 "no ID3D12CommandQueue");
    assert_fails(ferry_d3d12_ticket_from_fence(context, (void *)mappable, 1, &ticket),
                 FERRY_ERROR_INVALID, "E_NOINTERFACE");
}
