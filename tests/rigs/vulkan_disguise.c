/* Makes lavapipe look like a discrete GPU. It gains a family that only transfers, memory that the
 * host cannot see, and a small aperture. Its only cached memory is not coherent: the host maps a
 * copy, which is stale until it is invalidated and unseen until it is flushed. */
#include "rigs/vulkan.h"

#include "os/mappings.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ON_DEVICE,
    UNCACHED,
    CACHED,
    APERTURE,
    TYPE_COUNT
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cache {
    VkDeviceMemory memory;
    size_t size;
    unsigned char *device_view;
    unsigned char *host_view;
} caches[256];

static struct slice {
    VkDeviceMemory memory;
    size_t size;
} slices[4096]; /* of the aperture */
static size_t aperture_used;

/* ---- Memory ---- */

static struct cache *cache_of(VkDeviceMemory memory)
{
    for (size_t i = 0; i < COUNT(caches); i++) {
        if (caches[i].memory == memory)
            return &caches[i];
    }
    return NULL;
}

static struct slice *slice_of(VkDeviceMemory memory)
{
    for (size_t i = 0; i < COUNT(slices); i++) {
        if (slices[i].memory == memory)
            return &slices[i];
    }
    return NULL;
}

bool vulkan_is_cached(const void *host)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNT(caches); i++)
        found |= (uintptr_t)host - (uintptr_t)caches[i].host_view < caches[i].size;
    pthread_mutex_unlock(&lock);
    return found;
}

static void memory_properties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
    vk.GetPhysicalDeviceMemoryProperties(physical, memory);
    VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    memory->memoryTypeCount = TYPE_COUNT;
    memory->memoryTypes[ON_DEVICE] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    memory->memoryTypes[UNCACHED] =
        (VkMemoryType){visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
    memory->memoryTypes[CACHED] = (VkMemoryType){visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0};
    memory->memoryTypes[APERTURE] = (VkMemoryType){
        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1};
    memory->memoryHeapCount = 2;
    memory->memoryHeaps[1] = (VkMemoryHeap){VULKAN_APERTURE, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT};
}

static void buffer_needs(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs)
{
    vk.GetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = (1 << TYPE_COUNT) - 1;
}

static VkResult import_types(VkDevice device, VkExternalMemoryHandleTypeFlagBits handle,
                             const void *host, VkMemoryHostPointerPropertiesEXT *properties)
{
    VkResult result = vk.GetMemoryHostPointerPropertiesEXT(device, handle, host, properties);
    properties->memoryTypeBits = 1 << UNCACHED;
    return result;
}

/* After NVIDIA's driver: read-only pages are refused, and then so is all but another import. */
static bool refuses(const VkMemoryAllocateInfo *info)
{
    static atomic_bool upset;
    const VkImportMemoryHostPointerInfoEXT *import = info->pNext;
    gf_mapping mapping;
    const void *hole = NULL;
    if (import)
        upset = gf_mapping_describe(import->pHostPointer, info->allocationSize, &mapping, &hole) ||
                !mapping.writable;
    return upset;
}

/* After RADV, whose kernel driver takes only anonymous memory. */
static bool is_foreign(const VkMemoryAllocateInfo *info)
{
    const VkImportMemoryHostPointerInfoEXT *import = info->pNext;
    gf_mapping mapping;
    const void *hole = NULL;
    return rig_imports_only_heap && import &&
           (gf_mapping_describe(import->pHostPointer, info->allocationSize, &mapping, &hole) ||
            mapping.kind != FERRY_MEMORY_HEAP);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *given,
                         const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    if (is_foreign(given))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    if (refuses(given))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateInfo info = *given;
    info.memoryTypeIndex = 0;
    bool in_aperture = given->memoryTypeIndex == APERTURE;
    pthread_mutex_lock(&lock);
    VkResult result = in_aperture && aperture_used + info.allocationSize > VULKAN_APERTURE
                          ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                          : vk.AllocateMemory(device, &info, allocator, memory);
    if (result == VK_SUCCESS && in_aperture) {
        *slice_of(VK_NULL_HANDLE) = (struct slice){*memory, info.allocationSize};
        aperture_used += info.allocationSize;
    }
    if (result == VK_SUCCESS && given->memoryTypeIndex == CACHED)
        *cache_of(VK_NULL_HANDLE) = (struct cache){.memory = *memory, .size = info.allocationSize};
    pthread_mutex_unlock(&lock);
    return result;
}

