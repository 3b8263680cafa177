#include "base/error.h"
#include "base/process.h"
#include "copy/kernels.h"
#include "ring/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SPIN (100 * GF_US)

struct ferry_producer {
    gf_shared_memory memory; /* none in the ring's own process */
    gf_ring_header *header;
    gf_ring_layout layout;
    uint64_t sequence;
    uint64_t consumer_seen_at;
    unsigned process; /* that used it last; a fork leaves a copy in the child */
    bool acquired;
    bool finished;
    unsigned char *slots[FERRY_MAX_RING_SLOTS];
};

static ferry_status claim(gf_ring_header *header, const gf_ring_layout *layout,
                          gf_producer_state state, ferry_producer **producer)
{
    ferry_producer *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a producer");
    uint32_t none = GF_PRODUCER_NONE;
    if (!atomic_compare_exchange_strong(&header->producer, &none, state)) {
        free(created);
        return gf_fail(FERRY_ERROR_BUSY, "the ring has had a producer already");
    }
    created->header = header;
    created->layout = *layout;
    created->process = gf_process_id();
    *producer = created;
    return FERRY_OK;
}

ferry_status gf_producer_attach(gf_ring_header *header, const gf_ring_layout *layout,
                                unsigned char *const *slots, ferry_producer **producer)
{
    GF_TRY(claim(header, layout, GF_PRODUCER_ATTACHED, producer));
    memcpy((*producer)->slots, slots, layout->slots * sizeof *slots);
    return FERRY_OK;
}

static ferry_status read_layout(const char *path, const gf_shared_memory *memory,
                                gf_ring_layout *layout)
{
    if (memory->size < sizeof(gf_ring_header) || memcmp(memory->pages, GF_RING_MAGIC, 8) != 0)
        return gf_fail(FERRY_ERROR_INVALID, "\"%s\" is not a ring", path);
    memcpy(layout, memory->pages, sizeof *layout);
    if (layout->version != GF_RING_VERSION)
        return gf_fail(FERRY_ERROR_UNSUPPORTED,
                       "the ring \"%s\" has version %u, and this library knows %d", path,
                       layout->version, GF_RING_VERSION);
    if (layout->data_offset == 0)
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "the slots of \"%s\" are not in shared memory",
                       path);
    if (layout->slots < 2 || layout->slots > FERRY_MAX_RING_SLOTS || layout->slot_bytes == 0 ||
        layout->slot_bytes > GF_LARGEST_SLOT ||
        layout->data_offset < gf_ring_control_bytes(layout->slots) ||
        layout->data_offset > memory->size ||
        layout->slots * layout->slot_bytes > memory->size - layout->data_offset)
        return gf_fail(FERRY_ERROR_INVALID,
                       "the header of \"%s\" is corrupt: its slots do not fit it", path);
    return FERRY_OK;
}

static bool is_abandoned(const gf_shared_memory *memory)
{
    return memory->size >= sizeof(gf_ring_header) && memcmp(memory->pages, GF_RING_MAGIC, 8) == 0 &&
           ((gf_ring_header *)memory->pages)->consumer_locks == 1 &&
           gf_shared_memory_is_abandoned(memory);
}

bool gf_ring_remove_abandoned(const char *path)
{
    gf_shared_memory memory;
    if (gf_shared_memory_open(path, false, &memory) != 0)
        return false;
    bool abandoned = is_abandoned(&memory);
    gf_shared_memory_close(&memory);
    return abandoned;
}

ferry_status ferry_producer_open(const char *path, ferry_producer **producer)
{
    GF_REQUIRE(producer);
    *producer = NULL;
    GF_REQUIRE(path);
    gf_shared_memory memory;
    int error = gf_shared_memory_open(path, true, &memory);
    if (error == EBUSY)
        return gf_fail(FERRY_ERROR_BUSY, "the ring has had a producer already");
    if (error)
        return gf_fail(FERRY_ERROR_INVALID, "cannot open the ring \"%s\": %s", path,
                       strerror(error));
    gf_ring_layout layout;
    ferry_status status = read_layout(path, &memory, &layout);
    if (status == FERRY_OK && is_abandoned(&memory))
        status = gf_fail(FERRY_ERROR_CLOSED, "the consumer of the ring \"%s\" has gone", path);
    if (status == FERRY_OK)
        status = claim((gf_ring_header *)memory.pages, &layout, GF_PRODUCER_LOCKED, producer);
    if (status != FERRY_OK) {
        gf_shared_memory_close(&memory);
        return status;
    }
    (*producer)->memory = memory;
    for (uint32_t i = 0; i < layout.slots; i++)
        (*producer)->slots[i] = memory.pages + layout.data_offset + i * layout.slot_bytes;
    return FERRY_OK;
}

