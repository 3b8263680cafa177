/* Event queries, and the fetch that follows a download's. */
#include "backends/d3d9/device.h"

#include <stdlib.h>

#define TRIAL_SIDE 256
#define TRIAL_FILLS 16

ferry_status gf_d3d9_fence_create(gf_fence **fence)
{
    *fence = calloc(1, sizeof **fence);
    return *fence ? FERRY_OK : gf_out_of_memory("a fence");
}

void gf_d3d9_fence_release(gf_device *device, gf_fence *fence)
{
    if (fence->query)
        gf_d3d_keep_query(device, fence->query);
    free(fence);
}

static ferry_status issue(gf_device *device, gf_fence *fence)
{
    if (!fence->query)
        fence->query = gf_d3d_take_query(device);
    if (!fence->query)
        GF_TRY(GF_D3D(CreateQuery, gf_d3d9(device)->native, D3DQUERYTYPE_EVENT, &fence->query));
    return GF_D3D(Issue, fence->query, D3DISSUE_END);
}

ferry_status gf_d3d9_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    (void)stream;
    gf_fence *made = NULL;
    GF_TRY(gf_d3d9_fence_create(&made));
    ferry_status status = issue(device, made);
    if (status == FERRY_OK)
        *fence = made;
    else
        gf_d3d9_fence_release(device, made);
    return status;
}

ferry_status gf_d3d9_fence_poll(gf_device *base, gf_fence *fence)
{
    gf_d3d9_device *device = gf_d3d9(base);
    /* Without the flush it may never pass, and does not report a loss. */
    HRESULT result = fence->query ? GF_COM(GetData, fence->query, NULL, 0, D3DGETDATA_FLUSH) : S_OK;
    GF_TRY(gf_d3d_check(result, "GetData"));
    GF_TRY(gf_d3d9_check_present(device));
    if (result == S_FALSE)
        return FERRY_PENDING;
    if (!fence->unfetched)
        return FERRY_OK;
    GF_TRY(GF_D3D(GetRenderTargetData, device->native, fence->unfetched->target,
                  fence->unfetched->host));
    fence->unfetched = NULL;
    if (base->info.capabilities & FERRY_CAPABILITY_READBACK_BLOCKS)
        return FERRY_OK;
    GF_TRY(issue(base, fence)); /* or the lock would do the waiting */
    return FERRY_PENDING;
}

ferry_status gf_d3d9_drain(gf_device *device)
{
    gf_fence end = {0};
    ferry_status status = issue(device, &end);
    if (status == FERRY_OK)
        status = gf_d3d_wait(device, &end);
    if (end.query)
        gf_d3d_keep_query(device, end.query);
    return status;
}

/* The fetch does not block if it returns sooner than half way through the work before it. */
static ferry_status time_fetch(gf_device *base, const gf_d3d9_frame *frame, bool *blocks)
{
    IDirect3DDevice9 *native = gf_d3d9(base)->native;
    for (D3DCOLOR i = 0; i < TRIAL_FILLS; i++) {
        RECT unlike_a_clear = {1, 1, TRIAL_SIDE - (LONG)i, TRIAL_SIDE};
        GF_TRY(GF_D3D(ColorFill, native, frame->target, &unlike_a_clear, i));
    }
    gf_fence *fence = NULL;
    GF_TRY(gf_d3d9_follow(base, NULL, &fence));
    uint64_t start = gf_now();
    ferry_status fetched = GF_D3D(GetRenderTargetData, native, frame->target, frame->host);
    uint64_t returned = gf_now();
    bool passed = GF_COM(GetData, fence->query, NULL, 0, 0) == S_OK;
    GF_TRY(gf_d3d_await(base, fence));
    *blocks = passed || returned - start > gf_now() - returned;
    return fetched;
}

ferry_status gf_d3d9_measure_fetch(gf_device *device)
{
    gf_d3d9_frame frame = {0};
    bool blocks = true;
    ferry_status status = gf_d3d9_frame_fill(gf_d3d9(device), &frame, GF_DOWNLOAD, TRIAL_SIDE,
                                             TRIAL_SIDE, D3DFMT_X8R8G8B8);
    /* A first call may allocate, and any may be preempted. */
    for (int tries = 0; tries < 3 && blocks && status == FERRY_OK; tries++)
        status = time_fetch(device, &frame, &blocks);
    gf_d3d9_frame_empty(&frame);
    device->info.capabilities |= blocks ? FERRY_CAPABILITY_READBACK_BLOCKS : 0;
    return status;
}
