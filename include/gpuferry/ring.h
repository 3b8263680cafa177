/* A stream of any length through a small window of slots. A producer fills each slot and raises its
 * marker; gpuferry drains it into device buffers, or lends it to kernels, and returns a credit. For
 * CUDA, HIP, OpenCL, Vulkan and Direct3D 12. The producer's side is in producer.h. Errors and
 * threading are as in gpuferry.h.
 *
 * Slots are named by their sequence: 0 for the first that is filled, and on without wrapping. */
#ifndef GPUFERRY_RING_H
#define GPUFERRY_RING_H

#include <gpuferry/producer.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FERRY_MAX_RING_SLOTS 1024
#define FERRY_RING_HISTORY 65536 /* slots that can still be asked about */

typedef struct ferry_ring ferry_ring;

typedef enum ferry_window_kind {
    /* Host memory, which any thread or process can write. */
    FERRY_WINDOW_SHARED_MEMORY = 0,
    /* Device memory mapped through the PCIe aperture, which this process can write. For Vulkan. */
    FERRY_WINDOW_APERTURE = 1,
    /* Device memory that another card writes by bus address. For OpenCL with AMD's DirectGMA. */
    FERRY_WINDOW_DIRECTGMA = 2
} ferry_window_kind;

enum {
    /* The producer cannot wait for credits. What it overwrites is counted as lost. */
    FERRY_RING_LOSSY = 1 << 0,
    /* Slots are lent to kernels where they are, and nothing is copied. Shared memory must be
     * coherent on this device: see share.h. */
    FERRY_RING_LEND = 1 << 1,
    /* For DirectGMA: the card writes `slot_bytes` of data and AMD's marker, and no record. It must
     * wait for credits, since nothing would show an overwrite. See ferry_ring_end_after(). */
    FERRY_RING_MARKER_ONLY = 1 << 2
};

typedef struct ferry_ring_options {
    size_t struct_size;
    const ferry_extension *next;
    ferry_window_kind window;
    uint32_t flags; /* FERRY_RING_ bits */
    /* For all slots together. Each holds at least its share, unless an aperture has no room to
     * round that up. With `slot_bytes` it is a limit. Default: 128 MiB, or what the slots take. */
    size_t window_bytes;
    /* From 2 to FERRY_MAX_RING_SLOTS. Default: 4, or as many as fit if both sizes are given. */
    uint32_t slots;
    /* Markers count on from this, in 32 bits, for a card whose counter does not start at 0. */
    uint32_t first_marker;
    /* The ring fails when it has waited this long for a slot, or for room in the
     * destination. Default: 10 s. May be FERRY_FOREVER. */
    uint64_t timeout_ns;
    /* A new file for the shared memory, best in /dev/shm, which is removed with the ring, and
     * replaces that of a consumer which has died. It brings a handler for SIGBUS, in case the file
     * is truncated, which passes other faults on. Default: one without a name, which the same user
     * can open by ferry_ring_info.path. On Windows a path is the name of a file mapping, such as
     * "Local\\camera". */
    const char *path;
    /* Optional. Tells a card of each credit: `marker` is that of the last slot that is free again.
     * It runs on the ring's thread, and must be quick. */
    void (*on_credit)(uint32_t marker, void *user_data);
    void *user_data;
    /* What each slot must hold, such as one frame. The ring is refused if that cannot be had. */
    size_t slot_bytes;
    /* The same as `timeout_ns`, for the first slot. Default: `timeout_ns`. May be FERRY_FOREVER. */
    uint64_t first_timeout_ns;
} ferry_ring_options;

/* Makes the window and starts a thread that watches it. May block in the driver. */
ferry_status ferry_ring_create(ferry_context *context, const ferry_ring_options *options,
                               ferry_ring **ring);

/* Stops the ring, waits for the copies in flight and frees the window. Slot tickets that are still
 * pending end with FERRY_ERROR_CANCELLED. Before this, and before ferry_close(), wait for kernels
 * that use lent slots, close a producer from ferry_ring_producer(), and stop a card. Allowed after
 * ferry_close(), but not while another call is using the ring. In `on_credit` it returns at once,
 * and the rest follows. NULL does nothing. */
void ferry_ring_destroy(ferry_ring *ring);

