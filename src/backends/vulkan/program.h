/* The back end's compute shaders. Each has two bindings, and push constants. */
#ifndef GF_VULKAN_PROGRAM_H
#define GF_VULKAN_PROGRAM_H

#include "backends/vulkan/device.h"

typedef struct gf_vulkan_shader {
    gf_vulkan_program_id id;
    const uint32_t *code;
    size_t code_size;
    VkDescriptorType first_binding; /* the second is a storage buffer */
    uint32_t constant_bytes;
} gf_vulkan_shader;

/* Blocks the first time. */
ferry_status gf_vulkan_compile(gf_vulkan_device *device, const gf_vulkan_shader *shader);

/* The first binding is `image` or `first`, by the shader's type. No running commands may be using
 * the arguments. A shader's first call compiles it, which blocks. */
ferry_status gf_vulkan_arguments_set(gf_vulkan_device *device, const gf_vulkan_shader *shader,
                                     const VkDescriptorImageInfo *image,
                                     const VkDescriptorBufferInfo *first,
                                     const VkDescriptorBufferInfo *second,
                                     gf_vulkan_arguments *arguments);
void gf_vulkan_arguments_destroy(gf_vulkan_device *device, gf_vulkan_arguments *arguments);

void gf_vulkan_dispatch(gf_vulkan_device *device, VkCommandBuffer commands,
                        const gf_vulkan_shader *shader, VkDescriptorSet set, const void *constants,
                        VkExtent2D groups);

void gf_vulkan_programs_destroy(gf_vulkan_device *device);

#endif
