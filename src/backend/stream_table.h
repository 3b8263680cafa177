/* The table of a back end that can put work on streams. The rules of backend.h hold, but any slot
 * may block while the stream's own queue is full. */
#ifndef GF_BACKEND_STREAMS_H
#define GF_BACKEND_STREAMS_H

#include "backend/backend.h"

#define GF_MAX_CHANNELS 1024
#define GF_MAX_PUMP_RUNS 120

/* How a stream and the copy workers pass a packed range through a set of slots, with no driver
 * call. Each side has a 32-bit counter in pinned memory, compared as a wrapping difference:
 *
 *   progress, the stream's: base + 1 once it has arrived, and k more once it has copied k chunks
 *   credit, the workers':   base + 1 once the slots are free, and k more once they have copied k
 *
 * Chunk k lies in slot k % slots. The stream uploads it once the workers have copied k + 1,
 * downloads it once they have copied k + 1 - slots, and leaves a download once they have copied
 * all. */
typedef struct gf_handshake {
    const gf_pinned *memory; /* holds the three places below */
    size_t progress_at;
    size_t credit_at;
    size_t slots_at;
    size_t slot_size; /* a power of two */
    uint32_t slots;
    uint32_t base;
    uint32_t channel; /* below GF_MAX_CHANNELS; no two streams use one at the same time */
    bool shared;      /* the stream may have to wait for others to finish with the slots */
} gf_handshake;

typedef struct gf_stream_table {
    /* Streams of our own. These two may block. */
    ferry_status (*create)(gf_device *device, gf_stream **stream);
    void (*destroy)(gf_device *device, gf_stream *stream);

    /* Refuses a stream that cannot take a transfer now, and names the one that the handle means. */
    ferry_status (*identify)(gf_device *device, gf_stream *stream, uint64_t *id);
    /* Holds later work on the stream until a fence from record() or follow(), or an adopted one. */
    ferry_status (*wait)(gf_device *device, gf_stream *stream, gf_fence *fence);
    /* One run, with any host memory that the API takes. */
    ferry_status (*copy)(gf_device *device, gf_stream *stream, const gf_copy *copy);
    ferry_status (*record)(gf_device *device, gf_stream *stream, gf_fence **fence);
    /* FERRY_OK if the stream has finished its work, or does within microseconds. FERRY_PENDING also
     * where the driver cannot safely be asked. */
    ferry_status (*query)(gf_device *device, gf_stream *stream);
    /* Blocks until it has. */
    ferry_status (*synchronize)(gf_device *device, gf_stream *stream);

    /* For an API that cannot wait on memory. */
    ferry_status (*copy_on_device)(gf_device *device, gf_stream *stream, gf_memory *dst,
                                   size_t dst_offset, gf_memory *src, size_t src_offset,
                                   size_t size);

    /* The extension that asks for a native event, and its answer, just after record(). With no
     * fence it only checks the request. */
    uint32_t event_request;
    ferry_status (*give_event)(gf_device *device, gf_stream *stream, gf_fence *fence,
                               const ferry_extension *request);

    /* Optional together: an API that can wait on memory. signal() sets the progress and then waits
     * for the credit, if there is one. pump() does the stream's whole side for up to
     * GF_MAX_PUMP_RUNS runs in one command, with a kernel. It waits for the slots to be free even
     * on a download. */
    ferry_status (*signal)(gf_device *device, gf_stream *stream, const gf_handshake *handshake,
                           uint32_t progress, const uint32_t *credit);
    ferry_status (*pump)(gf_device *device, gf_stream *stream, const gf_handshake *handshake,
                         const gf_copy *copy);
    /* As record(), for a stream that has just been given a range of `size` bytes. */
    ferry_status (*record_after)(gf_device *device, gf_stream *stream,
                                 const gf_handshake *handshake, size_t size, gf_fence **fence);
} gf_stream_table;

#endif
