#include "backends/cuda/device.h"

#include <stdlib.h>

#define MOST_SPARE_FENCES 256

static void destroy(gf_cuda_device *device, gf_fence *fence)
{
    if (!fence->borrowed && gf_cuda_is_alive(device))
        gf_cu(device)->EventDestroy(fence->event);
    free(fence);
}

static ferry_status take(gf_cuda_device *device, gf_fence **fence)
{
    gf_lock(&device->fence_lock);
    *fence = device->spare_fences;
    if (*fence) {
        device->spare_fences = (*fence)->next;
        device->spare_fence_count--;
    }
    gf_unlock(&device->fence_lock);
    if (*fence) {
        (*fence)->word = NULL;
        return FERRY_OK;
    }

    *fence = calloc(1, sizeof **fence);
    if (!*fence)
        return gf_out_of_memory("an event");
    ferry_status status = GF_CU(device, EventCreate, &(*fence)->event, CU_EVENT_DISABLE_TIMING);
    if (status != FERRY_OK)
        free(*fence);
    return status;
}

ferry_status gf_cuda_fence_record(gf_device *device, CUstream stream, gf_fence **fence)
{
    gf_fence *taken = NULL;
    GF_TRY(take(gf_cuda(device), &taken));
    ferry_status status = GF_CU(device, EventRecord, taken->event, stream);
    if (status == FERRY_OK)
        *fence = taken;
    else
        gf_cuda_fence_release(device, taken);
    return status;
}

static size_t place_of(uint32_t mark)
{
    return mark % GF_CUDA_MARKS * sizeof mark;
}

/* A reset destroys events, and with them the proof that a transfer had finished. */
ferry_status gf_cuda_fence_record_durably(gf_device *base, CUstream stream, gf_fence **fence)
{
    gf_cuda_device *device = gf_cuda(base);
    uint32_t mark = device->marks.host ? ++device->last_mark : 0;
    CUstreamBatchMemOpParams write = {0};
    write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    write.writeValue.address = gf_cuda_mapped(&device->marks, place_of(mark));
    write.writeValue.value = mark;
    bool marked = mark && gf_cu(device)->StreamBatchMemOp &&
                  gf_cu(device)->StreamBatchMemOp(stream, 1, &write, 0) == CUDA_SUCCESS;
    GF_TRY(gf_cuda_fence_record(base, stream, fence));
    (*fence)->word = marked ? (_Atomic uint32_t *)(device->marks.host + place_of(mark)) : NULL;
    (*fence)->mark = mark;
    (*fence)->counts = false;
    return FERRY_OK;
}

/* The stream's progress is proof enough. A mark would wait for the pump in a hardware queue, and
 * hold up the other streams that share it. An event does not. */
ferry_status gf_cuda_fence_record_after(gf_device *device, gf_stream *stream,
                                        const gf_handshake *handshake, size_t size,
                                        gf_fence **fence)
{
    GF_TRY(gf_cuda_fence_record(device, (CUstream)stream, fence));
    if (gf_cuda(device)->marks.host) /* or else a reset frees the counters */
        (*fence)->word = (_Atomic uint32_t *)(handshake->memory->host + handshake->progress_at);
    (*fence)->mark = handshake->base + 2 + (uint32_t)((size - 1) / handshake->slot_size);
    (*fence)->counts = true;
    return FERRY_OK;
}

static bool had_passed(const gf_fence *fence)
{
    int32_t lead = fence->word ? (int32_t)(*fence->word - fence->mark) : -1;
    return fence->counts ? lead >= 0 : lead == 0;
}

static void detach(gf_fence *fence)
{
    fence->last_of->last = NULL;
    fence->last_of = NULL;
}

ferry_status gf_cuda_lane_begin(gf_device *device, gf_cuda_lane *lane)
{
    if (lane->last) {
        GF_TRY(GF_CU(device, EventRecord, lane->last->event, lane->stream));
        detach(lane->last);
    }
    return FERRY_OK;
}

ferry_status gf_cuda_lane_end(gf_device *device, gf_cuda_lane *lane, gf_fence **fence)
{
    if (gf_cu(device)->avoids_queries)
        return gf_cuda_fence_record(device, lane->stream, fence);
    GF_TRY(take(gf_cuda(device), fence));
    lane->last = *fence;
    lane->last->last_of = lane;
    return FERRY_OK;
}

ferry_status gf_cuda_fence_borrow(CUevent event, gf_fence **fence)
{
    *fence = malloc(sizeof **fence);
    if (!*fence)
        return gf_out_of_memory("an event");
    **fence = (gf_fence){.event = event, .borrowed = true};
    return FERRY_OK;
}

ferry_status gf_cuda_fence_poll(gf_device *device, gf_fence *fence)
{
    if (fence->last_of)
        return GF_CU(device, StreamQuery, fence->last_of->stream);
    ferry_status status = gf_cuda_check_alive(gf_cuda(device));
    status = status == FERRY_OK ? GF_CU(device, EventQuery, fence->event) : status;
    return status == FERRY_ERROR_DEVICE_LOST && had_passed(fence) ? FERRY_OK : status;
}

void gf_cuda_fence_release(gf_device *base, gf_fence *fence)
{
    gf_cuda_device *device = gf_cuda(base);
    if (fence->last_of)
        detach(fence);
    gf_lock(&device->fence_lock);
    bool kept = !fence->borrowed && device->spare_fence_count < MOST_SPARE_FENCES;
    if (kept) {
        fence->next = device->spare_fences;
        device->spare_fences = fence;
        device->spare_fence_count++;
    }
    gf_unlock(&device->fence_lock);
    if (!kept)
        destroy(device, fence);
}

void gf_cuda_fences_destroy(gf_cuda_device *device)
{
    while (device->spare_fences) {
        gf_fence *fence = device->spare_fences;
        device->spare_fences = fence->next;
        destroy(device, fence);
    }
}

ferry_status gf_cuda_refuse_capture(gf_device *device, CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = gf_cu(device)->StreamIsCapturing(stream, &capture);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the stream is capturing a graph, and a graph cannot replay this transfer");
    return gf_cuda_check(gf_cu(device), result, "cuStreamIsCapturing");
}

ferry_status gf_cuda_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    GF_TRY(gf_cuda_refuse_capture(device, (CUstream)stream));
    /* Asking costs a tenth of an event's round trip. */
    ferry_status status = GF_CU(device, StreamQuery, (CUstream)stream);
    return status == FERRY_PENDING ? gf_cuda_fence_record(device, (CUstream)stream, fence) : status;
}
