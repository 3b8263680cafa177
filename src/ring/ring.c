/* A ring's life, and what it tells of itself. */
#include "ring/consumer.h"

#include <stdlib.h>

static ferry_status check_marker_only(const ferry_ring_options *options)
{
    if (options->window != FERRY_WINDOW_DIRECTGMA)
        return gf_fail(FERRY_ERROR_INVALID, "only a DirectGMA window can go by the marker alone");
    if (options->slot_bytes == 0)
        return gf_fail(FERRY_ERROR_INVALID, "a marker alone gives no size, so set slot_bytes");
    if (options->flags & FERRY_RING_LOSSY)
        return gf_fail(FERRY_ERROR_INVALID,
                       "a marker alone cannot show an overwrite, so the ring cannot be lossy");
    return FERRY_OK;
}

static ferry_status read_options(const gf_call *call, const ferry_ring_options *given,
                                 ferry_ring_options *options)
{
    GF_TRY(gf_read_struct(options, sizeof *options, given, offsetof(ferry_ring_options, slot_bytes),
                          "ferry_ring_options"));
    GF_TRY(gf_check_no_extension(options->next, "ferry_ring_options"));
    GF_TRY(gf_check_flags(options->flags,
                          FERRY_RING_LOSSY | FERRY_RING_LEND | FERRY_RING_MARKER_ONLY,
                          "ferry_ring_options.flags"));
    if ((unsigned)options->window > FERRY_WINDOW_DIRECTGMA)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_ring_options.window is %d, which is no kind of window",
                       (int)options->window);
    if (options->slots == 1 || options->slots > FERRY_MAX_RING_SLOTS)
        return gf_fail(FERRY_ERROR_INVALID, "a ring has from 2 to %d slots, not %u",
                       FERRY_MAX_RING_SLOTS, options->slots);
    if (call->context->owns_thread)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "%s has no rings, since only its own thread may call it",
                       call->device->info.api);
    if (!gf_ring_has_records(options))
        GF_TRY(check_marker_only(options));
    options->timeout_ns = options->timeout_ns ? options->timeout_ns : 10000 * GF_MS;
    if (!options->first_timeout_ns)
        options->first_timeout_ns = options->timeout_ns;
    return gf_ring_fit_slots(options);
}

static ferry_status start(gf_call *call, ferry_ring *ring)
{
    ring->results = calloc(FERRY_RING_HISTORY, sizeof *ring->results);
    if (!ring->results)
        return gf_out_of_memory("a ring");
    GF_TRY(gf_own_queue_adopt(call, NULL, &ring->queue));
    GF_TRY(gf_ring_window_create(call, ring));
    GF_TRY(gf_op_create(call, NULL, NULL, 0, &ring->end));
    ring->end->traits.watched = true;
    GF_TRY(gf_submit_held(ring->end));
    ring->end_ticket = ring->end->ticket;
    ferry_status status = gf_start_thread(&ring->thread, "ferry-ring", gf_ring_watch, ring);
    return status == FERRY_OK ? FERRY_OK : gf_finish_held(ring->end, status, NULL, NULL);
}

static void dismantle(ferry_ring *ring)
{
    gf_ring_drop_destination(ring);
    gf_ring_window_destroy(ring);
    gf_queue_release(ring->queue);
    gf_mutex_destroy(&ring->lock);
    free(ring->results);
    free(ring);
}

static ferry_status create(gf_call *call, const ferry_ring_options *given, ferry_ring **ring)
{
    ferry_ring_options options;
    GF_TRY(read_options(call, given, &options));
    ferry_ring *created = calloc(1, sizeof *created + options.slots * sizeof(gf_slot));
    if (!created)
        return gf_out_of_memory("a ring");
    created->context = call->context;
    created->options = options;
    created->length = UINT64_MAX;
    gf_mutex_init(&created->lock, GF_LOCK_FEATURE);
    gf_list_init(&created->taken);
    gf_list_init(&created->awaited);
    gf_list_init(&created->destination);
    gf_list_init(&created->copies);
    for (uint32_t i = 0; i < options.slots; i++)
        gf_list_init(&created->slots[i].link);
    ferry_status status = start(call, created);
    if (status == FERRY_OK)
        *ring = created;
    else
        dismantle(created);
    return status;
}

