/* Host memory as a buffer, by importing it. */
#include "backend/share_table.h"
#include "backends/vulkan/jobs.h"
#include "backends/vulkan/program.h"

#include <stdlib.h>

#define GROUP 128             /* as in the shader */
#define BINDING_ALIGNMENT 256 /* suits every device, as does the next */
#define LARGEST_PROBE (16 * GF_MIB)

static const uint32_t code[] = {
#include "backends/vulkan/shaders/probe.inc"
};
static const gf_vulkan_shader shader = {GF_VULKAN_PROBE, code, sizeof code,
                                        VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 4 * sizeof(uint32_t)};

static ferry_status attach(gf_device *device, gf_shared *shared)
{
    gf_vulkan_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return gf_out_of_memory("a buffer");
    ferry_status status = gf_vulkan_import(gf_vulkan(device), shared->host, shared->size, buffer);
    if (status == FERRY_OK)
        shared->memory = (gf_memory *)buffer;
    else
        free(buffer);
    return status;
}

static void detach(gf_device *device, gf_shared *shared)
{
    gf_vulkan_memory_destroy(device, shared->memory);
}

static ferry_status probe_part(gf_vulkan_device *device, gf_memory *dst, gf_memory *src,
                               size_t offset, size_t size, gf_vulkan_arguments *arguments)
{
    size_t skipped = offset % BINDING_ALIGNMENT;
    VkDescriptorBufferInfo to = {((gf_vulkan_buffer *)dst)->handle, offset - skipped,
                                 skipped + size};
    VkDescriptorBufferInfo from = {((gf_vulkan_buffer *)src)->handle, to.offset, to.range};
    GF_TRY(gf_vulkan_arguments_set(device, &shader, NULL, &to, &from, arguments));

    ferry_vulkan_queue queue = device->native.queue;
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(device, queue.family, &job));
    uint32_t words = (uint32_t)(size / 4);
    gf_vulkan_dispatch(device, job->commands.handle, &shader, arguments->set,
                       (const uint32_t[4]){(uint32_t)(skipped / 4), words},
                       (VkExtent2D){(words + GROUP - 1) / GROUP, 1});
    VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT};
    device->vk.CmdPipelineBarrier(job->commands.handle, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                  VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
                                  &written, 0, NULL, 0, NULL);
    gf_vulkan_record_landing(device, job);
    GF_TRY(gf_vulkan_job_submit(device, job, queue.handle, NULL, NULL));
    return gf_vulkan_job_finish(device, job);
}

static ferry_status probe(gf_device *base, gf_memory *dst, gf_memory *src, size_t offset,
                          size_t size)
{
    gf_vulkan_device *device = gf_vulkan(base);
    uint32_t family = device->native.queue.family;
    if (!(device->traits.families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "queue family %u runs no compute shaders", family);
    gf_vulkan_arguments arguments = {0};
    ferry_status status = FERRY_OK;
    for (size_t done = 0; done < size && status == FERRY_OK; done += LARGEST_PROBE)
        status = probe_part(device, dst, src, offset + done, GF_MIN(size - done, LARGEST_PROBE),
                            &arguments);
    gf_vulkan_arguments_destroy(device, &arguments);
    return status;
}

const gf_share_table gf_vulkan_shares = {.attach = attach, .detach = detach, .probe = probe};
