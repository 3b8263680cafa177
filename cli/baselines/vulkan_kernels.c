/* The workloads as compute shaders. All streams are the context's one compute queue. */
#include "baselines/native.h"

#ifdef WITH_VULKAN
#include "baselines/vulkan.h"
#include "support/failure.h"

#define GROUP 256 /* as in the shaders */
#define GROUPS_ACROSS 4096
#define PART_BYTES ((size_t)128 << 20) /* the most that every device can bind */
#define MOST_PARTS 1024

static const uint32_t compute_code[] = {
#include "baselines/kernels/compute.inc"
};
static const uint32_t stream_code[] = {
#include "baselines/kernels/stream.inc"
};

static VkDescriptorSetLayout set_layout;
static VkPipelineLayout layout;
static VkPipeline pipelines[WORKLOAD_GEMM];

/* A load is one launch many times over, so it is recorded once. */
static struct recording {
    native_launch launch; /* of no bytes, if it serves none */
    VkDescriptorPool sets;
    batch work;
} recordings[8];
static size_t recording_count;

static batch marks[16];
static size_t mark_count;
static batch *latest_marks[STREAM_COUNT];

VkPipeline vulkan_pipeline_create(VkPipelineLayout shape, const uint32_t *code, size_t size)
{
    VkShaderModuleCreateInfo module = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = shape};
    VkPipeline pipeline = VK_NULL_HANDLE;
    VK(CreateShaderModule, &module, NULL, &info.stage.module);
    VK(CreateComputePipelines, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    vk.DestroyShaderModule(vulkan.device, info.stage.module, NULL);
    return pipeline;
}

static bool load(workload which)
{
    if (layout)
        return which != WORKLOAD_GEMM;
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           NULL, 0, COUNT(bindings), bindings};
    VK(CreateDescriptorSetLayout, &set, NULL, &set_layout);
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof(uint32_t)};
    VkPipelineLayoutCreateInfo info = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1, &constants};
    VK(CreatePipelineLayout, &info, NULL, &layout);
    pipelines[WORKLOAD_COMPUTE] = vulkan_pipeline_create(layout, compute_code, sizeof compute_code);
    pipelines[WORKLOAD_MEMORY] = vulkan_pipeline_create(layout, stream_code, sizeof stream_code);

    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2 * MOST_PARTS};
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, MOST_PARTS, 1, &size};
    for (size_t i = 0; i < COUNT(recordings); i++) {
        recordings[i] = (struct recording){.work = batch_create(vulkan.queue)};
        VK(CreateDescriptorPool, &pool, NULL, &recordings[i].sets);
    }
    for (size_t i = 0; i < COUNT(marks); i++)
        marks[i] = batch_create(vulkan.queue);
    return which != WORKLOAD_GEMM;
}

static batch *submit_mark(void)
{
    batch *next = &marks[mark_count++ % COUNT(marks)];
    batch_begin(next);
    batch_submit(next, VK_NULL_HANDLE, VK_NULL_HANDLE);
    return next;
}

void vulkan_kernels_unload(void)
{
    if (!layout)
        return;
    batch_wait(submit_mark());
    for (size_t i = 0; i < COUNT(marks); i++)
        batch_destroy(&marks[i]);
    for (size_t i = 0; i < COUNT(recordings); i++) {
        batch_destroy(&recordings[i].work);
        vk.DestroyDescriptorPool(vulkan.device, recordings[i].sets, NULL);
    }
    for (size_t i = 0; i < COUNT(pipelines); i++)
        vk.DestroyPipeline(vulkan.device, pipelines[i], NULL);
    vk.DestroyPipelineLayout(vulkan.device, layout, NULL);
    vk.DestroyDescriptorSetLayout(vulkan.device, set_layout, NULL);
    layout = VK_NULL_HANDLE;
    recording_count = 0;
}

/* A new buffer may have the handle of one that is gone, and so may not use its recordings. */
static void *handle_of(ferry_buffer *buffer)
{
    void *handle = ferry_vulkan_buffer_handle(buffer);
    for (size_t i = 0; i < COUNT(recordings); i++) {
        native_launch *recorded = &recordings[i].launch;
        if (recorded->in == handle || recorded->out == handle)
            recorded->bytes = 0;
    }
    return handle;
}

