#include "object/context.h"

#include "api/tracing.h"
#include "engine/engine.h"
#include "engine/exit.h"
#include "engine/launch.h"
#include "engine/submit_inline.h"
#include "inline/feeder.h"
#include "transfer/chunks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gf_context_retain(ferry_context *context)
{
    context->references++;
}

void gf_context_release(ferry_context *context)
{
    if (--context->references > 0)
        return;
    gf_executor_destroy(&context->callbacks);
    gf_executor_destroy(&context->frees);
    gf_executor_destroy(&context->blocking);
    gf_executor_destroy(&context->launcher);
    gf_mutex_destroy(&context->setup_lock);
    gf_mutex_destroy(&context->proving);
    gf_mutex_destroy(&context->lock);
    gf_mutex_destroy(&context->step_lock);
    gf_mutex_destroy(&context->pins.changing);
    free(context);
}

_Thread_local ferry_context *gf_running_user_code_of;
static _Thread_local ferry_context *entered;

static ferry_status enter(ferry_context *context, gf_scope *scope, bool starts_work)
{
    scope->starts_work = starts_work;
    if (entered != context && context->backend->enter)
        GF_TRY(context->backend->enter(context->device, scope));
    scope->outer = entered;
    entered = context;
    return FERRY_OK;
}

ferry_status gf_enter(ferry_context *context, gf_scope *scope)
{
    return enter(context, scope, false);
}

void gf_leave(ferry_context *context, const gf_scope *scope)
{
    entered = scope->outer;
    if (entered != context && context->backend->leave)
        context->backend->leave(context->device, scope);
}

bool gf_visit_begin(ferry_context *context, gf_scope *scope)
{
    context->calls++;
    /* ferry_close() tears nothing down before the last operation has ended. */
    ferry_status status =
        !context->closing || context->in_flight > 0 ? gf_enter(context, scope) : FERRY_ERROR_CLOSED;
    if (status == FERRY_OK)
        return true;
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    context->calls--;
    return false;
}

void gf_visit_end(ferry_context *context, const gf_scope *scope)
{
    gf_leave(context, scope);
    context->calls--;
}

ferry_status gf_context_check(ferry_context *context)
{
    if (context->closing)
        return gf_fail(FERRY_ERROR_CLOSED, "the context has been closed");
    if (context->lost)
        return gf_fail(FERRY_ERROR_DEVICE_LOST, "%s", context->lost_cause);
    return FERRY_OK;
}

void gf_context_lose(ferry_context *context)
{
    gf_lock(&context->lock);
    if (!context->lost) {
        snprintf(context->lost_cause, sizeof context->lost_cause, "the device is lost: %s",
                 ferry_last_error());
        context->lost = true;
        gf_op_end_unstarted(context, FERRY_ERROR_DEVICE_LOST, context->lost_cause);
    }
    gf_unlock(&context->lock);
}

ferry_status gf_call_begin(gf_call *call, ferry_context *context, const gf_backend *backend)
{
    if (!context)
        return gf_fail(FERRY_ERROR_INVALID, "the context is NULL");
    GF_TRY(gf_process_check());
    if (backend && backend != context->backend)
        return gf_fail(FERRY_ERROR_INVALID, "this is a call for %s, but the context is on %s",
                       backend->name, context->backend->name);
    context->calls++;
    *call = (gf_call){.context = context, .device = context->device};
    ferry_status status = gf_context_check(context);
    if (status == FERRY_OK)
        status = enter(context, &call->scope, true);
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(context);
    if (status != FERRY_OK)
        context->calls--;
    return status;
}

ferry_status gf_call_end(gf_call *call, ferry_status status)
{
    if (status == FERRY_ERROR_DEVICE_LOST)
        gf_context_lose(call->context);
    gf_leave(call->context, &call->scope);
    call->context->calls--;
    return status;
}

gf_device *gf_context_device(ferry_context *context, const gf_backend *backend)
{
    return context && context->backend == backend && !context->closed ? context->device : NULL;
}

