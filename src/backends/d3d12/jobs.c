/* Queues, and the command lists and fence values that go into them. */
#include "backends/d3d12/device.h"

#include <stdlib.h>

#define REMOVED UINT64_MAX /* what every fence of a removed device reads */

static void destroy_stream(gf_stream *stream)
{
    gf_d3d_release(stream->fence);
    gf_d3d_release(stream->queue);
    gf_mutex_destroy(&stream->lock);
    free(stream);
}

/* Under the lock. */
static ferry_status find_or_add_stream(gf_d3d12_device *device, ID3D12CommandQueue *queue,
                                       gf_stream **stream)
{
    GF_EACH (link, &device->streams) {
        *stream = GF_OWNER(link, gf_stream, link);
        if ((*stream)->queue == queue)
            return FERRY_OK;
    }
    D3D12_COMMAND_QUEUE_DESC description;
    D3D12_COMMAND_LIST_TYPE type = GF_COM(GetDesc, queue, &description)->Type;
    if ((unsigned)type >= GF_D3D12_LIST_TYPES)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "a queue of the type %d cannot copy", type);
    gf_stream *made = malloc(sizeof *made);
    if (!made)
        return gf_out_of_memory("a queue");
    *made = (gf_stream){.queue = gf_d3d_retain(queue), .type = type};
    gf_mutex_init(&made->lock, GF_LOCK_BACKEND_QUEUE);
    ferry_status status = GF_D3D(CreateFence, device->native, 0, D3D12_FENCE_FLAG_NONE,
                                 &IID_ID3D12Fence, (void **)&made->fence);
    if (status != FERRY_OK) {
        destroy_stream(made);
        return status;
    }
    gf_list_append(&device->streams, &made->link);
    *stream = made;
    return FERRY_OK;
}

ferry_status gf_d3d12_stream_of(gf_d3d12_device *device, void *object, gf_stream **stream)
{
    void *queue = NULL;
    GF_TRY(gf_d3d12_accept(device, object, &IID_ID3D12CommandQueue, "ID3D12CommandQueue", &queue));
    gf_lock(&device->lock);
    ferry_status status = find_or_add_stream(device, queue, stream);
    gf_unlock(&device->lock);
    gf_d3d_release(queue);
    return status;
}

/* ---- Jobs ---- */

static ferry_status new_job(gf_fence **job)
{
    *job = calloc(1, sizeof **job);
    return *job ? FERRY_OK : gf_out_of_memory("a fence");
}

void gf_d3d12_job_discard(gf_fence *job)
{
    gf_d3d_release(job->commands);
    gf_d3d_release(job->allocator);
    gf_d3d_release(job->fence);
    free(job);
}

ferry_status gf_d3d12_job_awaiting(ID3D12Fence *fence, UINT64 value, gf_fence **job)
{
    ferry_status status = new_job(job);
    if (status == FERRY_OK)
        **job = (gf_fence){.fence = fence, .value = value};
    else
        gf_d3d_release(fence);
    return status;
}

static bool is_running(const gf_fence *job)
{
    return job->fence && GF_COM(GetCompletedValue, job->fence) < job->value;
}

/* Under the lock. */
static void shelve(gf_d3d12_device *device, gf_fence *job)
{
    bool running = is_running(job);
    gf_list_append(running ? &device->abandoned_jobs : &device->idle_jobs[job->type], &job->link);
    if (running)
        return;
    gf_d3d_release(job->fence);
    job->fence = NULL;
}

static gf_fence *take_idle(gf_d3d12_device *device, D3D12_COMMAND_LIST_TYPE type)
{
    gf_lock(&device->lock);
    gf_link *link = gf_list_take(&device->abandoned_jobs);
    if (link)
        shelve(device, GF_OWNER(link, gf_fence, link));
    link = gf_list_take(&device->idle_jobs[type]);
    gf_unlock(&device->lock);
    return link ? GF_OWNER(link, gf_fence, link) : NULL;
}

static ferry_status open_commands(gf_d3d12_device *device, gf_fence *job)
{
    if (job->commands) {
        GF_TRY(GF_D3D(Reset, job->allocator));
        return GF_D3D(Reset, job->commands, job->allocator, NULL);
    }
    GF_TRY(GF_D3D(CreateCommandAllocator, device->native, job->type, &IID_ID3D12CommandAllocator,
                  (void **)&job->allocator));
    return GF_D3D(CreateCommandList, device->native, 0, job->type, job->allocator, NULL,
                  &IID_ID3D12GraphicsCommandList, (void **)&job->commands);
}

