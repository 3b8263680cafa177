#include "backends/vulkan/jobs.h"

#include <stdlib.h>

/* Of jobs with no commands. The others are bounded by the core's chunks and frames. */
#define MOST_IDLE 512

/* ---- The pool ---- */

void gf_vulkan_jobs_init(gf_vulkan_device *device)
{
    gf_mutex_init(&device->jobs_lock, GF_LOCK_BACKEND_JOBS);
    gf_list_init(&device->abandoned_jobs);
    for (size_t i = 0; i < GF_COUNT(device->idle_jobs); i++)
        gf_list_init(&device->idle_jobs[i]);
}

static void destroy(gf_vulkan_device *device, gf_vulkan_job *job)
{
    gf_vulkan_commands_destroy(device, &job->commands);
    device->vk.DestroyFence(device->native.device, job->fence, NULL);
    free(job);
}

static ferry_status wait_for(gf_vulkan_device *device, gf_vulkan_job *job)
{
    if (job->running)
        GF_TRY(GF_VK(device, WaitForFences, 1, &job->fence, VK_TRUE, UINT64_MAX));
    job->running = false;
    return FERRY_OK;
}

/* Giving up would free what the device still uses, so a wait that fails is tried once more. */
static ferry_status outlast(gf_vulkan_device *device, gf_vulkan_job *job)
{
    return wait_for(device, job) == FERRY_OK ? FERRY_OK : wait_for(device, job);
}

void gf_vulkan_jobs_destroy(gf_vulkan_device *device)
{
    gf_link *all = &device->abandoned_jobs;
    for (size_t i = 0; i < GF_COUNT(device->idle_jobs); i++)
        gf_list_splice(all, &device->idle_jobs[i]);
    for (gf_link *link = NULL; (link = gf_list_take(all));) {
        outlast(device, GF_OWNER(link, gf_vulkan_job, link));
        destroy(device, GF_OWNER(link, gf_vulkan_job, link));
    }
    gf_vulkan_receipts_destroy(device);
    gf_mutex_destroy(&device->jobs_lock);
}

/* Under the lock. */
static void shelve(gf_vulkan_device *device, gf_vulkan_job *job)
{
    device->idle_count += !job->running && !job->commands.handle;
    gf_list_append(job->running ? &device->abandoned_jobs : &device->idle_jobs[job->family],
                   &job->link);
}

void gf_vulkan_job_release(gf_vulkan_device *device, gf_vulkan_job *job)
{
    while (job) {
        gf_vulkan_job *partner = job->partner;
        *job = (gf_vulkan_job){.family = job->family,
                               .fence = job->fence,
                               .fence_used = job->fence_used,
                               .commands = job->commands,
                               .receipt = job->receipt,
                               .running = job->running};
        /* Now, since the next to take the job may be a render thread. */
        if (job->fence_used && !job->running)
            job->fence_used =
                device->vk.ResetFences(device->native.device, 1, &job->fence) != VK_SUCCESS;
        gf_lock(&device->jobs_lock);
        bool kept = job->running || job->commands.handle || device->idle_count < MOST_IDLE;
        if (kept)
            shelve(device, job);
        gf_unlock(&device->jobs_lock);
        if (!kept)
            destroy(device, job);
        job = partner;
    }
}

/* Looks at one each time, in rotation, which keeps up with any rate of abandoning them. */
static void reclaim_one(gf_vulkan_device *device)
{
    gf_link *link = gf_list_take(&device->abandoned_jobs);
    if (!link)
        return;
    gf_vulkan_job *job = GF_OWNER(link, gf_vulkan_job, link);
    job->running = device->vk.GetFenceStatus(device->native.device, job->fence) != VK_SUCCESS;
    shelve(device, job);
}

static gf_vulkan_job *take_idle(gf_vulkan_device *device, uint32_t family)
{
    gf_lock(&device->jobs_lock);
    reclaim_one(device);
    gf_link *idle = &device->idle_jobs[family];
    gf_link *warmest = gf_list_empty(idle) ? NULL : idle->previous;
    if (warmest) {
        gf_list_remove(warmest);
        device->idle_count -= family == GF_VULKAN_NO_COMMANDS;
    }
    gf_unlock(&device->jobs_lock);
    return warmest ? GF_OWNER(warmest, gf_vulkan_job, link) : NULL;
}

