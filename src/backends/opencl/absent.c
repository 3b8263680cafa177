#include "backend/absent.h"

#include <gpuferry/opencl.h>

/* NOLINTBEGIN(misc-unused-parameters) */
GF_ABSENT_BACKEND(opencl, "OpenCL")
GF_REFUSES(ferry_opencl_attach, struct _cl_command_queue *command_queue,
           const ferry_open_options *options, ferry_context **context)
GF_REFUSES(ferry_opencl_queue_create, ferry_context *context,
           struct _cl_command_queue *command_queue, const ferry_queue_options *options,
           ferry_queue **queue)
GF_REFUSES(ferry_opencl_buffer_wrap, ferry_context *context, struct _cl_mem *memory,
           ferry_buffer **buffer)
GF_REFUSES(ferry_opencl_ticket_from_event, ferry_context *context, struct _cl_event *event,
           ferry_ticket *ticket)
GF_GIVES_NONE(struct _cl_context *, ferry_opencl_context_handle, ferry_context *context)
GF_GIVES_NONE(struct _cl_device_id *, ferry_opencl_device_handle, ferry_context *context)
GF_GIVES_NONE(struct _cl_mem *, ferry_opencl_buffer_handle, ferry_buffer *buffer)
GF_REFUSES(ferry_opencl_image_wrap, ferry_context *context, struct _cl_mem *memory,
           struct ferry_image **image)
GF_GIVES_NONE(struct _cl_mem *, ferry_opencl_image_handle, struct ferry_image *image)
/* NOLINTEND(misc-unused-parameters) */
