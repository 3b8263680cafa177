/* Built in place of the Direct3D back ends on other systems, so that the device list says why. */
#include "backend/backend.h"

static ferry_status describe(size_t index, ferry_device_info *info)
{
    (void)index, (void)info;
    return gf_fail(FERRY_ERROR_UNSUPPORTED, "it needs Windows");
}

const gf_backend gf_d3d9_backend = {.name = "d3d9", .describe = describe};
const gf_backend gf_d3d10_backend = {.name = "d3d10", .describe = describe};
const gf_backend gf_d3d11_backend = {.name = "d3d11", .describe = describe};
const gf_backend gf_d3d12_backend = {.name = "d3d12", .describe = describe};
