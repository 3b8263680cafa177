/* The functions of <gpuferry/opencl.h> that pass handles in and out. */
#include "api/api.h"
#include "backends/opencl/device.h"

#include <gpuferry/opencl.h>

static ferry_status check_owner(gf_call *call, cl_context owner, const char *what)
{
    if (owner != gf_opencl(call->device)->context)
        return gf_fail(FERRY_ERROR_INVALID, "the %s belongs to another OpenCL context", what);
    return FERRY_OK;
}

ferry_status ferry_opencl_attach(cl_command_queue command_queue, const ferry_open_options *options,
                                 ferry_context **context)
{
    GF_REQUIRE(context);
    *context = NULL;
    GF_REQUIRE(command_queue);
    GF_TRY(gf_process_check());
    GF_TRY(gf_opencl_load());
    cl_context owner = NULL;
    cl_device_id id = NULL;
    GF_TRY(GF_CL_INFO(CommandQueue, command_queue, CL_QUEUE_CONTEXT, &owner));
    GF_TRY(GF_CL_INFO(CommandQueue, command_queue, CL_QUEUE_DEVICE, &id));
    GF_TRY(GF_CL(RetainCommandQueue, command_queue));
    gf_device *device = NULL;
    ferry_status status = gf_opencl_device_attach(owner, id, &device);
    if (status == FERRY_OK)
        return gf_context_create(device, (gf_stream *)command_queue, options, context);
    gf_cl.ReleaseCommandQueue(command_queue);
    return status;
}

static ferry_status create_queue(gf_call *call, cl_command_queue command_queue,
                                 const ferry_queue_options *options, ferry_queue **queue)
{
    cl_context owner = NULL;
    GF_TRY(GF_CL_INFO(CommandQueue, command_queue, CL_QUEUE_CONTEXT, &owner));
    GF_TRY(check_owner(call, owner, "command queue"));
    GF_TRY(GF_CL(RetainCommandQueue, command_queue));
    return gf_queue_create(call, (gf_stream *)command_queue, options, queue);
}

ferry_status ferry_opencl_queue_create(ferry_context *context, cl_command_queue command_queue,
                                       const ferry_queue_options *options, ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    GF_REQUIRE(command_queue);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opencl_backend));
    return gf_call_end(&call, create_queue(&call, command_queue, options, queue));
}

static ferry_status check_wrappable(gf_call *call, cl_mem memory, cl_mem_object_type *type)
{
    cl_context owner = NULL;
    cl_mem_flags flags = 0;
    GF_TRY(GF_CL_INFO(MemObject, memory, CL_MEM_CONTEXT, &owner));
    GF_TRY(GF_CL_INFO(MemObject, memory, CL_MEM_TYPE, type));
    GF_TRY(GF_CL_INFO(MemObject, memory, CL_MEM_FLAGS, &flags));
    if (flags & CL_MEM_HOST_NO_ACCESS)
        return gf_fail(FERRY_ERROR_INVALID,
                       "the memory object was made with CL_MEM_HOST_NO_ACCESS");
    return check_owner(call, owner, "memory object");
}

static ferry_status wrap(gf_call *call, cl_mem memory, ferry_buffer **buffer)
{
    cl_mem_object_type type = 0;
    size_t size = 0;
    GF_TRY(check_wrappable(call, memory, &type));
    if (type != CL_MEM_OBJECT_BUFFER)
        return gf_fail(FERRY_ERROR_INVALID, "the memory object is not a buffer: its type is 0x%x",
                       type);
    GF_TRY(GF_CL_INFO(MemObject, memory, CL_MEM_SIZE, &size));
    GF_TRY(GF_CL(RetainMemObject, memory));
    return gf_buffer_adopt(call, (gf_memory *)memory, size, true, buffer);
}

ferry_status ferry_opencl_buffer_wrap(ferry_context *context, cl_mem memory, ferry_buffer **buffer)
{
    GF_REQUIRE(buffer);
    *buffer = NULL;
    GF_REQUIRE(memory);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opencl_backend));
    return gf_call_end(&call, wrap(&call, memory, buffer));
}

static ferry_status adopt_event(gf_call *call, cl_event event, ferry_ticket *ticket)
{
    cl_command_queue queue = NULL;
    GF_TRY(GF_CL_INFO(Event, event, CL_EVENT_COMMAND_QUEUE, &queue));
    if (queue) /* user events have none */
        GF_TRY(GF_CL(Flush, queue));
    GF_TRY(GF_CL(RetainEvent, event));
    return gf_ticket_adopt(call, (gf_fence *)event, ticket);
}

ferry_status ferry_opencl_ticket_from_event(ferry_context *context, cl_event event,
                                            ferry_ticket *ticket)
{
    GF_REQUIRE(ticket);
    GF_REQUIRE(event);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opencl_backend));
    return gf_call_end(&call, adopt_event(&call, event, ticket));
}

cl_context ferry_opencl_context_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_opencl_backend);
    return device ? gf_opencl(device)->context : NULL;
}

cl_device_id ferry_opencl_device_handle(ferry_context *context)
{
    gf_device *device = gf_context_device(context, &gf_opencl_backend);
    return device ? gf_opencl(device)->id : NULL;
}

cl_mem ferry_opencl_buffer_handle(ferry_buffer *buffer)
{
    return (cl_mem)gf_buffer_memory(buffer, &gf_opencl_backend);
}

static ferry_status wrap_image(gf_call *call, cl_mem memory, ferry_image **image)
{
    cl_mem_object_type type = 0;
    GF_TRY(check_wrappable(call, memory, &type));
    if (type == CL_MEM_OBJECT_BUFFER || type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        return gf_fail(FERRY_ERROR_INVALID,
                       "the memory object is a buffer or an array of 1D images");
    cl_image_format format;
    ferry_image_info info = {.struct_size = sizeof info};
    const cl_image_info names[] = {CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH,
                                   CL_IMAGE_ARRAY_SIZE};
    uint32_t *sides[] = {&info.width, &info.height, &info.depth, &info.layers};
    for (size_t i = 0; i < GF_COUNT(names); i++) {
        size_t side = 0;
        GF_TRY(GF_CL_INFO(Image, memory, names[i], &side));
        *sides[i] = (uint32_t)side;
    }
    GF_TRY(GF_CL_INFO(Image, memory, CL_IMAGE_FORMAT, &format));
    info.format = gf_opencl_format(format);
    if (!info.format)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "an image of order 0x%x and type 0x%x cannot be read",
                       format.image_channel_order, format.image_channel_data_type);
    GF_TRY(GF_CL(RetainMemObject, memory));
    return gf_image_adopt(call, (gf_texture *)memory, &info, image);
}

ferry_status ferry_opencl_image_wrap(ferry_context *context, cl_mem memory, ferry_image **image)
{
    GF_REQUIRE(image);
    *image = NULL;
    GF_REQUIRE(memory);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, &gf_opencl_backend));
    return gf_call_end(&call, wrap_image(&call, memory, image));
}

cl_mem ferry_opencl_image_handle(ferry_image *image)
{
    return (cl_mem)gf_image_texture(image, &gf_opencl_backend);
}
