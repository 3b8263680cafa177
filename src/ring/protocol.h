/* The memory that a ring's two sides share. docs/ring-protocol.md is its specification. */
#ifndef GF_PROTOCOL_H
#define GF_PROTOCOL_H

#include "os/shared_memory.h"

#include <gpuferry/ring.h>

#include <stdalign.h>

#define GF_RING_MAGIC "GPUFERRY"
#define GF_RING_VERSION 1
#define GF_RING_LOSSY 1U
#define GF_RING_ENDED 0x21444E45U /* "END!" */
#define GF_RING_PAGE (4 * GF_KIB)
#define GF_LARGEST_SLOT ((size_t)1 << 31)

/* Written once by the consumer. Each side works from a copy of its own. */
typedef struct gf_ring_layout {
    char magic[8];
    uint32_t version;
    uint32_t flags;
    uint32_t slots;
    uint32_t first_marker;
    uint64_t slot_bytes;
    uint64_t data_offset; /* 0 if the slots are not in this memory */
} gf_ring_layout;

typedef enum gf_producer_state {
    GF_PRODUCER_NONE,
    GF_PRODUCER_ATTACHED,
    GF_PRODUCER_LOCKED, /* and holds the file's lock for as long as it lives */
    GF_PRODUCER_LEFT
} gf_producer_state;

typedef struct gf_ring_record {
    alignas(64) _Atomic uint32_t begun;
    _Atomic uint32_t size;
    _Atomic uint32_t marker;
    _Atomic uint32_t ended;
} gf_ring_record;

typedef struct gf_ring_header {
    gf_ring_layout layout;
    alignas(64) _Atomic uint32_t credit;
    _Atomic uint32_t closed;
    _Atomic uint32_t consumer_locks; /* the file's first byte, for as long as it lives */
    _Atomic uint32_t complete;       /* the stream has ended, and all of it has been taken */
    alignas(64) _Atomic uint32_t producer;
    alignas(GF_RING_PAGE) gf_ring_record records[];
} gf_ring_header;

_Static_assert(offsetof(gf_ring_header, credit) == 64 &&
                   offsetof(gf_ring_header, producer) == 128 &&
                   offsetof(gf_ring_header, records) == 4096 && sizeof(gf_ring_record) == 64,
               "the layout is fixed");

static inline size_t gf_ring_control_bytes(uint32_t slots)
{
    return gf_round_up(sizeof(gf_ring_header) + slots * sizeof(gf_ring_record), GF_RING_PAGE);
}

static inline uint32_t gf_ring_marker(const gf_ring_layout *layout, uint64_t sequence)
{
    return layout->first_marker + (uint32_t)sequence + 1;
}

#define GF_RING_LOCK_CHECKS (20 * GF_MS) /* how often each side looks for the other's lock */

/* Removes the file of a ring whose consumer has died. False for any other file. */
bool gf_ring_remove_abandoned(const char *path);

/* A producer for the ring's own process. `slots` has each slot's address. */
ferry_status gf_producer_attach(gf_ring_header *header, const gf_ring_layout *layout,
                                unsigned char *const *slots, ferry_producer **producer);

#endif
