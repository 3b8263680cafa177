/* What the manual's fragments take for granted. */
#include <gpuferry/cuda.h>
#include <gpuferry/hip.h>
#include <gpuferry/image.h>
#include <gpuferry/pieces.h>
#include <gpuferry/ring.h>
#include <gpuferry/share.h>
#include <gpuferry/tasks.h>
#include <gpuferry/trace.h>

#include <stdio.h>

extern ferry_context *context;
extern ferry_buffer *buffer;
extern ferry_image *image;
extern ferry_queue *unordered;
extern ferry_share *share;
extern ferry_capture *capture;
extern ferry_ticket ticket;
extern struct CUstream_st *stream;
extern struct ihipStream_t *hip_stream;
extern char *host, *pixels, *input, *output, *path;
extern void *device_pointer, *user_data;
extern size_t size, count, frame_number;

void do_other_work(void);
void launch_kernel(struct CUstream_st *on);
int launch_function(void *on, void *data);
int launch_on_chunk(const ferry_chunk *chunk, void *data);
void run_kernel_and_wait(ferry_buffer *over, size_t bytes);
void start_producer(const char *ring_path);
int has_more(void);
size_t fill(void *slot, size_t room);
void use(const void *texels);
void encode(const void *texels, ptrdiff_t pitch, ferry_format format);

#ifdef _WIN32
#include <d3d9.h>
#include <gpuferry/d3d11.h>
#include <gpuferry/d3d12.h>
#include <gpuferry/d3d9.h>

/* The manual has one name for the back buffers of Direct3D 11 and 12. */
#ifdef __cplusplus
extern struct either_resource {
    operator ID3D11Resource *();
    operator ID3D12Resource *();
} back_buffer;
#else
extern void *back_buffer;
#endif
extern struct ID3D12CommandQueue *direct_queue;
extern struct ID3D11Device *device;
extern IDirect3DDevice9 *device9;
extern D3DPRESENT_PARAMETERS parameters;
#else
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <EGL/egl.h>
#include <gpuferry/opencl.h>
#include <gpuferry/opengl.h>
#include <gpuferry/vulkan.h>
#include <vulkan/vulkan.h>

extern cl_command_queue command_queue;
extern cl_kernel producer, unrelated;
extern cl_mem memory;
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkQueue graphics_queue, transfer_queue;
extern uint32_t graphics_family, transfer_family;
extern VkSubmitInfo submit;
extern VkFence fence;
extern VkSemaphore rendered, captured;
extern ferry_vulkan_device native;
extern ferry_image *back_buffer;
void present_after(VkSemaphore semaphore);
void transition_and_present_after(VkSemaphore semaphore);
#endif