static void init(ferry_context *context, gf_device *device)
{
    context->backend = device->backend;
    context->device = device;
    context->owns_thread = device->info.capabilities & FERRY_CAPABILITY_OWNS_THREAD;
    context->references = 1;
    gf_mutex_init(&context->lock);
    gf_mutex_init(&context->step_lock);
    gf_mutex_init(&context->pins.changing);
    gf_list_init(&context->woken);
    gf_list_init(&context->fresh.ops);
    gf_list_init(&context->stale.ops);
    gf_list_init(&context->fences_to_release);
    gf_list_init(&context->unstarted);
    gf_list_init(&context->stream_downloads[false]);
    gf_list_init(&context->stream_downloads[true]);
    gf_list_init(&context->resources);
    gf_list_init(&context->kept);
    gf_list_init(&context->active);
    gf_list_init(&context->frames.idle);
    gf_executor_init(&context->callbacks);
    gf_executor_init(&context->frees);
    gf_executor_init(&context->blocking);
    gf_executor_init(&context->launcher);
    gf_mutex_init(&context->setup_lock);
    gf_mutex_init(&context->proving);
}

static ferry_status start(ferry_context *context, const ferry_open_options *options)
{
    GF_TRY(gf_settings_read(options, &context->settings));
    GF_TRY(gf_tracing_from_environment());
    GF_TRY(gf_chunks_create(context));

    gf_cpu_set near = {0};
    context->device->numa_node = gf_pci_locality("", context->device->info.pci_address, &near);
    int error = gf_pool_acquire(context->settings.threads, &near);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot start %u copy workers: %s",
                       context->settings.threads, strerror(error));
    context->holds_pool = true;

    GF_TRY(gf_staging_create(context));
    GF_TRY(gf_executor_start(&context->callbacks, "ferry-callback"));
    if (!context->owns_thread) {
        GF_TRY(gf_executor_start(&context->frees, "ferry-free"));
        GF_TRY(gf_executor_start(&context->blocking, "ferry-driver"));
    }
    GF_TRY(gf_progress_start(context));
    return gf_process_enlist(context);
}

/* Undoes any part of start(). Nothing is in flight. */
static void tear_down(ferry_context *context)
{
    gf_executor_stop(&context->launcher);
    gf_executor_stop(&context->callbacks);
    context->closed = true;
    gf_progress_stop(context);
    gf_executor_stop(&context->blocking);

    gf_scope scope;
    bool inside = gf_enter(context, &scope) == FERRY_OK;
    gf_engine_halt(context);
    gf_own_queues_release(context);
    gf_pins_release_all(context);
    gf_frames_release_all(context);
    gf_snapshots_release_all(context);
    gf_resources_tear_down(context);
    gf_launch_streams_destroy(context);
    gf_feeder_destroy(context);
    gf_staging_destroy(context);
    if (inside)
        gf_leave(context, &scope);

    gf_process_discharge(context);
    context->backend->close(context->device);
    if (context->holds_pool)
        gf_pool_release();
    gf_chunks_destroy(context);
    free(context->proofs);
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
        status = gf_own_queues_create(&call, stream);
        if (status == FERRY_OK)
            status = start(created, options);
        if (status == FERRY_OK && created->default_queue->is_attached)
            status = gf_inline_prepare(&call);
        status = gf_call_end(&call, status);
    } else if (stream && backend->stream_release) {
        backend->stream_release(device, stream);
    }

    if (status == FERRY_OK) {
        gf_log(GF_LOG_INFO, "opened %s (%s) with %zu bytes of staging and %u copy workers",
               device->info.id, device->info.name, (size_t)created->staging.bytes,
               gf_pool_workers());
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
    if (gf_running_user_code_of == context || gf_executor_is_current(&context->callbacks) ||
        gf_executor_is_current(&context->launcher))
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
        uint64_t since = GF_MAX(cancelled_at, context->moved_at);
        if (gf_now() - since >= GF_PATIENCE) {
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
    now.frame_bytes = context->frames.bytes;
    gf_unlock(&context->lock);
    now.staging_budget_bytes = context->settings.staging_bytes;
    now.staging_bytes = context->staging.bytes;
    now.threads = gf_pool_workers();
    return GF_WRITE_STRUCT(ferry_context_stats, stats, &now);
}
