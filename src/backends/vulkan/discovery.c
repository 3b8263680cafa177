/* Listing physical devices, and reading what each can do. */
#include "backends/vulkan/device.h"

#include "base/once.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DEVICES 64

/* Kept for the life of the process, since destroying it unloads the drivers. */
static VkInstance own_instance;
static gf_vulkan_driver own_driver;

static ferry_status create_instance(void)
{
    PFN_vkGetInstanceProcAddr find = NULL;
    GF_TRY(gf_vulkan_loader(&find));
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "gpuferry",
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    VkResult result = own_instance ? VK_SUCCESS : create(&info, NULL, &own_instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "the Vulkan loader finds no driver for Vulkan 1.1");
    GF_TRY(gf_vulkan_check(result, "vkCreateInstance"));
    return gf_vulkan_load_instance(&own_driver, find, own_instance);
}

static ferry_status list_devices(const gf_vulkan_driver *vk, VkInstance instance,
                                 VkPhysicalDevice devices[MOST_DEVICES], uint32_t *count)
{
    VkPhysicalDevice all[MOST_DEVICES];
    uint32_t found = MOST_DEVICES;
    VkResult result = vk->EnumeratePhysicalDevices(instance, &found, all);
    if (result < 0) {
        gf_vulkan_check(result, "vkEnumeratePhysicalDevices");
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no Vulkan driver has a device: %s",
                       ferry_last_error());
    }
    *count = 0;
    for (uint32_t i = 0; i < found; i++) {
        VkPhysicalDeviceProperties properties;
        vk->GetPhysicalDeviceProperties(all[i], &properties);
        if (properties.apiVersion >= VK_API_VERSION_1_1)
            devices[(*count)++] = all[i];
    }
    return FERRY_OK;
}

ferry_status gf_vulkan_find(size_t index, gf_vulkan_driver *vk, ferry_vulkan_device *native)
{
    static gf_once once = GF_DISCOVERY_INIT;
    GF_TRY(gf_once_until_ok(&once, create_instance));
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = 0;
    GF_TRY(list_devices(&own_driver, own_instance, devices, &count));
    if (count == 0)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "no device has Vulkan 1.1");
    if (index >= count)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the last Vulkan device is vulkan:%u", count - 1);
    *vk = own_driver;
    *native = (ferry_vulkan_device){.instance = own_instance, .physical_device = devices[index]};
    return FERRY_OK;
}

static ferry_status read_extensions(const gf_vulkan_driver *vk, VkPhysicalDevice physical,
                                    uint32_t *features, bool *has_pci_address)
{
    const char *function = "vkEnumerateDeviceExtensionProperties";
    uint32_t count = 0;
    GF_TRY(gf_vulkan_check(vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL),
                           function));
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    if (!extensions)
        return gf_out_of_memory("a list of extensions");
    VkResult result = vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, extensions);
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        const char *name = extensions[i].extensionName;
        if (strcmp(name, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME) == 0)
            *features |= FERRY_VULKAN_TIMELINE_SEMAPHORES;
        if (strcmp(name, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME) == 0)
            *features |= FERRY_VULKAN_HOST_IMPORT;
        *has_pci_address |= strcmp(name, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME) == 0;
    }
    free(extensions);
    return gf_vulkan_check(result, function);
}

static uint64_t device_memory(const VkPhysicalDeviceMemoryProperties *memory)
{
    uint64_t largest = 0;
    for (uint32_t i = 0; i < memory->memoryHeapCount; i++) {
        if (memory->memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            largest = GF_MAX(largest, memory->memoryHeaps[i].size);
    }
    return largest;
}

ferry_status gf_vulkan_inspect(const gf_vulkan_driver *vk, VkPhysicalDevice physical,
                               gf_vulkan_traits *traits, ferry_device_info *info)
{
    bool has_pci_address = false;
    *traits = (gf_vulkan_traits){.family_count = GF_VULKAN_MAX_FAMILIES};
    GF_TRY(read_extensions(vk, physical, &traits->features, &has_pci_address));
    vk->GetPhysicalDeviceMemoryProperties(physical, &traits->memory);
    uint32_t families = 0;
    vk->GetPhysicalDeviceQueueFamilyProperties(physical, &families, NULL);
    traits->family_count = GF_MIN(families, GF_VULKAN_MAX_FAMILIES);
    vk->GetPhysicalDeviceQueueFamilyProperties(physical, &traits->family_count, traits->families);

    VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT import = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT,
        .pNext = has_pci_address ? &pci : NULL};
    VkPhysicalDeviceMaintenance3Properties limits = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        .pNext = traits->features & FERRY_VULKAN_HOST_IMPORT ? &import : import.pNext};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &limits};
    vk->GetPhysicalDeviceProperties2(physical, &all);
    traits->import_alignment = import.minImportedHostPointerAlignment;
    traits->most_allocations = all.properties.limits.maxMemoryAllocationCount;
    traits->atom = all.properties.limits.nonCoherentAtomSize;

    VkPhysicalDeviceType type = all.properties.deviceType;
    info->kind = type == VK_PHYSICAL_DEVICE_TYPE_CPU     ? FERRY_DEVICE_CPU
                 : type == VK_PHYSICAL_DEVICE_TYPE_OTHER ? FERRY_DEVICE_OTHER
                                                         : FERRY_DEVICE_GPU;
    if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU)
        info->capabilities |= FERRY_CAPABILITY_INTEGRATED;
    info->memory_bytes = device_memory(&traits->memory);
    info->max_buffer_bytes = GF_MIN(info->memory_bytes, limits.maxMemoryAllocationSize);
    snprintf(info->name, sizeof info->name, "%.127s", all.properties.deviceName);
    if (has_pci_address)
        snprintf(info->pci_address, sizeof info->pci_address, "%04x:%02x:%02x.%x",
                 pci.pciDomain & 0xffff, pci.pciBus & 0xff, pci.pciDevice & 0x1f,
                 pci.pciFunction & 7);
    return FERRY_OK;
}

ferry_status gf_vulkan_describe(size_t index, ferry_device_info *info)
{
    gf_vulkan_driver vk;
    ferry_vulkan_device native;
    gf_vulkan_traits traits;
    GF_TRY(gf_vulkan_find(index, &vk, &native));
    return gf_vulkan_inspect(&vk, native.physical_device, &traits, info);
}

/* The number is its place in the device's own instance, which spares an attach from making ours. */
ferry_status gf_vulkan_identify(gf_vulkan_device *device)
{
    VkPhysicalDevice physical = device->native.physical_device;
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = 0;
    GF_TRY(list_devices(&device->vk, device->native.instance, devices, &count));
    for (uint32_t index = 0; index < count; index++) {
        if (devices[index] != physical)
            continue;
        ferry_device_info *info = &device->base.info;
        gf_device_name_unlisted(&device->base);
        snprintf(info->id, sizeof info->id, "vulkan:%u", index);
        return gf_vulkan_inspect(&device->vk, physical, &device->traits, info);
    }
    return gf_fail(FERRY_ERROR_UNSUPPORTED,
                   "the physical device is not one of the instance's that have Vulkan 1.1");
}
