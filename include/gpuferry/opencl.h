/* gpuferry on OpenCL 1.2 and later. Needs no OpenCL header: `struct _cl_mem *` is cl_mem, and so
 * on. gpuferry retains each handle that it is given, so the caller may release its own at once.
 * Errors and threading are as in gpuferry.h. */
#ifndef GPUFERRY_OPENCL_H
#define GPUFERRY_OPENCL_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_mem;
struct ferry_image;

/* Attaches to the context and device of `command_queue`. `options->device` is ignored.
 *
 * A transfer on the default queue has its place in `command_queue`: it comes after the commands so
 * far, the next command sees an upload, and none can spoil a download. A download may land after
 * the queue has gone on, so wait for its ticket, not for clFinish(). An upload may take as long in
 * the call as the driver's own. The exception is a transfer that waits for a ticket which the queue
 * cannot see, such as a launch's, a user event's or another queue's, and what is queued behind it.
 * Those only follow the queue. */
ferry_status ferry_opencl_attach(struct _cl_command_queue *command_queue,
                                 const ferry_open_options *options, ferry_context **context);

/* Makes a queue that is inline on `command_queue`, or that follows it: each transfer then starts
 * after the commands so far, and later ones do not wait for it. It must belong to the same OpenCL
 * context. */
ferry_status ferry_opencl_queue_create(ferry_context *context,
                                       struct _cl_command_queue *command_queue,
                                       const ferry_queue_options *options, ferry_queue **queue);

/* Wraps a buffer object of the same OpenCL context. The host must be allowed to access it. */
ferry_status ferry_opencl_buffer_wrap(ferry_context *context, struct _cl_mem *memory,
                                      ferry_buffer **buffer);

/* Makes a ticket that ends when `event` does, and fails if it does. Flushes the event's queue. */
ferry_status ferry_opencl_ticket_from_event(ferry_context *context, struct _cl_event *event,
                                            ferry_ticket *ticket);

#define FERRY_OPENCL_EVENT_REQUEST 0x200

/* For ferry_copy_options.next: sets `*event` to an event for the transfer's end, which the caller
 * releases. The transfer is then under the rules of FERRY_QUEUE_INLINE, though on a queue that is
 * not inline it holds no queue of the application's, and gives FERRY_ERROR_BUSY behind transfers
 * that have no event. */
typedef struct ferry_opencl_event_request {
    ferry_extension head;
    struct _cl_event **event;
} ferry_opencl_event_request;

/* Wraps an image object of the same OpenCL context: 1D, 2D, 3D or an array of 2D images. */
ferry_status ferry_opencl_image_wrap(ferry_context *context, struct _cl_mem *memory,
                                     struct ferry_image **image);

/* Native handles, not retained, and valid as long as the gpuferry object. NULL if it is not
 * OpenCL's. */
struct _cl_context *ferry_opencl_context_handle(ferry_context *context);
struct _cl_device_id *ferry_opencl_device_handle(ferry_context *context);
struct _cl_mem *ferry_opencl_buffer_handle(ferry_buffer *buffer);
struct _cl_mem *ferry_opencl_image_handle(struct ferry_image *image);

#ifdef __cplusplus
}
#endif
#endif
