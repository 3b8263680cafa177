/* The application's objects, which last until the rig stops, and what the OpenGL tests share. */
#ifndef TEST_OPENGL_APPLICATION_H
#define TEST_OPENGL_APPLICATION_H

#include "rigs/opengl.h"
#include "support/fixture.h"

#define TEXTURE(...) \
    (&(ferry_opengl_texture){.struct_size = sizeof(ferry_opengl_texture), __VA_ARGS__})
#define FRAMEBUFFER(...) \
    (&(ferry_opengl_framebuffer){.struct_size = sizeof(ferry_opengl_framebuffer), __VA_ARGS__})

/* Gives storage to a 2D texture, and its description in full, as ES 3.0 needs. `texels` may be
 * NULL. */
ferry_opengl_texture new_texture(GLenum internal, uint32_t width, uint32_t height, GLenum layout,
                                 GLenum type, const void *texels);

/* The caller releases these. */
ferry_image *wrap_texture(const ferry_opengl_texture *texture);
ferry_image *wrap_framebuffer(const ferry_opengl_framebuffer *framebuffer);

/* Downloads into exactly `size` bytes, which end at a guard page. */
unsigned char *pixels_of(ferry_image *image, const ferry_image_region *region, size_t size);

/* Fails if any of the application's state, or its pending error, has changed. */
void assert_state_is_intact(void);

void needs_compute(void);

#define PLAIN_SHADER "out float x; void main() { x = 1.0; }"

/* Between opengl_begin() and opengl_end(). The program is left in use. */
GLuint new_program(const char *vertex_shader);
GLint integer(GLenum name);

/* Fails if the call changes the program, the storage bindings or the sampler. */
void check_program_is_put_back(void (*use_a_shader)(void));

#endif
