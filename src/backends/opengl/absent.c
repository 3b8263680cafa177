/* Built in place of the back end where Khronos' headers are missing, so that programs still link.
 */
#include "backend/backend.h"

#include <gpuferry/opengl.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define ABSENT gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without OpenGL's headers")

static ferry_status describe(size_t index, ferry_device_info *info)
{
    return ABSENT;
}

const gf_backend gf_opengl_backend = {.name = "opengl", .describe = describe};

ferry_status ferry_opengl_attach(ferry_opengl_loader get_proc_address,
                                 const ferry_open_options *options, ferry_context **context)
{
    return ABSENT;
}

ferry_status ferry_opengl_make_current(ferry_context *context)
{
    return ABSENT;
}

ferry_status ferry_opengl_buffer_wrap(ferry_context *context, uint32_t name, ferry_buffer **buffer)
{
    return ABSENT;
}

ferry_status ferry_opengl_texture_wrap(ferry_context *context, const ferry_opengl_texture *texture,
                                       ferry_image **image)
{
    return ABSENT;
}

ferry_status ferry_opengl_framebuffer_wrap(ferry_context *context,
                                           const ferry_opengl_framebuffer *framebuffer,
                                           ferry_image **image)
{
    return ABSENT;
}

ferry_status ferry_opengl_ticket_from_sync(ferry_context *context, void *sync, ferry_ticket *ticket)
{
    return ABSENT;
}

uint32_t ferry_opengl_buffer_handle(ferry_buffer *buffer)
{
    return 0;
}

uint32_t ferry_opengl_image_handle(ferry_image *image, uint32_t *target)
{
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
