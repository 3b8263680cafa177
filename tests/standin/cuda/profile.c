/* The machines that the stand-in can be, which CUDA_STANDIN_PROFILE chooses from. */
#include "state.h"

#include <stdlib.h>
#include <string.h>

static const machine_profile profiles[] = {
    {.name = "desktop"},
    {.name = "maxwell", .managed_is_exclusive = true, .newest_ptx_target = 50},
    {.name = "no-ptx-compiler", .newest_ptx_target = 1},
    {.name = "wsl", .managed_is_exclusive = true},
    {.name = "jetson", .managed_is_exclusive = true, .integrated = true},
    {.name = "grace", .uses_host_page_tables = true},
    {.name = "confidential", .cannot_register = true, .refuses_memory_operations = true},
    {.name = "no-memory-operations", .refuses_memory_operations = true},
};

const machine_profile *profile(void)
{
    const char *name = getenv("CUDA_STANDIN_PROFILE");
    for (size_t i = 0; i < sizeof profiles / sizeof *profiles; i++) {
        if (!name || strcmp(name, profiles[i].name) == 0)
            return &profiles[i];
    }
    misuse("CUDA_STANDIN_PROFILE names no profile");
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    (void)device;
    BEGIN(CALL_ANYWHERE);
    if (attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED)
        *value = profile()->integrated;
    else if (attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)
        *value = !profile()->managed_is_exclusive;
    else if (attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
        *value = profile()->uses_host_page_tables;
    else
        return end_call(CUDA_ERROR_INVALID_VALUE);
    return end_call(CUDA_SUCCESS);
}
