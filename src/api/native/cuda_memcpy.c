/* The counterparts of cudaMemcpy() and cudaMemcpyAsync(), and of HIP's two. */
#include "api/native/cuda_calls.h"
#include "api/native/cuda_implicit.h"
#include "transfer/tuning.h"

#include <gpuferry/cuda.h>

/* The driver is timed on this much of a long copy. */
#define SAMPLE (4 * GF_MIB)

typedef struct request {
    const gf_cuda_driver *driver;
    void *dst;
    const void *src;
    size_t size;
    CUstream stream;
    gf_cuda_range to;
    gf_cuda_range from;
    gf_implicit *implicit;
} request;

static bool on_device(const gf_cuda_range *range)
{
    return range->type == CU_MEMORYTYPE_DEVICE || range->managed;
}

static bool is_pageable(const gf_cuda_range *range, const void *pointer, size_t size)
{
    return !on_device(range) && size > gf_cuda_range_left(range, pointer);
}

/* Between the host and memory that kernels in the stream's context can reach. */
static bool is_ours(const request *copy)
{
    const gf_cuda_range *device = on_device(&copy->to) ? &copy->to : &copy->from;
    return on_device(&copy->to) != on_device(&copy->from) && !device->managed &&
           (device->context ? device->context == copy->implicit->cuda_context
                            : device->ordinal == copy->implicit->ordinal);
}

static ferry_status begin(request *copy)
{
    GF_TRY(gf_process_check());
    if (copy->size > 0 && (!copy->dst || !copy->src))
        return gf_fail(FERRY_ERROR_INVALID, "the %s is NULL, for %zu bytes",
                       copy->dst ? "source" : "destination", copy->size);
    GF_TRY(copy->driver->load());
    GF_TRY(gf_cuda_find_range(copy->driver, copy->dst, &copy->to));
    GF_TRY(gf_cuda_find_range(copy->driver, copy->src, &copy->from));
    return gf_implicit_acquire(copy->driver, copy->stream,
                               on_device(&copy->from) ? &copy->from : &copy->to, &copy->implicit);
}

static ferry_status submit(const request *copy, ferry_queue *queue, ferry_ticket *ticket)
{
    bool upload = on_device(&copy->to);
    ferry_copy_options options = {.struct_size = sizeof options, .queue = queue};
    ferry_buffer *buffer = NULL;
    GF_TRY(gf_cuda_buffer_wrap(copy->driver, copy->implicit->context,
                               upload ? copy->dst : (void *)copy->src, copy->size, &buffer));
    ferry_status status = upload
                              ? ferry_upload(buffer, 0, copy->src, copy->size, &options, ticket)
                              : ferry_download(copy->dst, buffer, 0, copy->size, &options, ticket);
    ferry_buffer_release(buffer);
    return status;
}

static ferry_status enqueue_by_driver(const request *copy)
{
    if (copy->size == 0)
        return FERRY_OK;
    /* The driver may read a pageable source at once, before an earlier download has written it. */
    if (is_pageable(&copy->from, copy->src, copy->size))
        GF_TRY(GF_CU_WITH(copy->driver, StreamSynchronize, copy->stream));
    return GF_CU_WITH(copy->driver, MemcpyAsync, gf_cuda_address(copy->dst),
                      gf_cuda_address(copy->src), copy->size, copy->stream);
}

static ferry_status wait_by_gpuferry(const request *copy)
{
    ferry_ticket ticket = 0;
    GF_TRY(submit(copy, copy->implicit->legacy, &ticket));
    return ferry_wait(ticket, FERRY_FOREVER);
}

/* With no bytes, it only waits for the stream's earlier work. */
static ferry_status wait_by_driver(request copy, size_t size)
{
    gf_call call;
    copy.size = size;
    GF_TRY(gf_call_begin(&call, copy.implicit->context, copy.driver->backend));
    ferry_status status = gf_cuda_refuse_capture(call.device, copy.stream);
    status = status == FERRY_OK ? enqueue_by_driver(&copy) : status;
    return gf_call_end(&call, status == FERRY_OK
                                  ? GF_CU_WITH(copy.driver, StreamSynchronize, copy.stream)
                                  : status);
}

static gf_lazy_history *history_of(const request *copy)
{
    gf_lazy_history *histories = copy->implicit->histories[on_device(&copy->to)];
    size_t index = 0;
    for (size_t limit = 4 * GF_SMALL_TRANSFER;
         copy->size > limit && index < GF_COUNT(copy->implicit->histories[0]) - 1; limit *= 4)
        index++;
    return &histories[index];
}

/* The driver can be the faster on a busy host, or while the workers sleep between copies. */
static ferry_status wait_by_faster(request copy)
{
    gf_mutex *lock = &copy.implicit->histories_lock;
    gf_lazy_history *history = history_of(&copy);
    gf_lock(lock);
    gf_copier chosen = gf_lazy_history_choose(history, copy.size);
    gf_unlock(lock);
    if (chosen == GF_COPIER_DRIVER)
        return wait_by_driver(copy, copy.size);

    GF_TRY(wait_by_driver(copy, 0)); /* so that kernels are not timed */
    uint64_t start = gf_now();
    if (chosen == GF_COPIER_SAMPLE) {
        size_t sample = copy.size < 2 * SAMPLE ? copy.size : SAMPLE;
        GF_TRY(wait_by_driver(copy, sample));
        gf_lock(lock);
        gf_history_add_sample(&history->past, sample, (int64_t)(gf_now() - start));
        gf_unlock(lock);
        copy.dst = (char *)copy.dst + sample;
        copy.src = (const char *)copy.src + sample;
        if ((copy.size -= sample) == 0)
            return FERRY_OK;
        start = gf_now();
    }
    GF_TRY(wait_by_gpuferry(&copy));
    gf_lock(lock);
    gf_lazy_history_add_copy(history, copy.size, (int64_t)(gf_now() - start));
    gf_unlock(lock);
    return FERRY_OK;
}

