/* Host memory that the device can reach, and keeping the two sides' views of it in step. */
#include "backends/vulkan/images.h"
#include "backends/vulkan/program.h"

#include <stdlib.h>

#define SMALLEST_PAGE (4 * GF_KIB)

#define VISIBLE VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
#define COHERENT VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

/* From the start of the page, since a buffer cannot begin at just any address. */
static ferry_status pin_in_place(gf_vulkan_device *device, gf_pinned *pinned,
                                 gf_vulkan_block *block)
{
    if (pinned->use == GF_PINNED_IN_PLACE_READ_ONLY)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "Vulkan imports only memory that it may write to");
    block->start = (uintptr_t)pinned->host % SMALLEST_PAGE;
    block->size = block->start + pinned->size;
    return gf_vulkan_import(device, pinned->host - block->start, block->size, &block->buffer);
}

/* Our own pages are huge and near the device, which the driver's need not be. */
static ferry_status import_pages(gf_vulkan_device *device, gf_pinned *pinned,
                                 gf_vulkan_block *block)
{
    size_t alignment = device->traits.import_alignment;
    if (!(device->native.features & FERRY_VULKAN_HOST_IMPORT) || pinned->size < GF_HUGE_PAGE ||
        alignment > GF_HUGE_PAGE)
        return FERRY_ERROR_UNSUPPORTED;
    block->size = gf_round_up(block->size, alignment);
    void *pages = gf_pages_alloc(block->size, device->base.numa_node);
    if (!pages)
        return gf_out_of_memory("pinned pages");
    ferry_status status = gf_vulkan_import(device, pages, block->size, &block->buffer);
    if (status == FERRY_OK)
        pinned->host = block->pages = pages;
    else
        gf_pages_free(pages, block->size);
    return status;
}

static ferry_status allocate(gf_vulkan_device *device, gf_pinned *pinned, gf_vulkan_block *block)
{
    if (pinned->size > SIZE_MAX / 2)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "no heap is that large");
    block->size = gf_round_up(pinned->size, device->traits.atom);
    ferry_status status = import_pages(device, pinned, block);
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST)
        return status;

    /* Uncached memory is many times slower to read. Only staging has a moment to be flushed in. */
    gf_vulkan_placement placement = {.needed = VISIBLE |
                                               (pinned->use == GF_PINNED_ALLOCATION ? COHERENT : 0),
                                     .wanted = CACHED,
                                     .unwanted = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    GF_TRY(gf_vulkan_buffer_create(device, block->size, &placement, &block->buffer));
    void *mapped = NULL;
    GF_TRY(GF_VK(device, MapMemory, block->buffer.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    pinned->host = mapped;
    return FERRY_OK;
}

ferry_status gf_vulkan_pinned_create(gf_device *device, gf_pinned *pinned)
{
    gf_vulkan_block *block = pinned->handle = calloc(1, sizeof *block);
    if (!block)
        return gf_out_of_memory("a pin");
    ferry_status status = gf_pinned_is_in_place(pinned)
                              ? pin_in_place(gf_vulkan(device), pinned, block)
                              : allocate(gf_vulkan(device), pinned, block);
    if (status == FERRY_OK)
        return FERRY_OK;
    gf_vulkan_pinned_destroy(device, pinned);
    return gf_fail(status, "cannot pin %zu bytes: %s", pinned->size, ferry_last_error());
}

void gf_vulkan_pinned_destroy(gf_device *device, gf_pinned *pinned)
{
    gf_vulkan_block *block = pinned->handle;
    gf_vulkan_bounce_destroy(gf_vulkan(device), block->bounce);
    gf_vulkan_arguments_destroy(gf_vulkan(device), &block->conversion);
    gf_vulkan_texture_destroy(device, (gf_texture *)block->resolved);
    gf_vulkan_buffer_destroy(gf_vulkan(device), &block->buffer);
    if (block->pages)
        gf_pages_free(block->pages, block->size);
    free(block);
    pinned->handle = NULL;
}

/* A block has one user at a time, so widening a range to whole atoms harms nobody. */
static VkMappedMemoryRange atoms_of(const gf_vulkan_device *device, const gf_vulkan_block *block,
                                    size_t offset, size_t size)
{
    size_t first = offset - offset % device->traits.atom;
    return (VkMappedMemoryRange){.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = block->buffer.memory,
                                 .offset = first,
                                 .size = gf_round_up(offset + size, device->traits.atom) - first};
}

ferry_status gf_vulkan_hand_over(gf_vulkan_device *device, gf_vulkan_block *block,
                                 gf_direction direction, size_t offset, size_t size)
{
    if (block->buffer.properties & COHERENT)
        return FERRY_OK;
    if (direction == GF_DOWNLOAD) {
        block->landing_offset = offset;
        block->landing_size = size;
        return FERRY_OK;
    }
    VkMappedMemoryRange range = atoms_of(device, block, offset, size);
    return GF_VK(device, FlushMappedMemoryRanges, 1, &range);
}

ferry_status gf_vulkan_begin_access(gf_device *base, gf_pinned *staging)
{
    gf_vulkan_device *device = gf_vulkan(base);
    gf_vulkan_block *block = staging->handle;
    if (block->landing_size == 0)
        return FERRY_OK;
    VkMappedMemoryRange range = atoms_of(device, block, block->landing_offset, block->landing_size);
    GF_TRY(GF_VK(device, InvalidateMappedMemoryRanges, 1, &range));
    block->landing_size = 0;
    return FERRY_OK;
}

/* The flush is left to gf_vulkan_hand_over(), which knows the range and can fail. */
void gf_vulkan_end_access(gf_device *device, gf_pinned *staging)
{
    (void)device, (void)staging;
}
