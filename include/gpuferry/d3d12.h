/* gpuferry on Direct3D 12. Windows only. Needs no Direct3D header: states and formats are uint32_t.
 *
 * Threads.   As in gpuferry.h. gpuferry submits to every queue that it is given, from any thread.
 * Ownership. gpuferry takes its own reference to what it is given. A released handle gives that up
 *            soon after its transfers have ended, on a library thread. Queues are kept until
 *            ferry_close().
 * Queues.    Bytes cross the link on two copy queues of gpuferry's own. The application's queue
 *            only copies or converts an image within device memory, and never waits for gpuferry.
 * Errors.    As in gpuferry.h, with the name of any HRESULT. A removed device is
 *            FERRY_ERROR_DEVICE_LOST. Direct3D cannot be asked for a resource's state, so one that
 *            is untrue goes unnoticed. ferry_pin() is unsupported.
 */
#ifndef GPUFERRY_D3D12_H
#define GPUFERRY_D3D12_H

#include <gpuferry/image.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ID3D12CommandQueue;
struct ID3D12Device;
struct ID3D12Fence;
struct ID3D12Resource;

/* Attaches to the device of a direct, compute or copy queue. The default queue follows it: each
 * transfer starts after the work executed there so far. `options->device` is ignored. */
ferry_status ferry_d3d12_attach(struct ID3D12CommandQueue *queue, const ferry_open_options *options,
                                ferry_context **context);

/* Makes a queue that follows another queue of the device. Its images are read and written there;
 * those of a queue that follows none are on the one that the context was attached to. */
ferry_status ferry_d3d12_queue_create(ferry_context *context, struct ID3D12CommandQueue *followed,
                                      const ferry_queue_options *options, ferry_queue **queue);

/* Wraps a buffer that is in neither an upload nor a readback heap. It needs no state, since a
 * buffer decays to COMMON after each ExecuteCommandLists(). */
ferry_status ferry_d3d12_buffer_wrap(ferry_context *context, struct ID3D12Resource *native,
                                     ferry_buffer **buffer);

typedef struct ferry_d3d12_image {
    size_t struct_size;
    struct ID3D12Resource *resource;
    /* The D3D12_RESOURCE_STATES that transfers find it in and leave it in, unless they name others.
     * The default, COMMON, is also PRESENT. */
    uint32_t state;
    /* The DXGI_FORMAT that a typeless texture holds. A multisampled one needs it. */
    uint32_t format;
} ferry_d3d12_image;

/* Wraps a 2D or 3D texture. FERRY_ERROR_UNSUPPORTED if its format is no ferry_format. B8G8R8X8 is
 * FERRY_FORMAT_BGRA8 with unspecified alpha. Samples are resolved only on a direct queue. */
ferry_status ferry_d3d12_image_wrap(ferry_context *context, const ferry_d3d12_image *texture,
                                    ferry_image **image);

#define FERRY_D3D12_IMAGE_STATE 0x500

/* For ferry_copy_options.next of an image transfer. A download is executed during the call. An
 * upload, or a download that has to wait (see ferry_image_download()), is executed later: keep the
 * image in this state until its ticket has ended. */
typedef struct ferry_d3d12_image_state {
    ferry_extension head; /* its type is FERRY_D3D12_IMAGE_STATE */
    uint32_t state;       /* of the level and layers that the region touches */
} ferry_d3d12_image_state;

/* Makes a ticket that ends when `fence` reaches `value`. As one of ferry_copy_options.after, it
 * orders any transfer after work on any queue. */
ferry_status ferry_d3d12_ticket_from_fence(ferry_context *context, struct ID3D12Fence *fence,
                                           uint64_t value, ferry_ticket *ticket);

/* Native objects, with no reference added, or NULL if the gpuferry object is not Direct3D 12's. The
 * queue is the one that was attached to, or a direct one from ferry_open(). What gpuferry creates
 * is in the state COMMON. Its buffers allow unordered access, and its images can be render targets
 * or depth buffers as their format allows. */
struct ID3D12Device *ferry_d3d12_device_handle(ferry_context *context);
struct ID3D12CommandQueue *ferry_d3d12_queue_handle(ferry_context *context);
struct ID3D12Resource *ferry_d3d12_buffer_handle(ferry_buffer *buffer);
struct ID3D12Resource *ferry_d3d12_image_handle(ferry_image *image);

#ifdef __cplusplus
}
#endif
#endif