ferry_status ferry_ring_create(ferry_context *context, const ferry_ring_options *options,
                               ferry_ring **ring)
{
    GF_REQUIRE(ring);
    *ring = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, options, ring));
}

static void destroy_later(gf_task *task)
{
    ferry_ring_destroy(GF_OWNER(task, ferry_ring, destruction));
}

void ferry_ring_destroy(ferry_ring *ring)
{
    if (!ring || gf_process_forked())
        return;
    ring->stopping = true;
    if (gf_running_user_code_of == ring->context && gf_thread_is_current(ring->thread)) {
        gf_executor_post(&ring->context->executors.callbacks, &ring->destruction, destroy_later);
        return;
    }
    gf_signal_wake(&ring->signal, 1);
    gf_thread_join(ring->thread);
    ring->header->closed = 1;
    dismantle(ring);
}

ferry_status ferry_ring_describe(ferry_ring *ring, ferry_ring_info *info)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(info);
    ferry_ring_info ours = {.slot_bytes = ring->layout.slot_bytes,
                            .slots = ring->layout.slots,
                            .window = ring->options.window,
                            .end = ring->end_ticket};
    if (!gf_ring_has_records(&ring->options))
        ours.slot_bytes = ring->options.slot_bytes;
    snprintf(ours.path, sizeof ours.path, "%s", ring->memory.path);
    return GF_WRITE_STRUCT(ferry_ring_info, info, &ours);
}

ferry_status ferry_ring_producer(ferry_ring *ring, ferry_producer **producer)
{
    GF_REQUIRE(producer);
    *producer = NULL;
    GF_REQUIRE(ring);
    GF_TRY(gf_context_check(ring->context));
    if (ring->options.window == FERRY_WINDOW_DIRECTGMA)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "only a card can write a DirectGMA window");
    unsigned char *slots[FERRY_MAX_RING_SLOTS];
    for (uint32_t i = 0; i < ring->layout.slots; i++)
        slots[i] = ring->slots[i].host;
    return gf_producer_attach(ring->header, &ring->layout, slots, producer);
}

ferry_status ferry_ring_bus_addresses(ferry_ring *ring, uint32_t index,
                                      ferry_bus_addresses *addresses)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(addresses);
    if (ring->options.window != FERRY_WINDOW_DIRECTGMA)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "only a DirectGMA window has bus addresses");
    if (index >= ring->layout.slots)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "the index is %u, and the ring has %u slots",
                       index, ring->layout.slots);
    const gf_aperture *slot = &ring->slots[index].aperture->memory;
    ferry_bus_addresses ours = {.data = slot->bus_address, .marker = slot->marker_bus_address};
    if (gf_ring_has_records(&ring->options))
        ours.record = slot->bus_address + ring->layout.slot_bytes;
    return GF_WRITE_STRUCT(ferry_bus_addresses, addresses, &ours);
}

ferry_status ferry_ring_end_after(ferry_ring *ring, uint64_t slots)
{
    GF_REQUIRE(ring);
    GF_TRY(gf_process_check());
    gf_lock(&ring->lock);
    ring->length = GF_MIN(ring->length, slots);
    gf_unlock(&ring->lock);
    gf_signal_wake(&ring->signal, 1);
    return FERRY_OK;
}

ferry_status ferry_ring_read_stats(ferry_ring *ring, ferry_ring_stats *stats)
{
    GF_REQUIRE(ring);
    GF_REQUIRE(stats);
    GF_TRY(gf_process_check());
    gf_lock(&ring->lock);
    ferry_ring_stats ours = ring->stats;
    gf_unlock(&ring->lock);
    return GF_WRITE_STRUCT(ferry_ring_stats, stats, &ours);
}