static gf_ring_record *current_record(const ferry_producer *producer)
{
    return &producer->header->records[producer->sequence % producer->layout.slots];
}

/* The protocol carries no cause, so this gives how far the stream got and what may end it there. */
static ferry_status explain_closed(const ferry_producer *producer)
{
    if (producer->sequence == 0)
        return gf_fail(FERRY_ERROR_CLOSED,
                       "the ring has failed or been destroyed before its first slot, as when "
                       "first_timeout_ns runs out; the consumer's end ticket has the cause");
    return gf_fail(FERRY_ERROR_CLOSED,
                   "the ring has failed or been destroyed after slot %" PRIu64 ", as when "
                   "timeout_ns runs out; the consumer's end ticket has the cause",
                   producer->sequence - 1);
}

static ferry_status check_open(ferry_producer *producer)
{
    if (!producer->memory.pages && gf_process_forked())
        return gf_process_check();
    if (producer->finished)
        return gf_fail(FERRY_ERROR_INVALID, "the producer has finished its stream");
    if (producer->header->complete == 1)
        return gf_fail(FERRY_ERROR_CLOSED, "the consumer has ended the stream");
    if (producer->header->closed)
        return explain_closed(producer);
    if (memcmp(&producer->header->layout, &producer->layout, sizeof producer->layout) != 0)
        return gf_fail(FERRY_ERROR_CLOSED, "the ring's header has been overwritten or truncated");
    if (producer->memory.pages && gf_now() - producer->consumer_seen_at >= GF_RING_LOCK_CHECKS) {
        if (is_abandoned(&producer->memory))
            return gf_fail(FERRY_ERROR_CLOSED, "the ring's consumer has gone");
        producer->consumer_seen_at = gf_now();
    }
    return FERRY_OK;
}

static ferry_status await_credit(ferry_producer *producer, uint64_t timeout_ns)
{
    const gf_ring_layout *layout = &producer->layout;
    uint32_t marker = gf_ring_marker(layout, producer->sequence);
    for (uint64_t start = gf_now();;) {
        GF_TRY(check_open(producer));
        if ((layout->flags & GF_RING_LOSSY) || marker - producer->header->credit <= layout->slots)
            return FERRY_OK;
        uint64_t waited = gf_now() - start;
        if (waited >= timeout_ns)
            return FERRY_PENDING;
        gf_back_off(waited, SPIN, NULL, 0);
    }
}

ferry_status ferry_producer_acquire(ferry_producer *producer, uint64_t timeout_ns, void **slot,
                                    size_t *size)
{
    GF_REQUIRE(producer);
    GF_REQUIRE(slot);
    GF_REQUIRE(size);
    GF_TRY(await_credit(producer, timeout_ns));
    producer->process = gf_process_id();
    current_record(producer)->begun = gf_ring_marker(&producer->layout, producer->sequence);
    gf_copy_fence();
    producer->acquired = true;
    *slot = producer->slots[producer->sequence % producer->layout.slots];
    *size = producer->layout.slot_bytes;
    return FERRY_OK;
}

ferry_status ferry_producer_publish(ferry_producer *producer, size_t size)
{
    GF_REQUIRE(producer);
    GF_TRY(check_open(producer));
    if (!producer->acquired)
        return gf_fail(FERRY_ERROR_INVALID, "no slot has been acquired");
    if (size > producer->layout.slot_bytes)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "%zu bytes do not fit a slot of %zu", size,
                       (size_t)producer->layout.slot_bytes);
    gf_ring_record *record = current_record(producer);
    record->size = (uint32_t)size;
    gf_copy_fence();
    record->marker = gf_ring_marker(&producer->layout, producer->sequence++);
    producer->acquired = false;
    return FERRY_OK;
}

ferry_status ferry_producer_finish(ferry_producer *producer)
{
    GF_REQUIRE(producer);
    producer->consumer_seen_at = 0; /* nothing after this could tell that the stream was lost */
    ferry_status status = check_open(producer);
    if (status == FERRY_OK)
        current_record(producer)->ended = GF_RING_ENDED;
    else if (status != FERRY_ERROR_CLOSED || producer->header->complete != 1)
        return status;
    producer->finished = true;
    return FERRY_OK;
}

void ferry_producer_close(ferry_producer *producer)
{
    if (!producer)
        return;
    if (producer->process == gf_process_id())
        producer->header->producer = GF_PRODUCER_LEFT;
    gf_shared_memory_close(&producer->memory);
    free(producer);
}
