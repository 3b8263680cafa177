#include "rings/directgma.h"

#include "backends/opencl/directgma.h"
#include "os/os.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APERTURE (128 * GF_MIB)
#define SPACING ((uint64_t)1 << 32) /* between surfaces on the bus; each marker is halfway */

typedef struct surface {
    cl_context context;
    cl_mem buffer;
    unsigned char *bytes;
    size_t size;
    bool resident;
    uint32_t marker;
    bool awaited; /* since the marker was last written */
    uint32_t wanted;
    cl_event gate;
} surface;

static gf_opencl_driver genuine;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static surface surfaces[64];

static void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "DirectGMA's rule was broken: %s\n", rule);
        abort();
    }
}

/* Takes the lock if it finds one. */
static surface *lock_surface(cl_mem buffer)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < GF_COUNT(surfaces); i++) {
        if (surfaces[i].buffer == buffer)
            return &surfaces[i];
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void open_gate(surface *found)
{
    if (!found->gate)
        return;
    clSetUserEventStatus(found->gate, CL_COMPLETE);
    clReleaseEvent(found->gate);
    found->gate = NULL;
}

void directgma_write(uint64_t bus_address, const void *bytes, size_t size)
{
    require(bus_address / SPACING - 1 < GF_COUNT(surfaces),
            "a card writes only to given addresses");
    pthread_mutex_lock(&lock);
    surface *found = &surfaces[bus_address / SPACING - 1];
    size_t offset = bus_address % SPACING;
    require(found->resident, "a card writes only to resident buffers");
    if (offset == SPACING / 2) {
        memcpy(&found->marker, bytes, sizeof found->marker);
        found->awaited = found->gate;
        if (found->marker >= found->wanted)
            open_gate(found);
    } else {
        require(offset + size <= found->size, "a card writes inside the buffer");
        memcpy(found->bytes + offset, bytes, size);
    }
    pthread_mutex_unlock(&lock);
}

static cl_int make_resident(cl_command_queue queue, cl_uint count, cl_mem *buffers,
                            cl_bool blocking, gf_bus_address *addresses, cl_uint wait_count,
                            const cl_event *waits, cl_event *event)
{
    require(queue && count == 1 && blocking && !wait_count && !waits && !event,
            "the layer knows this form alone");
    surface *found = lock_surface(*buffers);
    require(found, "only bus-addressable buffers are made resident");
    size_t used = found->size;
    for (size_t i = 0; i < GF_COUNT(surfaces); i++)
        used += surfaces[i].resident ? surfaces[i].size : 0;
    found->resident = used <= APERTURE;
    addresses->surface = (uint64_t)(found - surfaces + 1) * SPACING;
    addresses->marker = addresses->surface + SPACING / 2;
    pthread_mutex_unlock(&lock);
    return used <= APERTURE ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

/* Like AMD's, it compares without wrapping. */
static cl_int wait_signal(cl_command_queue queue, cl_mem buffer, cl_uint value, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    surface *found = lock_surface(buffer);
    require(found && found->resident && !wait_count && !waits,
            "only resident buffers have markers");
    require(!found->gate, "a queue that waits for a marker takes no more");
    found->wanted = value;
    found->awaited = true;
    found->gate = found->marker >= value ? NULL : clCreateUserEvent(found->context, NULL);
    cl_int code = clEnqueueBarrierWithWaitList(queue, found->gate != NULL,
                                               found->gate ? &found->gate : NULL, event);
    pthread_mutex_unlock(&lock);
    return code;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                          size_t *used)
{
    cl_int code = genuine.GetDeviceInfo(device, name, size, value, used);
    if (code == CL_SUCCESS && name == CL_DEVICE_EXTENSIONS && value)
        snprintf(strchr(value, '\0'), size - strlen(value), " " GF_DIRECTGMA);
    return code;
}

static void *function_address(cl_platform_id platform, const char *name)
{
    if (strcmp(name, "clEnqueueMakeBuffersResidentAMD") == 0)
        return (void *)(uintptr_t)(gf_make_resident){make_resident};
    if (strcmp(name, "clEnqueueWaitSignalAMD") == 0)
        return (void *)(uintptr_t)(gf_wait_signal){wait_signal};
    return genuine.GetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_mem create_buffer(cl_context owner, cl_mem_flags flags, size_t size, void *host,
                            cl_int *code)
{
    if (!(flags & GF_MEM_BUS_ADDRESSABLE))
        return genuine.CreateBuffer(owner, flags, size, host, code);
    require(!(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)), "it excludes host pointers");
    surface *unused = lock_surface(NULL);
    require(unused, "the layer has 64 buffers");
    *unused = (surface){.context = owner, .bytes = memset(malloc(size), 0xEE, size), .size = size};
    cl_mem buffer = unused->buffer =
        genuine.CreateBuffer(owner, CL_MEM_USE_HOST_PTR, size, unused->bytes, code);
    pthread_mutex_unlock(&lock);
    return buffer;
}

static cl_int release_buffer(cl_mem buffer)
{
    surface *found = lock_surface(buffer);
    if (found) {
        require(!found->gate, "a queue that waits for a marker cannot be released");
        free(found->bytes);
        *found = (surface){0};
        pthread_mutex_unlock(&lock);
    }
    return genuine.ReleaseMemObject(buffer);
}

/* Under the lock, since the card may be writing there. */
static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, cl_uint count, const cl_event *waits,
                          cl_event *event)
{
    surface *found = lock_surface(buffer);
    if (!found)
        return genuine.EnqueueReadBuffer(queue, buffer, blocking, offset, size, host, count, waits,
                                         event);
    memcpy(host, found->bytes + offset, size);
    pthread_mutex_unlock(&lock);
    return clEnqueueMarkerWithWaitList(queue, count, waits, event);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem src, cl_mem dst, size_t src_offset,
                          size_t dst_offset, size_t size, cl_uint count, const cl_event *waits,
                          cl_event *event)
{
    surface *found = lock_surface(src);
    if (found) {
        require(found->awaited && !found->gate,
                "the device reads only after a wait for the marker");
        pthread_mutex_unlock(&lock);
    }
    return genuine.EnqueueCopyBuffer(queue, src, dst, src_offset, dst_offset, size, count, waits,
                                     event);
}

void directgma_add(gf_opencl_driver *driver)
{
    genuine = *driver;
    driver->GetDeviceInfo = device_info;
    driver->GetExtensionFunctionAddressForPlatform = function_address;
    driver->CreateBuffer = create_buffer;
    driver->ReleaseMemObject = release_buffer;
    driver->EnqueueReadBuffer = read_buffer;
    driver->EnqueueCopyBuffer = copy_buffer;
}
