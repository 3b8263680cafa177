/* Which thread and which OpenGL context a call needs, and gpuferry's own context. */
#include "opengl/application.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define SIZE ((size_t)16 * 16 * 4)

static ferry_image *grey_image(void)
{
    ferry_image *image =
        new_image((ferry_image_info){.format = FERRY_FORMAT_RGBA8, .width = 16, .height = 16});
    app->paint(image, REGION(.width = 16, .height = 16), (uint8_t[]){51, 51, 51, 51});
    return image;
}

/* New work is refused, and the transfer in flight lands all the same. */
static void check_refusals_while_current(EGLContext other, const char *words)
{
    ferry_image *image = grey_image();
    ferry_buffer *buffer = new_buffer(SIZE);
    unsigned char *early = new_pageable(SIZE);
    unsigned char *host = new_pageable(SIZE);
    ferry_ticket ticket = 0;
    app->hold(0);
    assert_ok(ferry_image_download(early, SIZE, image, NULL, NULL, &ticket));
    assert_true(EGL(MakeCurrent)(opengl_display, NULL, NULL, other));
    app->release(0);

    ferry_frame *frame = NULL;
    ferry_status wrong = FERRY_ERROR_WRONG_THREAD;
    assert_fails(ferry_image_download(host, SIZE, image, NULL, NULL, NULL), wrong, words);
    assert_fails(ferry_image_borrow(image, NULL, NULL, &frame, NULL), wrong, words);
    assert_fails(ferry_download(host, buffer, 0, SIZE, NULL, NULL), wrong, words);
    assert_fails(ferry_buffer_create(context, SIZE, &buffer), wrong, words);
    assert_lands(ticket);
    assert_all(early, 51, SIZE);
    assert_all(host, 0, SIZE);
    assert_ptr_equal(EGL(GetCurrentContext)(), other);
    opengl_make_current();
}

TEST(with_no_current_context_calls_are_refused)
{
    check_refusals_while_current(EGL_NO_CONTEXT, "no OpenGL context is current");
    ferry_context *refused = NULL;
    assert_true(EGL(MakeCurrent)(opengl_display, NULL, NULL, NULL));
    assert_fails(ferry_opengl_attach(opengl_find, NULL, &refused), FERRY_ERROR_WRONG_THREAD,
                 "no OpenGL context is current");
    assert_null(refused);
}

