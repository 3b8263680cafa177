/* The pinned frames that images pass through, kept for reuse within a limit of their own. */
#ifndef GF_FRAMES_H
#define GF_FRAMES_H

#include "backend/image_table.h"
#include "object/resource.h"

typedef struct gf_pooled_frame {
    gf_resource resource;
    gf_frame frame;
    bool open; /* between begin_access() and end_access() */
    gf_link idle_link;
} gf_pooled_frame;

/* Under the context's lock. */
typedef struct gf_frames {
    gf_link idle; /* longest unused first; each holds its frame's one reference */
    size_t idle_count;
    size_t idle_bytes;
    size_t bytes; /* idle ones included */
    size_t snapshot_bytes;
} gf_frames;

/* A frame for the shape in `wanted`, whose `pinned` has only its use and size. Gives
 * FERRY_ERROR_BUSY if frames in use would then pass `limit`. May block to allocate. */
ferry_status gf_frames_take(gf_call *call, const gf_frame *wanted, size_t limit,
                            gf_pooled_frame **frame);

/* Under the lock, once the device has finished with it. */
void gf_frames_give_back(gf_pooled_frame *frame);

/* The same from outside, whatever state the context is in. */
void gf_frames_release(gf_pooled_frame *frame);

/* Empties the pool for good, for ferry_close(). */
void gf_frames_release_all(ferry_context *context);

#endif
