/* Buffers and sync objects, and that nothing is waited for or delivered early. */
#include "opengl/application.h"

#include <gpuferry/pieces.h>
#include <string.h>

TEST(the_rig_hides_pixels_until_their_fence_is_seen_to_pass)
{
    if (rig_is_hardware || opengl_is_oldest)
        skip_because("only persistent mappings on a software driver need that");
#define SPIED(name) ((__typeof__(&gl##name))opengl_spy_find("gl" #name))
    const GLbitfield access = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    GLuint buffer = 0;
    opengl_set_window(1, 1, 0);
    opengl_begin();
    GL(ClearBufferfv)(GL_COLOR, 0, (GLfloat[]){1, 1, 1, 1});
    SPIED(GenBuffers)(1, &buffer);
    GL(BindBuffer)(GL_PIXEL_PACK_BUFFER, buffer);
    GL(BufferStorage)(GL_PIXEL_PACK_BUFFER, 4, NULL, access);
    const void *pixel = SPIED(MapBufferRange)(GL_PIXEL_PACK_BUFFER, 0, 4, access);
    SPIED(ReadPixels)(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    GLsync sync = SPIED(FenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    opengl_end();
    for (int i = 0; i < 3; i++)
        assert_int_equal(SPIED(ClientWaitSync)(sync, 0, 0), GL_TIMEOUT_EXPIRED);
    assert_all(pixel, 0, 4);
    SPIED(Flush)();
    await(SPIED(ClientWaitSync)(sync, 0, 0) != GL_TIMEOUT_EXPIRED);
    assert_all(pixel, 255, 4);
    SPIED(DeleteSync)(sync);
    SPIED(DeleteBuffers)(1, &buffer);
}

TEST(a_busy_device_stalls_no_call_and_delivers_nothing)
{
    unsigned char *bytes = new_random_host(MIB, 1);
    ferry_opengl_texture texture =
        new_texture(GL_RGBA8, 512, 512, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    ferry_image *image = wrap_texture(&texture);
    ferry_buffer *buffer = new_buffer_holding(bytes, MIB);
    unsigned char *host = new_pageable(2 * MIB);
    size_t stalls = opengl_stalls;

    opengl_holds_buffer_copies = true;
    app->hold(0);
    ferry_ticket tickets[2] = {download(host, buffer, 0, MIB, OPTIONS(.queue = new_queue()))};
    assert_ok(ferry_image_download(host + MIB, MIB, image, NULL, NULL, &tickets[1]));
    ferry_image_release(image);
    for (size_t i = 0; i < COUNT(tickets); i++)
        assert_status(ferry_wait(tickets[i], 10 * MILLISECOND), FERRY_PENDING);
    assert_status(ferry_progress(context), FERRY_PENDING);
    assert_all(host, 0, 2 * MIB);

    opengl_holds_buffer_copies = false;
    app->release(0);
    await(ferry_progress(context) == FERRY_OK);
    assert_same(host, bytes, MIB);
    assert_same(host + MIB, bytes, MIB);
    assert_int_equal(opengl_stalls, stalls);
}

TEST(one_call_starts_as_much_for_one_worker_as_for_many)
{
    const uint32_t threads[] = {1, 8};
    size_t started[2] = {0};
    for (size_t i = 0; i < COUNT(threads); i++) {
        reopen((ferry_open_options){.staging_bytes = 128 * MIB, .threads = threads[i]});
        unsigned char *host = memset(new_pageable(32 * MIB), 1, 32 * MIB);
        ferry_buffer *buffer = new_buffer(32 * MIB);
        opengl_holds_buffer_copies = true;
        app->hold(0);
        size_t before = opengl_buffer_copies;
        ferry_ticket ticket = download(host, buffer, 0, 32 * MIB, OPTIONS(.queue = new_queue()));
        started[i] = opengl_buffer_copies - before;
        opengl_holds_buffer_copies = false;
        app->release(0);
        assert_lands(ticket);
    }
    assert_true(started[0] > 0);
    assert_int_equal(started[0], started[1]);
}

TEST(narrow_rows_do_not_take_a_call_each)
{
    if (opengl_is_es || opengl_is_oldest)
        skip_because("they do, but on desktop OpenGL 4.4 and later");
    const size_t rows = 40000;
    unsigned char *expected = new_random_host(7 * rows, 1);
    unsigned char *packed = new_random_host(3 * rows, 2);
    unsigned char *back = new_pageable(3 * rows);
    ferry_buffer *buffer = new_buffer_holding(expected, 7 * rows);
    ferry_strides strides = {
        .struct_size = sizeof strides, .width = 3, .height = rows, .buffer_row_pitch = 7};
    ferry_ticket ticket = 0;
    size_t copies = opengl_buffer_copies;
    assert_ok(ferry_upload_strided(buffer, 1, packed, &strides, NULL, NULL));
    assert_ok(ferry_download_strided(back, buffer, 1, &strides, NULL, &ticket));
    assert_lands(ticket);
    assert_same(back, packed, 3 * rows);
    for (size_t row = 0; row < rows; row++)
        memcpy(expected + 1 + 7 * row, packed + 3 * row, 3);
    assert_same(contents_of(buffer), expected, 7 * rows);
    assert_in_range(opengl_buffer_copies - copies, 0, 1000);
}

TEST(a_wrapped_buffer_moves_and_stays_the_applications)
{
    unsigned char *bytes = new_random_host(1000, 1);
    GLuint name = opengl_new_buffer(1000, bytes);
    ferry_buffer *buffer = NULL;
    assert_fails(ferry_opengl_buffer_wrap(context, 987654, &buffer), FERRY_ERROR_INVALID,
                 "987654 names no buffer");
    assert_ok(ferry_opengl_buffer_wrap(context, name, &buffer));
    assert_int_equal(ferry_buffer_size(buffer), 1000);
    assert_int_equal(ferry_opengl_buffer_handle(buffer), name);
    assert_lands(upload(buffer, 333, memset(bytes + 333, 7, 99), 99, NULL));
    assert_same(contents_of(buffer), bytes, 1000);
    ferry_buffer_release(buffer);
    close_context();
    assert_true(GL(IsBuffer)(name));
}

TEST(a_sync_object_becomes_a_ticket_and_is_deleted)
{
    ferry_ticket ticket = 0;
    size_t before = opengl_live_objects();
    app->hold(0);
    assert_ok(app->ticket_after(context, 0, &ticket));
    assert_status(ferry_wait(ticket, 5 * MILLISECOND), FERRY_PENDING);
    app->release(0);
    assert_lands(ticket);
    await(ferry_progress(context) == FERRY_OK && opengl_live_objects() == before);

    GLsync deleted = GL(FenceSync)(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    GL(Finish)();
    GL(DeleteSync)(deleted);
    assert_fails(ferry_opengl_ticket_from_sync(context, deleted, &ticket), FERRY_ERROR_INVALID,
                 "no sync object");
}

TEST(after_a_reset_every_call_fails_and_close_still_works)
{
    unsigned char *bytes = new_random_host(64, 1);
    ferry_opengl_texture texture = new_texture(GL_RGBA8, 4, 4, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    ferry_image *image = wrap_texture(&texture);
    ferry_capture *capture = NULL;
    assert_ok(ferry_capture_create(context, NULL, &capture));
    app->hold(0);
    assert_ok(ferry_capture_submit(capture, image, NULL, NULL, 0));
    app->lose_device();

    ferry_frame *frame = NULL;
    ferry_image *refused = NULL;
    unsigned char *host = new_pageable(64);
    assert_fails(ferry_capture_next(capture, FERRY_FOREVER, &frame), FERRY_ERROR_DEVICE_LOST,
                 "reset");
    assert_null(frame);
    assert_status(ferry_capture_submit(capture, image, NULL, NULL, 1), FERRY_ERROR_DEVICE_LOST);
    assert_status(ferry_image_download(host, 64, image, NULL, NULL, NULL), FERRY_ERROR_DEVICE_LOST);
    assert_status(ferry_opengl_texture_wrap(context, &texture, &refused), FERRY_ERROR_DEVICE_LOST);
    assert_status(ferry_progress(context), FERRY_ERROR_DEVICE_LOST);
    assert_all(host, 0, 64);
    ferry_capture_release(capture);
    ferry_image_release(image);
    restart();
}