static ferry_status ready_fence(gf_vulkan_device *device, gf_vulkan_job *job)
{
    if (job->fence_used)
        GF_TRY(GF_VK(device, ResetFences, 1, &job->fence));
    job->fence_used = false;
    VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = job->fence;
    if (!fence)
        GF_TRY(GF_VK(device, CreateFence, &info, NULL, &fence));
    job->fence = fence;
    return FERRY_OK;
}

static ferry_status make_ready(gf_vulkan_device *device, gf_vulkan_job *job)
{
    GF_TRY(ready_fence(device, job));
    if (job->family == GF_VULKAN_NO_COMMANDS)
        return FERRY_OK;
    GF_TRY(gf_vulkan_commands_begin(device, job->family,
                                    VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, &job->commands));
    return job->receipt.word ? FERRY_OK : gf_vulkan_receipt_create(device, &job->receipt);
}

/* ---- Running ---- */

ferry_status gf_vulkan_job_begin(gf_vulkan_device *device, uint32_t family, gf_vulkan_job **job)
{
    gf_vulkan_job *taken = take_idle(device, family);
    if (!taken)
        taken = calloc(1, sizeof *taken);
    if (!taken)
        return gf_out_of_memory("a submission");
    taken->family = family;
    ferry_status status = make_ready(device, taken);
    if (status == FERRY_OK)
        *job = taken;
    else
        destroy(device, taken);
    return status;
}

static ferry_status submit(gf_vulkan_device *device, gf_vulkan_job *job, VkQueue queue,
                           const gf_vulkan_semaphores *waits, const gf_vulkan_semaphores *signals)
{
    VkPipelineStageFlags stages[FERRY_VULKAN_MAX_SEMAPHORES];
    for (size_t i = 0; i < GF_COUNT(stages); i++)
        stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkTimelineSemaphoreSubmitInfo values = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = waits->count,
                                            .pWaitSemaphoreValues = waits->values,
                                            .signalSemaphoreValueCount = signals->count,
                                            .pSignalSemaphoreValues = signals->values};
    const ferry_vulkan_device *native = &device->native;
    bool timelines =
        (native->features & FERRY_VULKAN_TIMELINE_SEMAPHORES) && waits->count + signals->count > 0;
    VkCommandBuffer commands = job->borrowed ? job->borrowed : job->commands.handle;
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = timelines ? &values : NULL,
                         .waitSemaphoreCount = waits->count,
                         .pWaitSemaphores = waits->handles,
                         .pWaitDstStageMask = stages,
                         .commandBufferCount = commands ? 1 : 0,
                         .pCommandBuffers = &commands,
                         .signalSemaphoreCount = signals->count,
                         .pSignalSemaphores = signals->handles};
    if (job->commands.handle)
        GF_TRY(gf_vulkan_check(device->vk.EndCommandBuffer(job->commands.handle),
                               "vkEndCommandBuffer"));
    native->lock_queue(native->user_data, queue);
    VkResult result = device->vk.QueueSubmit(queue, 1, &info, job->fence);
    native->unlock_queue(native->user_data, queue);
    return gf_vulkan_check(result, "vkQueueSubmit");
}

ferry_status gf_vulkan_job_submit(gf_vulkan_device *device, gf_vulkan_job *job, VkQueue queue,
                                  const gf_vulkan_semaphores *waits,
                                  const gf_vulkan_semaphores *signals)
{
    static const gf_vulkan_semaphores none;
    ferry_status status =
        submit(device, job, queue, waits ? waits : &none, signals ? signals : &none);
    job->running = job->fence_used = status == FERRY_OK;
    if (status != FERRY_OK)
        gf_vulkan_job_release(device, job);
    return status;
}

static ferry_status check_landing(const gf_vulkan_job *job)
{
    return job->lands ? gf_vulkan_receipt_check(&job->receipt) : FERRY_OK;
}

