/* A ring's consumer.
 *
 * The `end` operation stays in flight for as long as the ring's thread works, so ferry_close()
 * cannot take the device from under that thread. */
#ifndef GF_CONSUMER_H
#define GF_CONSUMER_H

#include "engine/engine.h"
#include "ring/protocol.h"

#include <gpuferry/share.h>

typedef struct gf_slot {
    /* Constant. */
    unsigned char *host; /* NULL where only a card can write it */
    struct gf_slot_aperture *aperture;
    ferry_buffer *buffer; /* where kernels find it, if they can */
    size_t offset;

    /* The latest marker that was seen, and when. */
    uint64_t seen_until; /* its sequence and one */
    uint64_t seen_at;

    /* DirectGMA: the latest wait for a marker. */
    uint64_t awaited_until;
    gf_fence *marker_fence; /* until it has passed */

    gf_link link; /* on `taken`, from its marker until its credit */
    uint64_t sequence;
    size_t size;
    size_t copies;       /* in flight */
    ferry_status status; /* of its copies */
} gf_slot;

typedef struct gf_slot_aperture {
    gf_resource resource;
    gf_aperture memory;
} gf_slot_aperture;

/* What became of one sequence. */
typedef struct gf_slot_result {
    uint64_t sequence;
    uint64_t position;
    uint64_t seen_at;
    uint32_t size;
    ferry_status status;
} gf_slot_result;

struct ferry_ring {
    /* Constant. */
    ferry_context *context;
    ferry_ring_options options; /* with no default left, but for the two sizes */
    gf_ring_layout layout;
    gf_shared_memory memory;
    gf_ring_header *header;
    ferry_queue *queue;
    ferry_share *share; /* of shared memory that is lent */
    bool pinned;
    ferry_ticket end_ticket;
    gf_thread thread;
    gf_signal signal;
    atomic_bool stopping;
    gf_task destruction; /* when `on_credit` asks for it */

    gf_mutex lock;
    gf_op *end;      /* NULL once the ring is over */
    uint64_t next;   /* the first sequence that has been neither taken nor lost */
    uint64_t length; /* from ferry_ring_end_after(), or UINT64_MAX */
    bool stream_ended;
    ferry_status failure;
    char cause[GF_MESSAGE_MAX];
    gf_link taken; /* slots, oldest first */
    uint32_t taken_count;
    gf_link awaited;         /* slot tickets, by sequence */
    gf_slot_result *results; /* FERRY_RING_HISTORY of them */
    ferry_ring_stats stats;
    uint64_t first_marker_at;

    gf_link destination; /* buffers with room left */
    uint64_t position;   /* bytes of it that are spoken for */
    uint64_t room;
    gf_link copies; /* copies in flight, oldest first */
    bool broken;    /* a slot has failed to land */

    gf_slot slots[];
};

static inline gf_slot *gf_ring_slot(ferry_ring *ring, uint64_t sequence)
{
    return &ring->slots[sequence % ring->layout.slots];
}

static inline bool gf_ring_has_records(const ferry_ring_options *options)
{
    return !(options->flags & FERRY_RING_MARKER_ONLY);
}

/* ---- window.c ---- */

/* Checks the options' sizes, and fills in the number of slots. */
ferry_status gf_ring_fit_slots(ferry_ring_options *options);

/* Fills in the layout, the header and the slots. Destroy it even if it fails. */
ferry_status gf_ring_window_create(gf_call *call, ferry_ring *ring);
void gf_ring_window_destroy(ferry_ring *ring);

/* ---- records.c, inside gf_enter() ---- */

/* A copy of a slot's record. Nothing in it can be trusted. */
typedef struct gf_record {
    uint32_t begun, size, marker, ended;
} gf_record;

/* Sets them as if a lap had been written before the first. */
ferry_status gf_ring_write_records(ferry_ring *ring);

/* Each field is at least as new as the one after it. Notes when a marker was first seen. */
ferry_status gf_ring_read_record(ferry_ring *ring, uint64_t sequence, gf_record *record);

/* FERRY_OK once the device can read a slot whose record is complete, and until then FERRY_PENDING.
 */
ferry_status gf_ring_poll_marker(ferry_ring *ring, uint64_t sequence);
void gf_ring_forget_markers(ferry_ring *ring);

/* ---- The rest run under the lock. results.c: ---- */

/* Keeps the first failure, with the cause in ferry_last_error(). */
void gf_ring_fail(ferry_ring *ring, ferry_status status);

/* Takes `ring->next`, which then waits to be settled. */
gf_slot *gf_ring_take(ferry_ring *ring, size_t size);
void gf_ring_lose_until(ferry_ring *ring, uint64_t sequence);
/* Lets tickets succeed before the slot is settled. */
void gf_ring_lend(ferry_ring *ring, const gf_slot *slot);
/* Inside gf_enter(), when nothing reads the slot any more. Gives its result, which is `status`
 * unless that is FERRY_OK and the slot was overwritten. */
ferry_status gf_ring_settle(ferry_ring *ring, gf_slot *slot, ferry_status status);

/* Ends the slot tickets whose outcome is known. */
void gf_ring_tell_awaited(ferry_ring *ring);

/* ---- drain.c, inside gf_enter() ---- */

/* The destination must have room for the slot. */
void gf_ring_drain(ferry_ring *ring, gf_slot *slot);
/* Settles the slots that have landed. True if anything did. */
bool gf_ring_collect(ferry_ring *ring);
void gf_ring_drop_destination(ferry_ring *ring);

/* ---- watch.c ---- */

void *gf_ring_watch(void *ring);

#endif
