#include "backends/opencl/driver.h"

#include "base/once.h"

gf_opencl_driver gf_cl;

static ferry_status load(void)
{
    void *library = gf_library_open(GF_OPENCL_LIBRARY);
    if (!library)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no OpenCL loader is installed (%s)",
                       gf_library_error());
#define LOAD(name)                                                               \
    gf_cl.name = (__typeof__(gf_cl.name))gf_library_symbol(library, "cl" #name); \
    if (!gf_cl.name)                                                             \
        return gf_fail(FERRY_ERROR_NO_DEVICE, "the OpenCL loader has no cl" #name);
    GF_OPENCL_FUNCTIONS(LOAD)
    gf_cl.SVMAlloc = (__typeof__(gf_cl.SVMAlloc))gf_library_symbol(library, "clSVMAlloc");
    gf_cl.SVMFree = (__typeof__(gf_cl.SVMFree))gf_library_symbol(library, "clSVMFree");
    return FERRY_OK;
}

ferry_status gf_opencl_load(void)
{
    static gf_once once = GF_ONCE_INIT;
    return gf_once_until_ok(&once, load);
}

static const char *name_of(cl_int result)
{
#define NAME(code) \
    case code:     \
        return #code;
    switch (result) {
        NAME(CL_DEVICE_NOT_FOUND)
        NAME(CL_DEVICE_NOT_AVAILABLE)
        NAME(CL_COMPILER_NOT_AVAILABLE)
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        NAME(CL_OUT_OF_RESOURCES)
        NAME(CL_OUT_OF_HOST_MEMORY)
        NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
        NAME(CL_BUILD_PROGRAM_FAILURE)
        NAME(CL_MAP_FAILURE)
        NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        NAME(CL_INVALID_VALUE)
        NAME(CL_INVALID_PLATFORM)
        NAME(CL_INVALID_DEVICE)
        NAME(CL_INVALID_CONTEXT)
        NAME(CL_INVALID_COMMAND_QUEUE)
        NAME(CL_INVALID_HOST_PTR)
        NAME(CL_INVALID_MEM_OBJECT)
        NAME(CL_INVALID_IMAGE_SIZE)
        NAME(CL_INVALID_EVENT_WAIT_LIST)
        NAME(CL_INVALID_EVENT)
        NAME(CL_INVALID_OPERATION)
        NAME(CL_INVALID_BUFFER_SIZE)
    default:
        return "the code";
    }
}

ferry_status gf_opencl_check(cl_int result, const char *function)
{
    if (result == CL_SUCCESS)
        return FERRY_OK;
    gf_set_error("%s failed with %s (%d)", function, name_of(result), result);
    /* OpenCL has no code for a lost device: it shows when drain() fails too. */
    return result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY
               ? FERRY_ERROR_NO_MEMORY
               : FERRY_ERROR_DRIVER;
}
