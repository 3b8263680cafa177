/* Building a context, and closing it. */
#include "api/api.h"
#include "transfer/tuning.h"

#include <stdlib.h>
#include <string.h>

static void init(ferry_context *context, gf_device *device)
{
    context->backend = device->backend;
    context->device = device;
    context->owns_thread = device->info.capabilities & FERRY_CAPABILITY_OWNS_THREAD;
    context->references = 1;
    gf_mutex_init(&context->lock, GF_LOCK_CONTEXT);
    gf_mutex_init(&context->setup_lock, GF_LOCK_SETUP);
    gf_mutex_init(&context->stepper.lock, GF_LOCK_STEP);
    gf_mutex_init(&context->pins.changing, GF_LOCK_PINS);
    gf_mutex_init(&context->resources.lock, GF_LOCK_RESOURCES);
    gf_schedule *schedule = &context->schedule;
    gf_link *lists[] = {&schedule->woken,
                        &schedule->fresh.ops,
                        &schedule->stale.ops,
                        &schedule->fences_to_release,
                        &schedule->cancellable,
                        &schedule->stream_downloads[false],
                        &schedule->stream_downloads[true],
                        &context->resources.live,
                        &context->resources.kept,
                        &context->stepper.active};
    for (size_t i = 0; i < GF_COUNT(lists); i++)
        gf_list_init(lists[i]);
    gf_executor_init(&context->executors.callbacks);
    gf_executor_init(&context->executors.frees);
    gf_executor_init(&context->executors.blocking);
}

static ferry_status create_queues(gf_call *call, gf_stream *stream)
{
    ferry_context *context = call->context;
    GF_TRY(gf_queue_adopt(call, stream, NULL, &context->default_queue));
    if (stream && context->backend->streams)
        context->default_queue->kind = GF_QUEUE_ATTACHED;
    for (size_t i = 0; i < (size_t)2 * GF_UNORDERED_QUEUES; i++)
        GF_TRY(gf_own_queue_adopt(call, NULL, &context->unordered[i % 2][i / 2]));
    return FERRY_OK;
}

static ferry_status start(ferry_context *context, const ferry_open_options *options)
{
    GF_TRY(gf_settings_read(options, &context->settings));
    GF_TRY(gf_tracing_from_environment());
    GF_TRY(gf_chunks_create(context));

    gf_cpu_set near = {0};
    context->device->numa_node = gf_pci_locality("", context->device->info.pci_address, &near);
    int error = gf_pool_acquire(context->settings.threads, &near, &context->pool);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot start %u copy workers: %s",
                       context->settings.threads, strerror(error));
    gf_tuning_begin(context);

    GF_TRY(gf_staging_create(context));
    GF_TRY(gf_executor_start(&context->executors.callbacks, "ferry-callback"));
    if (!context->owns_thread) {
        GF_TRY(gf_executor_start(&context->executors.frees, "ferry-free"));
        GF_TRY(gf_executor_start(&context->executors.blocking, "ferry-driver"));
    }
    GF_TRY(gf_progress_start(context));
    if (context->default_queue->kind == GF_QUEUE_ATTACHED)
        gf_feeder_prepare(context);
    return gf_exit_register(context);
}

/* Undoes any part of start(). Nothing is in flight. */
static void tear_down(ferry_context *context)
{
    gf_executor_stop(&context->executors.callbacks);
    context->closed = true;
    gf_progress_stop(context);
    gf_executor_stop(&context->executors.blocking);

    gf_scope scope;
    bool inside = gf_enter(context, &scope) == FERRY_OK;
    gf_engine_halt(context);
    for (gf_part *part = context->parts; part; part = part->next) {
        if (part->type->close)
            part->type->close(part);
    }
    gf_queue_release(context->default_queue);
    for (size_t i = 0; i < (size_t)2 * GF_UNORDERED_QUEUES; i++)
        gf_queue_release(context->unordered[i % 2][i / 2]);
    gf_pins_release_all(context);
    gf_resources_tear_down(context);
    gf_staging_destroy(context);
    if (inside)
        gf_leave(context, &scope);

    gf_exit_unregister(context);
    context->backend->close(context->device);
    if (context->pool)
        gf_pool_release(context->pool);
    gf_chunks_destroy(context);
    gf_context_release(context);
}

