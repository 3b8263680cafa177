/* Hardware queues. Each is a thread that takes packets strictly in order, so a stream that waits
 * holds up every other stream that the runtime has put on the same queue. */
#include "state.h"

#include <hsa/amd_hsa_queue.h>
#include <stdlib.h>

#define POLL_NS 100000 /* memory that a kernel waits on rings no bell */

typedef struct queue_state {
    amd_queue_t visible;
    pthread_t thread;
    atomic_bool stopping;
} queue_state;

typedef union packet {
    _Atomic uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
    hsa_amd_barrier_value_packet_t value;
} packet;

static _Atomic uint64_t *read_index(const hsa_queue_t *queue)
{
    return (_Atomic uint64_t *)&((amd_queue_t *)queue)->read_dispatch_id;
}

static _Atomic uint64_t *write_index(const hsa_queue_t *queue)
{
    return (_Atomic uint64_t *)&((amd_queue_t *)queue)->write_dispatch_id;
}

static void await_signal(const queue_state *queue, hsa_signal_t signal, unsigned condition,
                         int64_t mask, int64_t wanted)
{
    while (signal.handle && !queue->stopping) {
        unsigned rings = signal_bell(signal)->rings;
        if (condition_holds(condition, signal_value(signal) & mask, wanted))
            return;
        bell_sleep(signal_bell(signal), rings, 100 * POLL_NS);
    }
}

static void run_packet(const queue_state *queue, const packet *work, unsigned type)
{
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
        while (!kernel_run(&work->dispatch) && !queue->stopping)
            bell_sleep(&(bell){0}, 0, POLL_NS);
    } else if (type == HSA_PACKET_TYPE_BARRIER_AND) {
        for (size_t i = 0; i < 5; i++)
            await_signal(queue, work->barrier.dep_signal[i], HSA_SIGNAL_CONDITION_EQ, -1, 0);
    } else if (type == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
               work->value.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE) {
        await_signal(queue, work->value.signal, work->value.cond, work->value.mask,
                     work->value.value);
    } else {
        unsupported("packet of this type");
    }
}

static void *run_queue(void *argument)
{
    queue_state *state = argument;
    const hsa_queue_t *queue = &state->visible.hsa_queue;
    bell *doorbell = signal_bell(queue->doorbell_signal);
    for (unsigned rings = doorbell->rings; !state->stopping; rings = doorbell->rings) {
        packet *work = (packet *)queue->base_address + *read_index(queue) % queue->size;
        unsigned type = work->header & 0xFFU;
        if (type == HSA_PACKET_TYPE_INVALID) {
            bell_sleep(doorbell, rings, UINT64_MAX);
            continue;
        }
        run_packet(state, work, type);
        hsa_signal_t completion = work->dispatch.completion_signal;
        work->header = HSA_PACKET_TYPE_INVALID;
        ++*read_index(queue);
        signal_complete(completion);
    }
    return NULL;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*callback)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              uint32_t private_segment_size, uint32_t group_segment_size,
                              hsa_queue_t **queue)
{
    queue_state *state = aligned_alloc(_Alignof(queue_state), sizeof *state);
    packet *packets = calloc(size, sizeof *packets);
    for (uint32_t i = 0; i < size; i++)
        atomic_init(&packets[i].header, HSA_PACKET_TYPE_INVALID);
    *state =
        (queue_state){.visible.hsa_queue = {.type = type, .base_address = packets, .size = size}};
    *queue = &state->visible.hsa_queue;
    hsa_signal_create(0, 0, NULL, &(*queue)->doorbell_signal);
    state->thread = start_thread(run_queue, state);
    return OK;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue)
{
    queue_state *state = (queue_state *)queue;
    state->stopping = true;
    bell_ring(signal_bell(queue->doorbell_signal));
    pthread_join(state->thread, NULL);
    hsa_signal_destroy(queue->doorbell_signal);
    free(queue->base_address);
    free(state);
    return OK;
}

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t value)
{
    return atomic_fetch_add(write_index(queue), value);
}

uint64_t hsa_queue_load_write_index_relaxed(const hsa_queue_t *queue)
{
    return *write_index(queue);
}

uint64_t hsa_queue_load_read_index_relaxed(const hsa_queue_t *queue)
{
    return *read_index(queue);
}

uint64_t hsa_queue_load_read_index_scacquire(const hsa_queue_t *queue)
{
    return *read_index(queue);
}