static ferry_status copy_and_wait(const request *copy)
{
    GF_TRY(gf_context_take_unseen(copy->implicit->context));
    if (!is_ours(copy))
        return wait_by_driver(*copy, copy->size);
    const gf_settings *settings = &copy->implicit->context->settings;
    bool upload = on_device(&copy->to);
    bool pinned = (upload ? copy->from.type : copy->to.type) != 0;
    size_t to_left = gf_cuda_range_left(&copy->to, copy->dst);
    size_t from_left = gf_cuda_range_left(&copy->from, copy->src);
    /* The driver would refuse it, and not say why. */
    bool passes_an_end = copy->size > (pinned   ? GF_MIN(to_left, from_left)
                                       : upload ? to_left
                                                : from_left);
    if (settings->route != FERRY_ROUTE_AUTO || passes_an_end)
        return wait_by_gpuferry(copy);
    /* No worker would help, and the caller waits anyway. */
    if (pinned || copy->size <= GF_SMALL_TRANSFER || settings->one_cpu)
        return wait_by_driver(*copy, copy->size);
    uint64_t now = gf_now();
    if (gf_is_rest(atomic_exchange(&copy->implicit->last_copy, now), now) &&
        copy->size <= GF_LONE_TRANSFER)
        return wait_by_driver(*copy, copy->size);
    /* The driver takes page faults one at a time. */
    if (!upload && copy->size >= GF_MIB && gf_pages_untouched(copy->dst, copy->size))
        return wait_by_gpuferry(copy);
    return wait_by_faster(*copy);
}

ferry_status gf_cuda_memcpy(const gf_cuda_driver *driver, void *dst, const void *src, size_t size)
{
    if (size == 0)
        return FERRY_OK;
    request copy = {
        .driver = driver, .dst = dst, .src = src, .size = size, .stream = CU_STREAM_LEGACY};
    GF_TRY(begin(&copy));
    ferry_status status = copy_and_wait(&copy);
    gf_implicit_release(copy.implicit);
    return status;
}

ferry_status ferry_cuda_memcpy(void *dst, const void *src, size_t size)
{
    return gf_cuda_memcpy(&gf_nvidia, dst, src, size);
}

static ferry_status enqueue_staged(gf_call *call, const request *copy, ferry_ticket *ticket)
{
    ferry_queue_options options = {.struct_size = sizeof options, .flags = FERRY_QUEUE_INLINE};
    ferry_queue *queue = NULL;
    GF_TRY(gf_queue_create(call, (gf_stream *)copy->stream, &options, &queue));
    ferry_status status = submit(copy, queue, ticket);
    ferry_queue_release(queue);
    return status;
}

static ferry_status enqueue(gf_call *call, const request *copy, ferry_ticket *ticket)
{
    bool pageable = is_pageable(&copy->to, copy->dst, copy->size) ||
                    is_pageable(&copy->from, copy->src, copy->size);
    if (pageable && is_ours(copy))
        return enqueue_staged(call, copy, ticket);
    ferry_status uncaptured = gf_cuda_refuse_capture(call->device, copy->stream);
    if (uncaptured != FERRY_OK && (pageable || uncaptured != FERRY_ERROR_UNSUPPORTED))
        return uncaptured;
    GF_TRY(enqueue_by_driver(copy));
    if (ticket && uncaptured != FERRY_OK)
        *ticket = 0;
    if (!ticket || uncaptured != FERRY_OK)
        return FERRY_OK;
    gf_fence *fence = NULL;
    GF_TRY(gf_cuda_fence_record_durably(call->device, copy->stream, &fence));
    return gf_ticket_adopt(call, fence, ticket);
}

ferry_status gf_cuda_memcpy_async(const gf_cuda_driver *driver, void *dst, const void *src,
                                  size_t size, CUstream stream, ferry_ticket *ticket)
{
    request copy = {.driver = driver,
                    .dst = dst,
                    .src = src,
                    .size = size,
                    .stream = (CUstream)gf_cuda_stream(stream)};
    GF_TRY(begin(&copy));
    gf_call call;
    ferry_status status = gf_context_take_unseen(copy.implicit->context);
    if (status == FERRY_OK)
        status = gf_call_begin(&call, copy.implicit->context, driver->backend);
    if (status == FERRY_OK)
        status = gf_call_end(&call, enqueue(&call, &copy, ticket));
    gf_implicit_release(copy.implicit);
    return status;
}

ferry_status ferry_cuda_memcpy_async(void *dst, const void *src, size_t size, CUstream stream,
                                     ferry_ticket *ticket)
{
    return gf_cuda_memcpy_async(&gf_nvidia, dst, src, size, stream, ticket);
}
