/* Built in place of the Direct3D back ends where they are left out of a build for Windows. */
#include "backend/absent.h"

#include <gpuferry/d3d10.h>
#include <gpuferry/d3d11.h>
#include <gpuferry/d3d12.h>
#include <gpuferry/d3d9.h>

/* NOLINTBEGIN(misc-unused-parameters) */
GF_ABSENT_BACKEND(d3d9, "Direct3D")
const gf_backend gf_d3d10_backend = {.name = "d3d10", .describe = describe};
const gf_backend gf_d3d11_backend = {.name = "d3d11", .describe = describe};
const gf_backend gf_d3d12_backend = {.name = "d3d12", .describe = describe};

GF_REFUSES(ferry_d3d9_attach, struct IDirect3DDevice9 *device, const ferry_open_options *options,
           ferry_context **context)
GF_REFUSES(ferry_d3d9_buffer_wrap, ferry_context *context, struct IDirect3DVertexBuffer9 *native,
           ferry_buffer **buffer)
GF_REFUSES(ferry_d3d9_image_wrap, ferry_context *context, struct IDirect3DResource9 *native,
           ferry_image **image)
GF_GIVES_NONE(struct IDirect3DDevice9 *, ferry_d3d9_device_handle, ferry_context *context)
GF_GIVES_NONE(struct IDirect3DVertexBuffer9 *, ferry_d3d9_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(struct IDirect3DResource9 *, ferry_d3d9_image_handle, ferry_image *image)

GF_REFUSES(ferry_d3d10_attach, struct ID3D10Device *device, const ferry_open_options *options,
           ferry_context **context)
GF_REFUSES(ferry_d3d10_buffer_wrap, ferry_context *context, struct ID3D10Buffer *native,
           ferry_buffer **buffer)
GF_REFUSES(ferry_d3d10_image_wrap, ferry_context *context, struct ID3D10Resource *texture,
           uint32_t format, ferry_image **image)
GF_GIVES_NONE(struct ID3D10Device *, ferry_d3d10_device_handle, ferry_context *context)
GF_GIVES_NONE(struct ID3D10Buffer *, ferry_d3d10_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(struct ID3D10Resource *, ferry_d3d10_image_handle, ferry_image *image)

GF_REFUSES(ferry_d3d11_attach, struct ID3D11Device *device, const ferry_open_options *options,
           ferry_context **context)
GF_REFUSES(ferry_d3d11_buffer_wrap, ferry_context *context, struct ID3D11Buffer *native,
           ferry_buffer **buffer)
GF_REFUSES(ferry_d3d11_image_wrap, ferry_context *context, struct ID3D11Resource *texture,
           uint32_t format, ferry_image **image)
GF_GIVES_NONE(struct ID3D11Device *, ferry_d3d11_device_handle, ferry_context *context)
GF_GIVES_NONE(struct ID3D11Buffer *, ferry_d3d11_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(struct ID3D11Resource *, ferry_d3d11_image_handle, ferry_image *image)

GF_REFUSES(ferry_d3d12_attach, struct ID3D12CommandQueue *queue, const ferry_open_options *options,
           ferry_context **context)
GF_REFUSES(ferry_d3d12_queue_create, ferry_context *context, struct ID3D12CommandQueue *followed,
           const ferry_queue_options *options, ferry_queue **queue)
GF_REFUSES(ferry_d3d12_buffer_wrap, ferry_context *context, struct ID3D12Resource *native,
           ferry_buffer **buffer)
GF_REFUSES(ferry_d3d12_image_wrap, ferry_context *context, const ferry_d3d12_image *texture,
           ferry_image **image)
GF_REFUSES(ferry_d3d12_ticket_from_fence, ferry_context *context, struct ID3D12Fence *fence,
           uint64_t value, ferry_ticket *ticket)
GF_GIVES_NONE(struct ID3D12Device *, ferry_d3d12_device_handle, ferry_context *context)
GF_GIVES_NONE(struct ID3D12CommandQueue *, ferry_d3d12_queue_handle, ferry_context *context)
GF_GIVES_NONE(struct ID3D12Resource *, ferry_d3d12_buffer_handle, ferry_buffer *buffer)
GF_GIVES_NONE(struct ID3D12Resource *, ferry_d3d12_image_handle, ferry_image *image)
/* NOLINTEND(misc-unused-parameters) */
