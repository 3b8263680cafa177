/* What feeder.c and channels.c share. */
#ifndef GF_FEEDER_STATE_H
#define GF_FEEDER_STATE_H

#include "inline/feeder.h"

/* One slot set is for an uploading stream, and one for a downloading one. The rest are shared, and
 * with two of those the link stays busy while one changes hands. */
#define OWN_SETS 2
#define SHARED_SETS 2
/* The shared ones need the pump. Until it has loaded, further streams take one of these for small
 * transfers, some of which even the driver makes without blocking. */
#define SMALL_SETS 14
#define FIRST_SMALL_SET (OWN_SETS + SHARED_SETS)
#define SETS (FIRST_SMALL_SET + SMALL_SETS)
#define MOST_SLOTS 16
#define COUNTER_SPACING ((size_t)64)

typedef struct slot_job {
    gf_span_job work;
    struct gf_feeder *feeder;
} slot_job;

typedef struct slot_set {
    size_t at;
    size_t size;
    size_t largest_slot;
    const void *owner; /* a channel, or for a shared slot set a segment */
    slot_job jobs[MOST_SLOTS];
    gf_track track;
} slot_set;

/* A packed range on its way through a slot set. */
typedef struct segment {
    gf_link link;
    gf_op *op;
    size_t start;
    size_t size;
    slot_set *through;
    gf_handshake handshake;
    uint32_t chunks;
    bool pumped;
    bool abandoned; /* the stream will never finish its side */
    bool begun;
    uint32_t seen; /* chunks that the stream has copied */
    uint32_t posted;
    uint32_t copied;   /* by the workers */
    uint64_t ready_at; /* for the trace */
} segment;

struct gf_channel {
    gf_link link;
    uint32_t index;
    uint64_t stream_id;
    size_t users; /* operations */
    gf_mutex enqueuing;
    slot_set *own_set;
    slot_set *small_set;
    uint32_t next_base;
    size_t queued_chunks;
    gf_link segments;
};

typedef struct gf_feeder {
    gf_part part;
    gf_pinned memory;
    size_t counters_at;
    gf_thread thread;
    gf_signal signal;
    atomic_bool stopping; /* set before a wake of `signal` */
    /* The thread sets this and then looks for segments; a submitter adds one and then reads this.
     */
    atomic_bool parked;
    atomic_uint helpers; /* submitters that are stepping in its place */

    /* Under the part's lock. */
    slot_set sets[SETS];
    size_t shared_turn;
    gf_link busy; /* channels */
    gf_link idle;
    size_t channel_count;
    gf_channel channels[GF_MAX_CHANNELS];
} gf_feeder;

extern const gf_part_type gf_feeder_type;

static inline gf_feeder *feeder_of(const gf_op *op)
{
    return gf_part_find(op->context, &gf_feeder_type);
}

#endif