static void *stream_at(int index)
{
    (void)index;
    return &vulkan.queue;
}

static void record_part(const struct recording *target, size_t offset, size_t size)
{
    const native_launch *work = &target->launch;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                        target->sets, 1, &set_layout};
    const VkDescriptorBufferInfo buffers[] = {{work->out, offset, size}, {work->in, offset, size}};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .descriptorCount = COUNT(buffers),
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = buffers};
    VK(AllocateDescriptorSets, &info, &write.dstSet);
    vk.UpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);

    VkCommandBuffer commands = target->work.commands;
    const uint32_t constants[] = {(uint32_t)(size / (work->workload == WORKLOAD_COMPUTE ? 4 : 16)),
                                  work->turns};
    uint32_t groups = (constants[0] + GROUP - 1) / GROUP;
    vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &write.dstSet,
                             0, NULL);
    vk.CmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants,
                        constants);
    vk.CmdDispatch(commands, MIN(groups, GROUPS_ACROSS),
                   (groups + GROUPS_ACROSS - 1) / GROUPS_ACROSS, 1);
}

static const struct recording *record(const native_launch *work)
{
    if (work->bytes > MOST_PARTS * PART_BYTES)
        refuse("a kernel on Vulkan takes at most %zu bytes", MOST_PARTS * PART_BYTES);
    if (recording_count >= COUNT(recordings))
        batch_wait(submit_mark());
    struct recording *oldest = &recordings[recording_count++ % COUNT(recordings)];
    VkCommandBuffer commands = oldest->work.commands;
    oldest->launch = *work;
    VK(ResetCommandPool, oldest->work.pool, 0);
    VK(ResetDescriptorPool, oldest->sets, 0);
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                      VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, NULL};
    vulkan_check(vk.BeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines[work->workload]);
    for (size_t offset = 0; offset < work->bytes; offset += PART_BYTES)
        record_part(oldest, offset, MIN(work->bytes - offset, PART_BYTES));

    /* For the next launch, and for the host, whose memory the buffers may be. */
    VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                                   VK_ACCESS_HOST_READ_BIT};
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                          &written, 0, NULL, 0, NULL);
    vulkan_check(vk.EndCommandBuffer(commands), "vkEndCommandBuffer");
    return oldest;
}

static const struct recording *recording_of(const native_launch *work)
{
    for (size_t i = 0; i < COUNT(recordings); i++) {
        const native_launch *recorded = &recordings[i].launch;
        if (recorded->workload == work->workload && recorded->out == work->out &&
            recorded->in == work->in && recorded->bytes == work->bytes &&
            recorded->turns == work->turns)
            return &recordings[i];
    }
    return record(work);
}

static void launch(void *stream, const native_launch *work)
{
    (void)stream;
    if (work->bytes == 0)
        return;
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &recording_of(work)->work.commands};
    vulkan_submit(vulkan.queue, &info, VK_NULL_HANDLE);
}

static void mark(int index)
{
    latest_marks[index] = submit_mark();
}

static bool reached(int index)
{
    const batch *latest = latest_marks[index];
    VkResult result =
        latest->running ? vk.GetFenceStatus(vulkan.device, latest->fence) : VK_SUCCESS;
    if (result != VK_NOT_READY)
        vulkan_check(result, "vkGetFenceStatus");
    return result == VK_SUCCESS;
}

static ferry_queue *queue_on(ferry_context *context, int index, uint64_t flags)
{
    (void)index;
    if (flags & FERRY_QUEUE_INLINE)
        refuse("Vulkan has no inline queues");
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    must(ferry_vulkan_queue_create(context, vulkan.queue, &options, &queue));
    return queue;
}

const native_kernels vulkan_kernels = {
    .load = load,
    .handle = handle_of,
    .stream = stream_at,
    .launch = launch,
    .mark = mark,
    .reached = reached,
    .queue = queue_on,
};
#endif