ferry_status gf_context_create(gf_device *device, gf_stream *stream,
                               const ferry_open_options *options, ferry_context **context)
{
    const gf_backend *backend = device->backend;
    ferry_context *created = calloc(1, sizeof *created);
    ferry_status status = created ? FERRY_OK : gf_out_of_memory("a context");
    gf_call call;
    if (created) {
        init(created, device);
        status = gf_call_begin(&call, created, NULL);
    }
    if (status == FERRY_OK) {
        status = create_queues(&call, stream);
        if (status == FERRY_OK)
            status = start(created, options);
        status = gf_call_end(&call, status);
    } else if (stream && backend->stream_release) {
        backend->stream_release(device, stream);
    }

    if (status == FERRY_OK) {
        gf_log(GF_LOG_INFO, "opened %s (%s) with %zu bytes of staging and %u copy workers",
               device->info.id, device->info.name, (size_t)created->staging.bytes,
               gf_pool_workers(created->pool));
        *context = created;
        return FERRY_OK;
    }
    char cause[GF_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", ferry_last_error());
    if (created)
        tear_down(created);
    else
        backend->close(device);
    return gf_fail(status, "%s", cause);
}

static ferry_status check_closing_thread(ferry_context *context)
{
    if (gf_running_user_code_of == context)
        return gf_fail(FERRY_ERROR_WRONG_THREAD,
                       "ferry_close waits for the context's callbacks, so one cannot call it");
    gf_scope scope;
    ferry_status status = FERRY_OK;
    while ((status = gf_enter(context, &scope)) == FERRY_PENDING)
        gf_sleep(GF_MS);
    if (status == FERRY_OK)
        gf_leave(context, &scope);
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    return status == FERRY_ERROR_WRONG_THREAD ? status : FERRY_OK;
}

/* Work behind a short kernel gets its chance. What still waits after that is cancelled, since the
 * application may never let it go. */
static ferry_status finish_work(ferry_context *context)
{
    uint64_t cancelled_at = gf_now();
    /* In this order: once nothing is in flight, no new call gets as far as the device. */
    while (context->in_flight > 0 || context->calls > 0) {
        GF_TRY(gf_process_check());
        if (gf_engine_drive(context))
            continue;
        gf_sleep(50 * GF_US);
        uint64_t since = GF_MAX(cancelled_at, context->stepper.moved_at);
        if (gf_now() - since >= GF_GRACE) {
            gf_engine_cancel_blocked(context);
            cancelled_at = gf_now();
        }
    }
    return FERRY_OK;
}

ferry_status ferry_close(ferry_context *context)
{
    if (!context)
        return FERRY_OK;
    GF_TRY(gf_process_check());
    GF_TRY(check_closing_thread(context));

    gf_lock(&context->lock);
    context->closing = true;
    gf_unlock(&context->lock);
    GF_TRY(finish_work(context));
    /* Whoever ended the last operation holds the lock until it has posted the callback. */
    gf_lock(&context->lock);
    gf_unlock(&context->lock);
    gf_context_retain(context);
    tear_down(context);
    ferry_status status = gf_context_take_unseen(context);
    gf_context_release(context);
    return status;
}

ferry_status ferry_context_describe(ferry_context *context, ferry_device_info *info)
{
    GF_REQUIRE(context);
    GF_REQUIRE(info);
    return GF_WRITE_STRUCT(ferry_device_info, info, &context->device->info);
}

ferry_status ferry_context_read_stats(ferry_context *context, ferry_context_stats *stats)
{
    GF_REQUIRE(context);
    GF_REQUIRE(stats);
    GF_TRY(gf_process_check());
    gf_lock(&context->lock);
    ferry_context_stats now = context->stats;
    now.in_flight = context->in_flight;
    gf_unlock(&context->lock);
    for (gf_part *part = context->parts; part; part = part->next) {
        if (part->type->add_stats)
            part->type->add_stats(part, &now);
    }
    now.staging_budget_bytes = context->settings.staging_bytes;
    now.staging_bytes = context->staging.bytes;
    now.threads = gf_pool_workers(context->pool);
    return GF_WRITE_STRUCT(ferry_context_stats, stats, &now);
}
