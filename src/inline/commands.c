/* The commands that make up a transfer on a stream. */
#include "inline/inline.h"
#include "object/ticket_table.h"
#include "transfer/runs.h"

#define SHORT_WAIT (100 * GF_US)

static ferry_status enqueue_in_place(gf_enqueuing *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    gf_device_run run;
    for (size_t done = 0; done < transfer->host.size; done += gf_run_bytes(&run)) {
        gf_copy copy = gf_runs_in_place(transfer, done, SIZE_MAX, &run);
        GF_TRY(work->streams->copy(work->device, work->stream, &copy));
        work->begun = true;
    }
    return FERRY_OK;
}

/* What the host memory holds goes first, and the snapshots over it. */
static ferry_status enqueue_forwarded(gf_enqueuing *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    if (work->forwards->covered < transfer->host.size)
        GF_TRY(enqueue_in_place(work));
    for (size_t i = 0; i < work->forwards->count; i++) {
        const struct gf_forward *forward = &work->forwards->items[i];
        GF_TRY(
            work->streams->copy_on_device(work->device, work->stream, transfer->buffers[0]->memory,
                                          transfer->device.items->base + forward->to,
                                          forward->snapshot->memory, forward->from, forward->size));
        work->begun = true;
    }
    return FERRY_OK;
}

static bool finishes_soon(const gf_enqueuing *work)
{
    ferry_status status = FERRY_PENDING;
    for (uint64_t start = gf_now(); status == FERRY_PENDING && gf_now() - start < SHORT_WAIT;)
        status = work->streams->query(work->device, work->stream);
    return status == FERRY_OK;
}

static ferry_status enqueue_chunks(gf_enqueuing *work, const gf_handshake *handshake, size_t first,
                                   size_t end)
{
    const gf_transfer *transfer = &work->op->transfer;
    uint32_t lead = transfer->direction == GF_UPLOAD ? 0 : handshake->slots;
    /* A short download on an idle stream is usually over before signals could have passed. */
    bool is_short = lead > 0 && work->op->in_stream.fed_by_submitter &&
                    end - first == transfer->host.size && end - first <= handshake->slot_size;
    uint32_t chunk = 0;
    for (size_t start = first; start < end; start += handshake->slot_size, chunk++) {
        uint32_t credit = handshake->base + 1 + chunk + 1 - lead;
        if (!is_short)
            GF_TRY(work->streams->signal(work->device, work->stream, handshake,
                                         handshake->base + 1 + chunk,
                                         chunk >= lead ? &credit : NULL));
        size_t slot_at = handshake->slots_at + chunk % handshake->slots * handshake->slot_size;
        size_t size = GF_MIN(handshake->slot_size, end - start);
        gf_device_run run;
        for (size_t done = 0; done < size; done += gf_run_bytes(&run)) {
            gf_copy copy = gf_runs_staged(transfer, start + done,
                                          gf_runs_fit(transfer, start + done, size - done, 1), &run,
                                          handshake->memory, slot_at + done);
            GF_TRY(work->streams->copy(work->device, work->stream, &copy));
            work->begun = true;
        }
    }
    uint32_t last = handshake->base + 1 + chunk;
    if (is_short && finishes_soon(work) && gf_feeder_finish(work->op, handshake, last))
        return FERRY_OK;
    return work->streams->signal(work->device, work->stream, handshake, last, lead ? &last : NULL);
}

static ferry_status enqueue_fed(gf_enqueuing *work)
{
    const gf_transfer *transfer = &work->op->transfer;
    gf_handshake handshake = {0};
    size_t size = 0;
    for (size_t start = 0; start < transfer->host.size; start += size) {
        bool pumped = !gf_spans_flat(&transfer->device);
        size = gf_runs_fit(transfer, start, SIZE_MAX, GF_MAX_PUMP_RUNS);
        GF_TRY(gf_feeder_expect(work->op, start, &size, &pumped, &handshake));
        gf_device_run runs[GF_MAX_PUMP_RUNS];
        gf_copy copy =
            gf_runs_staged(transfer, start, size, runs, handshake.memory, handshake.slots_at);
        GF_TRY(pumped ? work->streams->pump(work->device, work->stream, &handshake, &copy)
                      : enqueue_chunks(work, &handshake, start, start + size));
        work->begun = true;
    }
    work->last = handshake;
    work->last_size = size;
    return FERRY_OK;
}

/* Gives `status` once the stream has finished with the transfer's memory, or is lost. */
static ferry_status drain(const gf_enqueuing *work, ferry_status status)
{
    char cause[GF_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", ferry_last_error());
    for (int tries = 0; tries < 2 && status != FERRY_ERROR_DEVICE_LOST; tries++) {
        if (work->streams->synchronize(work->device, work->stream) == FERRY_OK)
            return gf_fail(status, "%s", cause);
    }
    gf_context_lose(work->op->context);
    return FERRY_ERROR_DEVICE_LOST;
}

/* What is on the stream cannot be taken back, and the application's next command is about to rely
 * on the bytes. So after a failure the driver is given the whole transfer. */
static ferry_status enqueue_fed_or_by_driver(gf_enqueuing *work)
{
    ferry_status status = work->has_own_set || work->device->has_kernels
                              ? enqueue_fed(work)
                              : gf_fail(FERRY_ERROR_BUSY, "the pump is not loaded yet");
    if (status == FERRY_OK)
        return FERRY_OK;
    status = drain(work, status);
    gf_feeder_abandon(work->op);
    if (status == FERRY_ERROR_DEVICE_LOST)
        return status;
    gf_log(GF_LOG_INFO, "an inline transfer goes to the driver: %s", ferry_last_error());
    gf_ticket_table_reroute(work->op, FERRY_ROUTE_DRIVER,
                            "staged copies could not be enqueued for it");
    return enqueue_in_place(work);
}

ferry_status gf_inline_enqueue(gf_enqueuing *work, gf_fence **end)
{
    ferry_status status = work->fed        ? enqueue_fed_or_by_driver(work)
                          : work->forwards ? enqueue_forwarded(work)
                                           : enqueue_in_place(work);
    bool whole = status == FERRY_OK;
    if (status == FERRY_OK)
        status = work->last_size > 0
                     ? work->streams->record_after(work->device, work->stream, &work->last,
                                                   work->last_size, end)
                     : work->streams->record(work->device, work->stream, end);
    if (status == FERRY_OK && work->event_request)
        status = work->streams->give_event(work->device, work->stream, *end, work->event_request);
    if (status == FERRY_OK || !work->begun)
        return status;
    status = drain(work, status);
    /* It has only lost its fence, and needs none now. */
    return whole && !work->event_request && status != FERRY_ERROR_DEVICE_LOST ? FERRY_OK : status;
}