static void free_memory(VkDevice device, VkDeviceMemory memory,
                        const VkAllocationCallbacks *allocator)
{
    pthread_mutex_lock(&lock);
    struct cache *cache = cache_of(memory);
    if (cache) {
        if (cache->host_view)
            munmap(cache->host_view, cache->size);
        *cache = (struct cache){0};
    }
    struct slice *slice = slice_of(memory);
    if (slice) {
        aperture_used -= slice->size;
        *slice = (struct slice){0};
    }
    pthread_mutex_unlock(&lock);
    vk.FreeMemory(device, memory, allocator);
}

static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void **host)
{
    VkResult result = vk.MapMemory(device, memory, offset, size, flags, host);
    pthread_mutex_lock(&lock);
    struct cache *cache = result == VK_SUCCESS ? cache_of(memory) : NULL;
    if (cache) {
        cache->device_view = *host;
        *host = mmap(NULL, cache->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (*host != MAP_FAILED)
            cache->host_view = *host;
        else
            result = VK_ERROR_MEMORY_MAP_FAILED;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static void synchronise(uint32_t count, const VkMappedMemoryRange *ranges, bool flush)
{
    pthread_mutex_lock(&lock);
    for (const VkMappedMemoryRange *range = ranges; range < ranges + count; range++) {
        const struct cache *cache = cache_of(range->memory);
        memcpy((flush ? cache->device_view : cache->host_view) + range->offset,
               (flush ? cache->host_view : cache->device_view) + range->offset, range->size);
    }
    pthread_mutex_unlock(&lock);
}

static VkResult flush(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    synchronise(count, ranges, true);
    return vk.FlushMappedMemoryRanges(device, count, ranges);
}

static VkResult invalidate(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    synchronise(count, ranges, false);
    return vk.InvalidateMappedMemoryRanges(device, count, ranges);
}

/* ---- The second family ---- */

uint32_t vulkan_real_family(uint32_t family)
{
    return vulkan_is_disguised && family == 1 ? 0 : family;
}

static void list_families(VkPhysicalDevice physical, uint32_t *count,
                          VkQueueFamilyProperties *families)
{
    vk.GetPhysicalDeviceQueueFamilyProperties(physical, count, families);
    *count = 2;
    if (families)
        families[1] = (VkQueueFamilyProperties){VK_QUEUE_TRANSFER_BIT, 2, 0, {8, 8, 8}};
}

#define CREATE_CHANGED(Type, change)                                                        \
    static VkResult create_##Type(VkDevice device, const Vk##Type##CreateInfo *given,       \
                                  const VkAllocationCallbacks *allocator, Vk##Type *object) \
    {                                                                                       \
        Vk##Type##CreateInfo info = *given;                                                 \
        (change);                                                                           \
        return vk.Create##Type(device, &info, allocator, object);                           \
    }
CREATE_CHANGED(Buffer, info.sharingMode = VK_SHARING_MODE_EXCLUSIVE)
CREATE_CHANGED(Image, info.sharingMode = VK_SHARING_MODE_EXCLUSIVE)
CREATE_CHANGED(CommandPool, info.queueFamilyIndex = 0)

void vulkan_disguise(vulkan_functions *functions)
{
    functions->GetPhysicalDeviceMemoryProperties = memory_properties;
    functions->GetBufferMemoryRequirements = buffer_needs;
    functions->AllocateMemory = allocate;
    functions->GetMemoryHostPointerPropertiesEXT = import_types;
    functions->FreeMemory = free_memory;
    functions->MapMemory = map;
    functions->FlushMappedMemoryRanges = flush;
    functions->InvalidateMappedMemoryRanges = invalidate;
    functions->GetPhysicalDeviceQueueFamilyProperties = list_families;
    functions->CreateBuffer = create_Buffer;
    functions->CreateImage = create_Image;
    functions->CreateCommandPool = create_CommandPool;
}
