#include "backends/d3d/common.h"

#include <string.h>

#define BOUNCE_BYTES (4 * GF_MIB)
#define SPIN (200 * GF_US)

/* A copy needs a resource, which an address does not give. So FERRY_PIN_ADOPT is refused. */
ferry_status gf_d3d_classify(gf_device *device, const void *host, size_t size, gf_host_kind *kind)
{
    (void)device, (void)host, (void)size;
    *kind = GF_HOST_PAGEABLE;
    return FERRY_OK;
}

/* ---- Blocking ---- */

ferry_status gf_d3d_wait(gf_device *device, gf_fence *fence)
{
    ferry_status status = FERRY_PENDING;
    for (uint64_t start = gf_now();
         (status = device->backend->fence_poll(device, fence)) == FERRY_PENDING;)
        gf_back_off(gf_now() - start, SPIN, NULL, 0);
    return status;
}

ferry_status gf_d3d_await(gf_device *device, gf_fence *fence)
{
    ferry_status status = gf_d3d_wait(device, fence);
    device->backend->fence_release(device, fence);
    return status;
}

static ferry_status copy_on_cpu(gf_device *device, const gf_copy *part, gf_pinned *bounce)
{
    ferry_status status = FERRY_OK;
    for (uint64_t start = gf_now();
         (status = device->backend->begin_access(device, bounce)) == FERRY_PENDING;)
        gf_back_off(gf_now() - start, SPIN, NULL, 0);
    GF_TRY(status);
    bool upload = part->direction == GF_UPLOAD;
    for (size_t row = 0; row < part->runs->rows; row++) {
        unsigned char *staged = bounce->host + row * part->runs->width;
        unsigned char *host = part->host + row * part->host_pitch;
        memcpy(upload ? staged : host, upload ? host : staged, part->runs->width);
    }
    device->backend->end_access(device, bounce);
    return FERRY_OK;
}

static ferry_status bounce_part(gf_device *device, const gf_copy *part, gf_pinned *bounce)
{
    if (part->direction == GF_UPLOAD)
        GF_TRY(copy_on_cpu(device, part, bounce));
    gf_copy staged = {.direction = part->direction,
                      .runs = part->runs,
                      .run_count = 1,
                      .host = bounce->host,
                      .pinned = bounce};
    gf_fence *fence = NULL;
    GF_TRY(device->backend->copy(device, &staged, &fence));
    ferry_status status = gf_d3d_await(device, fence);
    if (status != FERRY_OK)
        device->backend->drain(device); /* before the bounce is destroyed */
    return status == FERRY_OK && part->direction == GF_DOWNLOAD ? copy_on_cpu(device, part, bounce)
                                                                : status;
}

/* No version can read a buffer into the caller's memory, so this does what a program would. */
ferry_status gf_d3d_copy_blocking(gf_device *device, const gf_copy *copy)
{
    const gf_device_run *run = copy->runs;
    size_t host_pitch = copy->host_pitch ? copy->host_pitch : run->width;
    size_t width = GF_MIN(run->width, BOUNCE_BYTES);
    size_t rows = GF_MIN(run->rows, BOUNCE_BYTES / width);
    gf_pinned bounce = {.use = (gf_pinned_use)copy->direction, .size = width * rows};
    GF_TRY(device->backend->pinned_create(device, &bounce));
    ferry_status status = FERRY_OK;
    for (size_t y = 0; y < run->rows && status == FERRY_OK; y += rows) {
        for (size_t x = 0; x < run->width && status == FERRY_OK; x += width) {
            gf_device_run piece = {run->memory, run->offset + y * run->pitch + x,
                                   GF_MIN(width, run->width - x), GF_MIN(rows, run->rows - y),
                                   run->pitch};
            gf_copy part = {.direction = copy->direction,
                            .runs = &piece,
                            .host = copy->host + y * host_pitch + x,
                            .host_pitch = host_pitch};
            status = bounce_part(device, &part, &bounce);
        }
    }
    device->backend->pinned_destroy(device, &bounce);
    return status;
}

/* ---- Devices with one thread and one stream ---- */

ferry_status gf_d3d_enter(gf_device *device, gf_scope *scope)
{
    (void)scope;
    if (!gf_thread_is_current(((gf_d3d_serial_device *)device)->owner))
        return gf_fail(FERRY_ERROR_WRONG_THREAD,
                       "this %s context belongs to the thread that attached or opened it",
                       device->backend->name);
    return FERRY_OK;
}

void gf_d3d_leave(gf_device *device, const gf_scope *scope)
{
    (void)device, (void)scope;
}

void *gf_d3d_take_query(gf_device *device)
{
    gf_d3d_serial_device *serial = (gf_d3d_serial_device *)device;
    return serial->idle_count > 0 ? serial->idle_queries[--serial->idle_count] : NULL;
}

void gf_d3d_keep_query(gf_device *device, void *query)
{
    gf_d3d_serial_device *serial = (gf_d3d_serial_device *)device;
    if (serial->idle_count < GF_COUNT(serial->idle_queries))
        serial->idle_queries[serial->idle_count++] = query;
    else
        gf_d3d_release(query);
}

void gf_d3d_release_queries(gf_device *device)
{
    for (void *query = NULL; (query = gf_d3d_take_query(device));)
        gf_d3d_release(query);
}