TEST(with_another_context_current_calls_are_refused)
{
    EGLContext other = EGL(CreateContext)(opengl_display, EGL_NO_CONFIG_KHR, NULL,
                                          (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    assert_non_null(other);
    check_refusals_while_current(other, "not the one that gpuferry attached to");
    EGL(DestroyContext)(opengl_display, other);
}

typedef struct visitor {
    ferry_image *image;
    unsigned char *host;
    ferry_ticket ticket;
    ferry_status submitted, closed, waited;
    char cause[256];
    atomic_bool done;
} visitor;

static void *visit(void *argument)
{
    visitor *guest = argument;
    guest->submitted = ferry_image_download(guest->host, SIZE, guest->image, NULL, NULL, NULL);
    snprintf(guest->cause, sizeof guest->cause, "%s", ferry_last_error());
    guest->closed = ferry_close(context);
    ferry_image_release(guest->image);
    guest->waited = ferry_wait(guest->ticket, FERRY_FOREVER);
    guest->done = true;
    return NULL;
}

TEST(another_thread_may_wait_and_release_but_not_submit)
{
    unsigned char *texels = new_random_host(SIZE, 1);
    unsigned char *pixels = new_pageable(SIZE);
    ferry_opengl_texture texture = new_texture(GL_RGBA8, 16, 16, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    visitor guest = {.image = wrap_texture(&texture), .host = new_pageable(SIZE)};
    assert_ok(ferry_image_download(pixels, SIZE, guest.image, NULL, NULL, &guest.ticket));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, visit, &guest), 0);
    await(ferry_progress(context) < 0 || guest.done);
    pthread_join(thread, NULL);
    assert_int_equal(guest.submitted, FERRY_ERROR_WRONG_THREAD);
    assert_non_null(strstr(guest.cause, "belongs to the thread"));
    assert_int_equal(guest.closed, FERRY_ERROR_WRONG_THREAD);
    assert_int_equal(guest.waited, FERRY_OK);
    assert_all(guest.host, 0, SIZE);
    assert_same(pixels, texels, SIZE);
}

static ferry_opengl_function find_nothing(const char *name)
{
    (void)name;
    return NULL;
}

static ferry_opengl_function find_all_but_fences(const char *name)
{
    return strcmp(name, "glFenceSync") == 0 ? NULL : opengl_find(name);
}

static const GLubyte *old_version(GLenum name)
{
    (void)name;
    return (const GLubyte *)"OpenGL ES 2.0";
}

static ferry_opengl_function find_old_driver(const char *name)
{
    return strcmp(name, "glGetString") == 0 ? (ferry_opengl_function)old_version : NULL;
}

TEST(a_bad_loader_or_an_old_version_is_refused)
{
    ferry_context *refused = NULL;
    assert_fails(ferry_opengl_attach(NULL, NULL, &refused), FERRY_ERROR_INVALID, "NULL");
    assert_fails(ferry_opengl_attach(find_nothing, NULL, &refused), FERRY_ERROR_INVALID,
                 "no glGetString");
    assert_fails(ferry_opengl_attach(find_all_but_fences, NULL, &refused), FERRY_ERROR_INVALID,
                 "no glFenceSync");
    assert_fails(ferry_opengl_attach(find_old_driver, NULL, &refused), FERRY_ERROR_UNSUPPORTED,
                 "\"OpenGL ES 2.0\"");
    assert_null(refused);
}

TEST(an_opened_context_is_current_only_inside_calls_or_on_request)
{
    ferry_context *own = NULL;
    ferry_buffer *buffer = NULL;
    ferry_open_options options = {
        .struct_size = sizeof options, .device = "opengl", .staging_bytes = MIB};
    unsigned char *bytes = new_random_host(3 * MIB, 1);
    unsigned char *back = new_pageable(3 * MIB);
    assert_ok(ferry_open(&options, &own));
    assert_ok(ferry_buffer_create(own, 3 * MIB, &buffer));
    upload(buffer, 0, bytes, 3 * MIB, NULL);
    assert_lands(download(back, buffer, 0, 3 * MIB, NULL));
    assert_same(back, bytes, 3 * MIB);
    assert_ptr_equal(EGL(GetCurrentContext)(), opengl_context);
    assert_state_is_intact();

    assert_fails(ferry_opengl_make_current(context), FERRY_ERROR_INVALID, "application's own");
    assert_ok(ferry_opengl_make_current(own));
    assert_ptr_not_equal(EGL(GetCurrentContext)(), opengl_context);
    assert_true(GL(IsBuffer)(ferry_opengl_buffer_handle(buffer)));
    ferry_buffer_release(buffer);
    assert_ok(ferry_close(own));
    assert_null(EGL(GetCurrentContext)());
}

/* A context of the test's own, with a download in flight. */
typedef struct doomed {
    EGLContext native;
    ferry_context *context;
    ferry_buffer *buffer;
    ferry_ticket ticket;
} doomed;

static EGLContext make_new_context_current(void)
{
    EGLContext made =
        EGL(CreateContext)(opengl_display, EGL_NO_CONFIG_KHR, NULL,
                           (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                                      opengl_is_es ? 0 : 3, EGL_NONE});
    assert_true(EGL(MakeCurrent)(opengl_display, NULL, NULL, made));
    return made;
}

static doomed start_in_new_context(void)
{
    doomed made = {.native = make_new_context_current()};
    assert_ok(ferry_opengl_attach(opengl_find, NULL, &made.context));
    assert_ok(ferry_buffer_create(made.context, SIZE, &made.buffer));
    made.ticket = download(new_pageable(SIZE), made.buffer, 0, SIZE, NULL);
    assert_true(EGL(MakeCurrent)(opengl_display, NULL, NULL, NULL));
    return made;
}

TEST(close_works_with_no_context_current)
{
    doomed own = start_in_new_context();
    assert_ok(ferry_close(own.context));
    assert_ok(ferry_poll(own.ticket));
    assert_null(EGL(GetCurrentContext)());
    ferry_buffer_release(own.buffer);
    EGL(DestroyContext)(opengl_display, own.native);
    opengl_make_current();
}

TEST(close_after_the_context_was_destroyed_leaves_its_successor_alone)
{
    doomed own = start_in_new_context();
    EGL(DestroyContext)(opengl_display, own.native);
    EGLContext successor = make_new_context_current(); /* which may have the same handle */
    GLuint names[40];
    GL(GenBuffers)(COUNT(names), names);
    for (size_t i = 0; i < COUNT(names); i++)
        GL(BindBuffer)(GL_ARRAY_BUFFER, names[i]);
    ferry_status status = ferry_wait(own.ticket, FERRY_FOREVER);
    assert_true(status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST);
    ferry_buffer_release(own.buffer);
    assert_ok(ferry_close(own.context));
    assert_ptr_equal(EGL(GetCurrentContext)(), successor);
    for (size_t i = 0; i < COUNT(names); i++)
        assert_true(GL(IsBuffer)(names[i]));
    opengl_make_current();
    EGL(DestroyContext)(opengl_display, successor);
}
