/* gpuferry on AMD's HIP, of ROCm 5.2 to 7. Needs no HIP header: `struct ihipStream_t *` is
 * hipStream_t, and likewise for events. The calling thread's current device stays as it was. Each
 * call has the contract of its namesake in cuda.h, errors and threading included, except that:
 *
 * - Two streams at a time can have staged inline transfers in flight. On any further stream, a
 *   transfer of pageable memory is HIP's own, and blocks as hipMemcpyAsync() does.
 * - Streams share a few hardware queues for each priority. gpuferry copies at the greatest, and
 *   runs launches and pipelines at the least. A stream of yours at either can hold those up.
 * - Before ROCm 7 every HIP call overwrites hipGetLastError(), and so do gpuferry's.
 * - hipDeviceReset() frees pinned memory, staging included. Before it, wait for every ticket, and
 *   undo pins, shares and rings.
 * - There are no images. */
#ifndef GPUFERRY_HIP_H
#define GPUFERRY_HIP_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ihipEvent_t;
struct ihipStream_t;

/* Orders and blocks like hipMemcpy() with hipMemcpyDefault, and needs no gpuferry context. The
 * first copy on a device opens one that lasts as long as the process. */
ferry_status ferry_hip_memcpy(void *dst, const void *src, size_t size);

/* Gives any host memory the contract that hipMemcpyAsync() has for pinned memory. Host memory is
 * borrowed until the stream has passed the copy. `ticket` may be NULL. */
ferry_status ferry_hip_memcpy_async(void *dst, const void *src, size_t size,
                                    struct ihipStream_t *stream, ferry_ticket *ticket);

/* The stream's device, or for a default stream the thread's current one. */
#define FERRY_HIP_CURRENT_DEVICE (-1)

/* Attaches to a device by its ordinal. Transfers on the default queue are inline on `stream`, which
 * must outlive them, and may be NULL. `options->device` is ignored. */
ferry_status ferry_hip_attach(int device, struct ihipStream_t *stream,
                              const ferry_open_options *options, ferry_context **context);

/* Makes a queue that is inline on `stream`, or that follows it. The stream must live while
 * transfers are submitted. */
ferry_status ferry_hip_queue_create(ferry_context *context, struct ihipStream_t *stream,
                                    const ferry_queue_options *options, ferry_queue **queue);

/* Wraps device memory, which stays the application's and must outlive its transfers. */
ferry_status ferry_hip_buffer_wrap(ferry_context *context, void *device_pointer, size_t size,
                                   ferry_buffer **buffer);

/* Makes a ticket that succeeds when `event` completes. The event is borrowed until the ticket ends.
 */
ferry_status ferry_hip_ticket_from_event(ferry_context *context, struct ihipEvent_t *event,
                                         ferry_ticket *ticket);

#define FERRY_HIP_EVENT_REQUEST 0x100

/* For ferry_copy_options.next: has the caller's event recorded at the transfer's end. */
typedef struct ferry_hip_event_request {
    ferry_extension head;
    struct ihipEvent_t *event;
} ferry_hip_event_request;

/* The device's ordinal, and a buffer's address. -1 and NULL if they are not HIP's. */
int ferry_hip_device_handle(ferry_context *context);
void *ferry_hip_buffer_handle(ferry_buffer *buffer);

#ifdef __cplusplus
}
#endif
#endif