typedef struct ferry_ring_info {
    size_t struct_size;
    size_t slot_bytes; /* that a producer may write to each */
    uint32_t slots;
    ferry_window_kind window;
    /* Succeeds when the stream has ended and every slot has been drained or given back, or fails
     * with the ring. The message then says how many bytes are good; those stay as they are. */
    ferry_ticket end;
    char path[256]; /* of the header, and for ferry_producer_open() if the slots are there too */
} ferry_ring_info;

ferry_status ferry_ring_describe(ferry_ring *ring, ferry_ring_info *info);

/* Gives a producer for a thread of this process, whatever its window but DirectGMA. The caller
 * closes it. FERRY_ERROR_BUSY if the ring has had a producer. */
ferry_status ferry_ring_producer(ferry_ring *ring, ferry_producer **producer);

/* Where a card writes the slots whose sequence leaves `index` when divided by their number. */
typedef struct ferry_bus_addresses {
    size_t struct_size;
    uint64_t data;
    uint64_t record; /* 0 with FERRY_RING_MARKER_ONLY */
    uint64_t marker;
} ferry_bus_addresses;

ferry_status ferry_ring_bus_addresses(ferry_ring *ring, uint32_t index,
                                      ferry_bus_addresses *addresses);

/* Adds a buffer to the end of the destination, at any time. Slots land end to end, across buffers.
 * Nothing else may be writing to it. The ring keeps it alive until it is full. */
ferry_status ferry_ring_extend(ferry_ring *ring, ferry_buffer *buffer);

/* Ends the stream after its first `slots` slots, for a producer that cannot say so itself. If the
 * ring has taken that many already, it takes no more. With FERRY_RING_MARKER_ONLY, call it before
 * the last slot arrives: nothing can cancel AMD's wait for a marker, so a slot that is being waited
 * for stays in the aperture until the card raises its marker, even after ferry_ring_destroy(). */
ferry_status ferry_ring_end_after(ferry_ring *ring, uint64_t slots);

/* Makes a ticket for a slot, past or future, which succeeds when the slot has landed or is lent.
 * It fails with FERRY_ERROR_OVERRUN if the slot was lost, with FERRY_ERROR_END_OF_STREAM if the
 * stream ended before it, and with the ring. It cannot be cancelled. */
ferry_status ferry_ring_slot_ticket(ferry_ring *ring, uint64_t sequence, ferry_ticket *ticket);

typedef struct ferry_slot_info {
    size_t struct_size;
    size_t size;
    /* Drained: its place in the destination's bytes. One that is overwritten while it is copied
     * leaves a gap there. Lent: 0. */
    uint64_t position;
    /* Lent: where it is until it is given back. The buffer is the ring's own. Drained: NULL. */
    ferry_buffer *buffer;
    size_t offset;
    /* When the ring first saw its marker, on the system's monotonic clock. It looks at least every
     * 0.5 ms while its thread has a CPU. */
    uint64_t time_ns;
} ferry_slot_info;

/* Gives what the slot's ticket would read, and on FERRY_OK describes the slot. FERRY_ERROR_EXPIRED
 * for one that is FERRY_RING_HISTORY slots old. */
ferry_status ferry_ring_slot_describe(ferry_ring *ring, uint64_t sequence, ferry_slot_info *info);

/* Gives a lent slot back, once your kernels have finished with it, in any order. On a lossy ring,
 * FERRY_ERROR_OVERRUN says that it was overwritten meanwhile: discard what they computed. */
ferry_status ferry_ring_give_back(ferry_ring *ring, uint64_t sequence);

typedef struct ferry_ring_stats {
    size_t struct_size;
    uint64_t good_slots;
    uint64_t good_bytes;
    uint64_t lost_slots;
    uint64_t producer_stalls; /* times that every slot was taken, which stops one that can wait */
    uint64_t destination_stalls; /* times that a slot had to wait for ferry_ring_extend() */
    uint32_t occupancy;          /* slots that are filled, and not yet credited */
    uint32_t peak_occupancy;
    double bytes_per_second; /* from the first marker to the latest good slot */
} ferry_ring_stats;

ferry_status ferry_ring_read_stats(ferry_ring *ring, ferry_ring_stats *stats);

#ifdef __cplusplus
}
#endif
#endif
