#include "backend/absent.h"

#include <gpuferry/opengl.h>

/* NOLINTBEGIN(misc-unused-parameters) */
GF_ABSENT_BACKEND(opengl, "OpenGL")
GF_REFUSES(ferry_opengl_attach, ferry_opengl_loader get_proc_address,
           const ferry_open_options *options, ferry_context **context)
GF_REFUSES(ferry_opengl_make_current, ferry_context *context)
GF_REFUSES(ferry_opengl_buffer_wrap, ferry_context *context, uint32_t name, ferry_buffer **buffer)
GF_REFUSES(ferry_opengl_texture_wrap, ferry_context *context, const ferry_opengl_texture *texture,
           ferry_image **image)
GF_REFUSES(ferry_opengl_framebuffer_wrap, ferry_context *context,
           const ferry_opengl_framebuffer *framebuffer, ferry_image **image)
GF_REFUSES(ferry_opengl_ticket_from_sync, ferry_context *context, void *sync, ferry_ticket *ticket)
GF_GIVES_NONE(uint32_t, ferry_opengl_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(uint32_t, ferry_opengl_image_handle, ferry_image *image, uint32_t *target)
/* NOLINTEND(misc-unused-parameters) */
