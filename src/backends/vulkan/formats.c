/* Which of Vulkan's formats lie in memory as each of ours does. */
#include "backends/vulkan/images.h"

#define MOST_VARIANTS 10

#define INTEGERS(prefix, suffix)                                            \
    VK_FORMAT_##prefix##_UNORM##suffix, VK_FORMAT_##prefix##_SNORM##suffix, \
        VK_FORMAT_##prefix##_UINT##suffix, VK_FORMAT_##prefix##_SINT##suffix
#define BYTES(prefix, suffix) INTEGERS(prefix, suffix), VK_FORMAT_##prefix##_SRGB##suffix
#define BLOCKS(prefix, other) VK_FORMAT_##prefix##_UNORM_BLOCK, VK_FORMAT_##prefix##_##other##_BLOCK

static const VkFormat variants[][MOST_VARIANTS] = {
    [FERRY_FORMAT_R8] = {BYTES(R8, )},
    [FERRY_FORMAT_RG8] = {BYTES(R8G8, )},
    [FERRY_FORMAT_RGB8] = {BYTES(R8G8B8, )},
    [FERRY_FORMAT_RGBA8] = {BYTES(R8G8B8A8, ), BYTES(A8B8G8R8, _PACK32)},
    [FERRY_FORMAT_BGRA8] = {BYTES(B8G8R8A8, )},
    [FERRY_FORMAT_RGB10A2] = {INTEGERS(A2B10G10R10, _PACK32)},
    [FERRY_FORMAT_BGR10A2] = {INTEGERS(A2R10G10B10, _PACK32)},
    [FERRY_FORMAT_RG11B10F] = {VK_FORMAT_B10G11R11_UFLOAT_PACK32},
    [FERRY_FORMAT_R16] = {INTEGERS(R16, )},
    [FERRY_FORMAT_RG16] = {INTEGERS(R16G16, )},
    [FERRY_FORMAT_RGBA16] = {INTEGERS(R16G16B16A16, )},
    [FERRY_FORMAT_R16F] = {VK_FORMAT_R16_SFLOAT},
    [FERRY_FORMAT_RG16F] = {VK_FORMAT_R16G16_SFLOAT},
    [FERRY_FORMAT_RGBA16F] = {VK_FORMAT_R16G16B16A16_SFLOAT},
    [FERRY_FORMAT_R32] = {VK_FORMAT_R32_UINT, VK_FORMAT_R32_SINT},
    [FERRY_FORMAT_RG32] = {VK_FORMAT_R32G32_UINT, VK_FORMAT_R32G32_SINT},
    [FERRY_FORMAT_RGBA32] = {VK_FORMAT_R32G32B32A32_UINT, VK_FORMAT_R32G32B32A32_SINT},
    [FERRY_FORMAT_R32F] = {VK_FORMAT_R32_SFLOAT},
    [FERRY_FORMAT_RG32F] = {VK_FORMAT_R32G32_SFLOAT},
    [FERRY_FORMAT_RGBA32F] = {VK_FORMAT_R32G32B32A32_SFLOAT},
    [FERRY_FORMAT_D16] = {VK_FORMAT_D16_UNORM, VK_FORMAT_D16_UNORM_S8_UINT},
    [FERRY_FORMAT_D24] = {VK_FORMAT_X8_D24_UNORM_PACK32, VK_FORMAT_D24_UNORM_S8_UINT},
    [FERRY_FORMAT_D32F] = {VK_FORMAT_D32_SFLOAT, VK_FORMAT_D32_SFLOAT_S8_UINT},
    [FERRY_FORMAT_BC1] = {BLOCKS(BC1_RGBA, SRGB), BLOCKS(BC1_RGB, SRGB)},
    [FERRY_FORMAT_BC2] = {BLOCKS(BC2, SRGB)},
    [FERRY_FORMAT_BC3] = {BLOCKS(BC3, SRGB)},
    [FERRY_FORMAT_BC4] = {BLOCKS(BC4, SNORM)},
    [FERRY_FORMAT_BC5] = {BLOCKS(BC5, SNORM)},
    [FERRY_FORMAT_BC6H] = {VK_FORMAT_BC6H_UFLOAT_BLOCK, VK_FORMAT_BC6H_SFLOAT_BLOCK},
    [FERRY_FORMAT_BC7] = {BLOCKS(BC7, SRGB)},
    [FERRY_FORMAT_RGB565] = {VK_FORMAT_R5G6B5_UNORM_PACK16},
};

VkFormat gf_vulkan_format_candidate(ferry_format format, size_t index)
{
    bool listed = (size_t)format < GF_COUNT(variants) && index < MOST_VARIANTS;
    return listed ? variants[format][index] : VK_FORMAT_UNDEFINED;
}

ferry_format gf_vulkan_format_layout(VkFormat format)
{
    for (size_t layout = 0; layout < GF_COUNT(variants); layout++) {
        for (size_t i = 0; i < MOST_VARIANTS && variants[layout][i]; i++) {
            if (variants[layout][i] == format)
                return (ferry_format)layout;
        }
    }
    return FERRY_FORMAT_NONE;
}

ferry_status gf_vulkan_is_signed(gf_device *device, gf_texture *texture, bool *found)
{
    (void)device;
#define SIGNED(prefix, suffix) VK_FORMAT_##prefix##_SNORM##suffix, VK_FORMAT_##prefix##_SINT##suffix
    static const VkFormat listed[] = {SIGNED(R8G8B8, ),
                                      SIGNED(R8G8B8A8, ),
                                      SIGNED(A8B8G8R8, _PACK32),
                                      SIGNED(B8G8R8A8, ),
                                      SIGNED(A2B10G10R10, _PACK32),
                                      SIGNED(A2R10G10B10, _PACK32),
                                      SIGNED(R16G16B16A16, ),
                                      SIGNED(R16, )};
    *found = false;
    for (size_t i = 0; i < GF_COUNT(listed); i++)
        *found |= listed[i] == ((gf_vulkan_texture *)texture)->format;
    return FERRY_OK;
}

VkImageAspectFlags gf_vulkan_format_aspects(VkFormat format)
{
    switch (format) {
    case VK_FORMAT_D16_UNORM:
    case VK_FORMAT_X8_D24_UNORM_PACK32:
    case VK_FORMAT_D32_SFLOAT:
        return VK_IMAGE_ASPECT_DEPTH_BIT;
    case VK_FORMAT_D16_UNORM_S8_UINT:
    case VK_FORMAT_D24_UNORM_S8_UINT:
    case VK_FORMAT_D32_SFLOAT_S8_UINT:
        return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
    default:
        return VK_IMAGE_ASPECT_COLOR_BIT;
    }
}
