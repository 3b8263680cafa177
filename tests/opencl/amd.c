/* What differs when the device says that it is AMD's. */
#include "api/api.h"
#include "rigs/opencl.h"
#include "support/fixture.h"

static __typeof__(gf_cl.GetDeviceInfo) true_info;
static cl_uint vendor;

static cl_int CL_API_CALL disguised_info(cl_device_id id, cl_device_info name, size_t size,
                                         void *value, size_t *needed)
{
    cl_int result = true_info(id, name, size, value, needed);
    if (name == CL_DEVICE_VENDOR_ID && value)
        *(cl_uint *)value = vendor;
    return result;
}

TEST(only_on_amd_is_the_gathering_kernel_built_at_once)
{
    true_info = gf_cl.GetDeviceInfo;
    for (int amd = 0; amd < 2; amd++) {
        close_context();
        vendor = amd ? 0x1002 : 0x10DE;
        gf_cl.GetDeviceInfo = disguised_info;
        reopen((ferry_open_options){0});
        gf_cl.GetDeviceInfo = true_info;
        assert_int_equal(context->device->has_kernels, amd);
    }
}
