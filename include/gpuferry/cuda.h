/* gpuferry on CUDA. Needs no CUDA header: `struct CUstream_st *` is both CUstream and cudaStream_t,
 * and likewise for events. The calling thread's current context stays as it was. Errors and
 * threading are as in gpuferry.h. */
#ifndef GPUFERRY_CUDA_H
#define GPUFERRY_CUDA_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUarray_st;
struct CUctx_st;
struct CUevent_st;
struct CUstream_st;
struct ferry_image;

/* Orders and blocks like cudaMemcpy() with cudaMemcpyDefault, and needs no gpuferry context. Every
 * byte has landed when it returns. Copies between pageable and device memory go through gpuferry,
 * unless they are small or timing shows the driver to be as fast. All others go to the driver. The
 * first copy on a CUDA context opens a gpuferry context that lasts as long as the process. */
ferry_status ferry_cuda_memcpy(void *dst, const void *src, size_t size);

/* Gives any host memory the contract that cudaMemcpyAsync() has for pinned memory: the source is
 * read when `stream` gets there, and the stream goes on when every byte has landed. Host memory is
 * borrowed until then. `ticket` may be NULL. A copy from pageable memory to anything but the
 * context's own device memory is the driver's, and waits in the call for the stream. So is one of
 * over 64 KiB on a third stream at once, until gpuferry's kernels have loaded in the background.
 *
 * A pageable copy on a capturing stream is refused. Any other is captured, and its ticket is 0. If
 * a copy without a ticket fails later, the next of these two calls gives that failure, and does
 * nothing. */
ferry_status ferry_cuda_memcpy_async(void *dst, const void *src, size_t size,
                                     struct CUstream_st *stream, ferry_ticket *ticket);

/* Attaches to the application's context, which must outlive the gpuferry context. NULL takes the
 * thread's current one. `options->device` is ignored.
 *
 * A transfer on the default queue is inline on `stream` (NULL is the legacy default stream): it
 * acts as cudaMemcpyAsync() does there with pinned memory. The exception is one that waits for a
 * ticket which the stream cannot see, such as a launch's or another queue's, and what is queued
 * behind it. Those only follow the stream. An image's download reads the pixels in the stream's
 * order, but lands after the stream has gone on, so wait for its ticket. */
ferry_status ferry_cuda_attach(struct CUctx_st *cuda_context, struct CUstream_st *stream,
                               const ferry_open_options *options, ferry_context **context);

/* Makes a queue that is inline on `stream`, or that follows it: each transfer then starts after the
 * work enqueued there so far, and work that you enqueue later does not wait for it. The stream must
 * live while transfers are submitted. Following a busy stream records an event there, which like
 * any call blocks while about 1,000 commands are waiting on that stream. A context's third inline
 * queue, or before driver 515 its first, loads a kernel, which like any first launch waits for
 * those that are running. */
ferry_status ferry_cuda_queue_create(ferry_context *context, struct CUstream_st *stream,
                                     const ferry_queue_options *options, ferry_queue **queue);

/* Wraps device memory, which stays the application's and must outlive its transfers. */
ferry_status ferry_cuda_buffer_wrap(ferry_context *context, void *device_pointer, size_t size,
                                    ferry_buffer **buffer);

/* Makes a ticket that succeeds when `event` completes. The event is borrowed until the ticket ends:
 * do not destroy it or record it again before that. */
ferry_status ferry_cuda_ticket_from_event(ferry_context *context, struct CUevent_st *event,
                                          ferry_ticket *ticket);

#define FERRY_CUDA_EVENT_REQUEST 0x100

/* For ferry_copy_options.next: has the caller's event recorded at the transfer's end, before the
 * call returns. The transfer is then under the rules of FERRY_QUEUE_INLINE, though on a queue that
 * is not inline it holds no stream of the application's, and gives FERRY_ERROR_BUSY behind
 * transfers that have no event. */
typedef struct ferry_cuda_event_request {
    ferry_extension head;
    struct CUevent_st *event;
} ferry_cuda_event_request;

/* Wraps an array, or one level of a mipmapped array. It stays the application's, and must outlive
 * its transfers. A cudaArray_t can be cast to it. */
ferry_status ferry_cuda_image_wrap(ferry_context *context, struct CUarray_st *array,
                                   struct ferry_image **image);

/* The array of an image's level, or NULL. */
struct CUarray_st *ferry_cuda_image_handle(struct ferry_image *image, uint32_t level);

/* Native handles, valid as long as the gpuferry object. NULL if it is not CUDA's. A context from
 * ferry_open() is the device's primary context, which the CUDA runtime uses too. */
struct CUctx_st *ferry_cuda_context_handle(ferry_context *context);
void *ferry_cuda_buffer_handle(ferry_buffer *buffer);

#ifdef __cplusplus
}
#endif
#endif