ferry_status gf_d3d12_job_begin(gf_d3d12_device *device, gf_stream *stream, gf_fence **job)
{
    GF_TRY(gf_d3d_check_present(GF_COM(GetDeviceRemovedReason, device->native)));
    *job = take_idle(device, stream->type);
    if (!*job)
        GF_TRY(new_job(job));
    (*job)->type = stream->type;
    (*job)->stream = stream;
    ferry_status status = open_commands(device, *job);
    if (status != FERRY_OK)
        gf_d3d12_job_discard(*job);
    return status;
}

static ferry_status execute(gf_fence *job)
{
    gf_stream *stream = job->stream;
    gf_lock(&stream->lock);
    if (job->commands)
        GF_COM(ExecuteCommandLists, stream->queue, 1, (ID3D12CommandList **)&job->commands);
    job->value = ++stream->value;
    ferry_status status = GF_D3D(Signal, stream->queue, stream->fence, job->value);
    gf_unlock(&stream->lock);
    job->fence = gf_d3d_retain(stream->fence);
    /* Nothing could ever tell when those commands have stopped. */
    return status != FERRY_OK && job->commands ? FERRY_ERROR_DEVICE_LOST : status;
}

ferry_status gf_d3d12_job_submit(gf_d3d12_device *device, gf_fence *job, gf_fence **fence)
{
    ferry_status status = GF_D3D(Close, job->commands);
    if (status == FERRY_OK && job->sequel)
        status = GF_D3D(Close, job->sequel->commands);
    if (status != FERRY_OK) { /* such a list can never be reset */
        if (job->sequel)
            gf_d3d12_job_discard(job->sequel);
        gf_d3d12_job_discard(job);
        return status;
    }
    status = execute(job);
    if (status == FERRY_OK)
        *fence = job;
    else
        gf_d3d12_fence_release(&device->base, job);
    return status;
}

ferry_status gf_d3d12_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    gf_fence *job = NULL;
    GF_TRY(new_job(&job));
    job->stream = stream;
    ferry_status status = execute(job);
    if (status == FERRY_OK)
        *fence = job;
    else
        gf_d3d12_fence_release(device, job);
    return status;
}

ferry_status gf_d3d12_fence_poll(gf_device *device, gf_fence *fence)
{
    gf_fence *job = fence->sequel && fence->sequel->fence ? fence->sequel : fence;
    UINT64 reached = GF_COM(GetCompletedValue, job->fence);
    HRESULT reason = GF_COM(GetDeviceRemovedReason, gf_d3d12(device)->native);
    /* The application may give that value to a fence of its own. */
    if (reached == REMOVED && job->stream && SUCCEEDED(reason))
        reason = DXGI_ERROR_DEVICE_REMOVED;
    GF_TRY(gf_d3d_check_present(reason));
    if (reached < job->value)
        return FERRY_PENDING;
    if (!job->sequel)
        return FERRY_OK;
    GF_TRY(execute(job->sequel));
    return FERRY_PENDING;
}

void gf_d3d12_fence_release(gf_device *base, gf_fence *fence)
{
    gf_d3d12_device *device = gf_d3d12(base);
    if (!fence->commands) {
        gf_d3d12_job_discard(fence);
        return;
    }
    gf_lock(&device->lock);
    if (fence->sequel)
        shelve(device, fence->sequel);
    fence->sequel = NULL;
    shelve(device, fence);
    gf_unlock(&device->lock);
}

ferry_status gf_d3d12_drain(gf_device *device)
{
    for (gf_direction direction = GF_UPLOAD; direction <= GF_DOWNLOAD; direction++) {
        gf_fence end = {.stream = gf_d3d12(device)->copies[direction]};
        ferry_status status = execute(&end);
        if (status == FERRY_OK)
            status = gf_d3d_wait(device, &end);
        gf_d3d_release(end.fence);
        GF_TRY(status);
    }
    return FERRY_OK;
}

void gf_d3d12_jobs_destroy(gf_d3d12_device *device)
{
    for (size_t i = 0; i < GF_COUNT(device->idle_jobs); i++)
        gf_list_splice(&device->abandoned_jobs, &device->idle_jobs[i]);
    for (gf_link *link = NULL; (link = gf_list_take(&device->abandoned_jobs));)
        gf_d3d12_job_discard(GF_OWNER(link, gf_fence, link));
    for (gf_link *link = NULL; (link = gf_list_take(&device->streams));)
        destroy_stream(GF_OWNER(link, gf_stream, link));
}
