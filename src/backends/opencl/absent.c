/* Built in place of the back end where Khronos' headers are missing, so that programs still link.
 */
#include "backend/backend.h"

#include <gpuferry/opencl.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static ferry_status absent(void)
{
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "this gpuferry was built without OpenCL's headers");
}

static ferry_status describe(size_t index, ferry_device_info *info)
{
    return absent();
}

const gf_backend gf_opencl_backend = {.name = "opencl", .describe = describe};

ferry_status ferry_opencl_attach(struct _cl_command_queue *command_queue,
                                 const ferry_open_options *options, ferry_context **context)
{
    return absent();
}

ferry_status ferry_opencl_queue_create(ferry_context *context,
                                       struct _cl_command_queue *command_queue,
                                       const ferry_queue_options *options, ferry_queue **queue)
{
    return absent();
}

ferry_status ferry_opencl_buffer_wrap(ferry_context *context, struct _cl_mem *memory,
                                      ferry_buffer **buffer)
{
    return absent();
}

ferry_status ferry_opencl_ticket_from_event(ferry_context *context, struct _cl_event *event,
                                            ferry_ticket *ticket)
{
    return absent();
}

struct _cl_context *ferry_opencl_context_handle(ferry_context *context)
{
    return NULL;
}

struct _cl_device_id *ferry_opencl_device_handle(ferry_context *context)
{
    return NULL;
}

struct _cl_mem *ferry_opencl_buffer_handle(ferry_buffer *buffer)
{
    return NULL;
}

ferry_status ferry_opencl_image_wrap(ferry_context *context, struct _cl_mem *memory,
                                     struct ferry_image **image)
{
    return absent();
}

struct _cl_mem *ferry_opencl_image_handle(struct ferry_image *image)
{
    return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