static ferry_status wait_for_all(gf_vulkan_device *device, gf_vulkan_job *job)
{
    for (; job; job = job->partner) {
        GF_TRY(outlast(device, job));
        GF_TRY(check_landing(job));
    }
    return FERRY_OK;
}

ferry_status gf_vulkan_job_finish(gf_vulkan_device *device, gf_vulkan_job *job)
{
    ferry_status status = wait_for_all(device, job);
    gf_vulkan_job_release(device, job);
    return status;
}

static void after_copies(gf_vulkan_device *device, gf_vulkan_job *job, VkPipelineStageFlags stage,
                         VkAccessFlags access)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .dstAccessMask = access};
    device->vk.CmdPipelineBarrier(job->commands.handle, VK_PIPELINE_STAGE_TRANSFER_BIT, stage, 0, 1,
                                  &barrier, 0, NULL, 0, NULL);
}

void gf_vulkan_before_copies(gf_vulkan_device *device, gf_vulkan_job *job)
{
    after_copies(device, job, VK_PIPELINE_STAGE_TRANSFER_BIT,
                 VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
}

void gf_vulkan_record_landing(gf_vulkan_device *device, gf_vulkan_job *job)
{
    gf_vulkan_before_copies(device, job);
    gf_vulkan_receipt_record(device, job->commands.handle, &job->receipt);
    job->lands = true;
    after_copies(device, job, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

/* ---- The core's fences ---- */

static ferry_status poll_own(gf_vulkan_device *device, gf_vulkan_job *job)
{
    if (job->watched_fence)
        return GF_VK(device, GetFenceStatus, job->watched_fence);
    if (job->watched_semaphore.handle) {
        uint64_t value = 0;
        GF_TRY(GF_VK(device, GetSemaphoreCounterValue, job->watched_semaphore.handle, &value));
        return value >= job->watched_semaphore.value ? FERRY_OK : FERRY_PENDING;
    }
    if (job->running)
        GF_TRY(GF_VK(device, GetFenceStatus, job->fence));
    job->running = false;
    GF_TRY(check_landing(job));
    if (job->sequel)
        GF_TRY(job->sequel(device, job));
    job->sequel = NULL;
    return FERRY_OK;
}

ferry_status gf_vulkan_fence_poll(gf_device *device, gf_fence *fence)
{
    for (gf_vulkan_job *job = (gf_vulkan_job *)fence; job; job = job->partner)
        GF_TRY(poll_own(gf_vulkan(device), job));
    return FERRY_OK;
}

void gf_vulkan_fence_release(gf_device *device, gf_fence *fence)
{
    gf_vulkan_job_release(gf_vulkan(device), (gf_vulkan_job *)fence);
}

/* A fence also covers all that was submitted to its queue before. */
ferry_status gf_vulkan_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    gf_vulkan_job *job = NULL;
    GF_TRY(gf_vulkan_job_begin(gf_vulkan(device), GF_VULKAN_NO_COMMANDS, &job));
    GF_TRY(gf_vulkan_job_submit(gf_vulkan(device), job, ((ferry_vulkan_queue *)stream)->handle,
                                NULL, NULL));
    *fence = (gf_fence *)job;
    return FERRY_OK;
}

/* Every copy has a job, so those that nobody watches any more are among the abandoned. Waiting for
 * whole queues would wait for the application's work too. */
ferry_status gf_vulkan_drain(gf_device *base)
{
    gf_vulkan_device *device = gf_vulkan(base);
    gf_link copies;
    gf_list_init(&copies);
    gf_lock(&device->jobs_lock);
    GF_EACH (link, &device->abandoned_jobs) {
        if (GF_OWNER(link, gf_vulkan_job, link)->commands.handle) {
            gf_list_remove(link);
            gf_list_append(&copies, link);
        }
    }
    gf_unlock(&device->jobs_lock);
    ferry_status status = FERRY_OK;
    for (gf_link *link = NULL; (link = gf_list_take(&copies));) {
        ferry_status waited = gf_vulkan_job_finish(device, GF_OWNER(link, gf_vulkan_job, link));
        status = status == FERRY_OK ? waited : status;
    }
    return status;
}
