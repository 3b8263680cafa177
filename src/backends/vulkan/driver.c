#include "backends/vulkan/driver.h"

#include "base/once.h"

#include <gpuferry/vulkan.h>

static PFN_vkGetInstanceProcAddr system_loader;

static ferry_status load(void)
{
    void *library = gf_library_open(GF_VULKAN_LIBRARY);
    if (!library)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no Vulkan loader is installed (%s)",
                       gf_library_error());
    system_loader = (PFN_vkGetInstanceProcAddr)gf_library_symbol(library, "vkGetInstanceProcAddr");
    if (!system_loader)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "the Vulkan loader has no vkGetInstanceProcAddr");
    return FERRY_OK;
}

ferry_status gf_vulkan_loader(PFN_vkGetInstanceProcAddr *find)
{
    static gf_once once = GF_ONCE_INIT;
    GF_TRY(gf_once_until_ok(&once, load));
    *find = system_loader;
    return FERRY_OK;
}

#define LOAD(name)                                    \
    vk->name = (PFN_vk##name)find(owner, "vk" #name); \
    if (!vk->name)                                    \
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "vk" #name " is missing: %s", requirement);

ferry_status gf_vulkan_load_instance(gf_vulkan_driver *vk, PFN_vkGetInstanceProcAddr find,
                                     VkInstance owner)
{
    const char *requirement = "the instance must be for Vulkan 1.1 or later";
    vk->GetInstanceProcAddr = find;
    GF_VULKAN_INSTANCE_FUNCTIONS(LOAD)
    return FERRY_OK;
}

ferry_status gf_vulkan_load_device(gf_vulkan_driver *vk, VkDevice owner, uint32_t features)
{
    const char *requirement = "the device must have Vulkan 1.1, and the features that are claimed";
    PFN_vkGetDeviceProcAddr find = vk->GetDeviceProcAddr;
    GF_VULKAN_DEVICE_FUNCTIONS(LOAD)
    if (features & FERRY_VULKAN_HOST_IMPORT) {
        LOAD(GetMemoryHostPointerPropertiesEXT)
    }
    if (!(features & FERRY_VULKAN_TIMELINE_SEMAPHORES))
        return FERRY_OK;
    vk->GetSemaphoreCounterValue =
        (PFN_vkGetSemaphoreCounterValue)find(owner, "vkGetSemaphoreCounterValueKHR");
    if (!vk->GetSemaphoreCounterValue) {
        LOAD(GetSemaphoreCounterValue)
    }
    return FERRY_OK;
}

ferry_status gf_vulkan_check(VkResult result, const char *function)
{
#define CASE(code, status) \
    case code:             \
        return gf_fail(status, "%s failed with " #code " (%d)", function, result);
    switch (result) {
    case VK_SUCCESS:
        return FERRY_OK;
    case VK_NOT_READY:
    case VK_TIMEOUT:
        return FERRY_PENDING;
        CASE(VK_ERROR_DEVICE_LOST, FERRY_ERROR_DEVICE_LOST)
        CASE(VK_ERROR_OUT_OF_HOST_MEMORY, FERRY_ERROR_NO_MEMORY)
        CASE(VK_ERROR_OUT_OF_DEVICE_MEMORY, FERRY_ERROR_NO_MEMORY)
        CASE(VK_ERROR_TOO_MANY_OBJECTS, FERRY_ERROR_NO_MEMORY)
        CASE(VK_ERROR_MEMORY_MAP_FAILED, FERRY_ERROR_NO_MEMORY)
        CASE(VK_ERROR_INCOMPATIBLE_DRIVER, FERRY_ERROR_NO_DEVICE)
        CASE(VK_ERROR_FORMAT_NOT_SUPPORTED, FERRY_ERROR_UNSUPPORTED)
        CASE(VK_ERROR_INVALID_EXTERNAL_HANDLE, FERRY_ERROR_UNSUPPORTED)
        CASE(VK_ERROR_INITIALIZATION_FAILED, FERRY_ERROR_DRIVER)
    default:
        return gf_fail(FERRY_ERROR_DRIVER, "%s failed with the code %d", function, result);
    }
}
