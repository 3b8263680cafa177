/* gpuferry on Direct3D 11, from feature level 10_0. Windows only. Needs no Direct3D header.
 *
 * Threads.   A context has FERRY_CAPABILITY_OWNS_THREAD. Attach on the thread that uses the
 *            immediate context, and call ferry_progress() there once a frame: transfers advance
 *            only inside that thread's gpuferry calls, which use the immediate context. A call that
 *            needs the driver gives FERRY_ERROR_WRONG_THREAD on any other.
 * Ownership. gpuferry takes its own reference to what it is given. A released handle gives that up
 *            in the first poll, wait or ferry_progress() after its transfers have ended, which
 *            must come before ResizeBuffers() for a back buffer. Nothing may be mapped while it is
 *            being transferred.
 * State.     Any binding that a call changes is put back. A predicate that is set does not apply to
 *            transfers.
 * Errors.    As in gpuferry.h, with the name of any HRESULT. A removed device is
 *            FERRY_ERROR_DEVICE_LOST. ferry_host_alloc() and ferry_pin() are unsupported.
 */
#ifndef GPUFERRY_D3D11_H
#define GPUFERRY_D3D11_H

#include <gpuferry/image.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ID3D11Buffer;
struct ID3D11Device;
struct ID3D11Resource;

/* Attaches to the application's device. Each transfer starts after the commands issued so far.
 * `options->device` is ignored. */
ferry_status ferry_d3d11_attach(struct ID3D11Device *device, const ferry_open_options *options,
                                ferry_context **context);

/* Wraps a buffer that is not a staging one. Uploads fail unless it has D3D11_USAGE_DEFAULT. */
ferry_status ferry_d3d11_buffer_wrap(ferry_context *context, struct ID3D11Buffer *native,
                                     ferry_buffer **buffer);

/* Wraps a 2D or 3D texture that is not a staging one, such as a back buffer, which is read before
 * Present(). `format` is 0, or the DXGI_FORMAT that a typeless texture holds; a multisampled one
 * needs it. FERRY_ERROR_UNSUPPORTED if that is no ferry_format. B8G8R8X8 is FERRY_FORMAT_BGRA8 with
 * unspecified alpha. Uploads need D3D11_USAGE_DEFAULT, and a format without stencil. */
ferry_status ferry_d3d11_image_wrap(ferry_context *context, struct ID3D11Resource *texture,
                                    uint32_t format, ferry_image **image);

/* Native objects, with no reference added, or NULL if the gpuferry object is not Direct3D 11's.
 * What gpuferry creates can be bound as a shader resource. Its buffers can also be vertex and index
 * buffers and, from feature level 11_0, raw unordered ones; its images render targets or depth
 * buffers, as their format allows. */
struct ID3D11Device *ferry_d3d11_device_handle(ferry_context *context);
struct ID3D11Buffer *ferry_d3d11_buffer_handle(ferry_buffer *buffer);
struct ID3D11Resource *ferry_d3d11_image_handle(ferry_image *image);

#ifdef __cplusplus
}
#endif
#endif
