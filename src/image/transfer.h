/* One image transfer. It passes through one frame, or through two by turns in bands of rows. A
 * frame is pinned staging with a shape. */
#ifndef GF_IMAGE_TRANSFER_H
#define GF_IMAGE_TRANSFER_H

#include "image/handle.h"

typedef struct gf_pooled_frame {
    gf_resource resource;
    gf_frame frame;
    gf_link idle_link;
} gf_pooled_frame;

/* It follows its operation in memory. */
typedef struct gf_image_transfer {
    gf_op *op;
    ferry_image *image;
    gf_region region;
    gf_image_access access;
    unsigned char *host; /* NULL if the frame is borrowed */
    gf_texel_copy texels;

    gf_pooled_frame *frames[2];
    bool frame_is_taken[2]; /* by a band */
    size_t rows_per_band;   /* within one slice; 0 for the whole region at once */
    /* The operation and a borrower. The last to lower it gives the frame back. */
    atomic_uint owners;

    bool captured;         /* the submit call has started the copy to the frame or the snapshot */
    size_t snapshot_bytes; /* counted against the limit; 0 if it needs none */
    ferry_image *snapshot;
} gf_image_transfer;

static inline gf_image_transfer *gf_image_transfer_of(gf_op *op)
{
    return (gf_image_transfer *)(op + 1);
}

struct ferry_frame {
    gf_op *op;
    uint64_t time_ns;
    uint64_t sequence;
    uint64_t tag;
    /* Optional: tells a capture that its frame is back. */
    void (*on_release)(ferry_capture *capture);
    ferry_capture *capture;
    gf_link link; /* the capture's */
};

/* ---- frame_pool.c: frames are kept for reuse, within a limit of their own ---- */

/* A frame for the shape in `wanted`, whose `pinned` has only its use and size. Gives
 * FERRY_ERROR_BUSY if frames in use would then pass `limit`. May block to allocate. */
ferry_status gf_frames_take(gf_call *call, const gf_frame *wanted, size_t limit,
                            gf_pooled_frame **frame);

/* Once the device has finished with them, whatever state the context is in. */
void gf_frames_give_back(gf_image_transfer *transfer);

/* After a frame has been taken: counts a snapshot's bytes until that call, or refuses them. */
ferry_status gf_frames_reserve_snapshot(gf_image_transfer *transfer, size_t bytes);

/* ---- sides.c ---- */

/* Gives the operation its sides, once it has frames. */
void gf_image_set_sides(gf_image_transfer *transfer);

/* In the submit call: has the device read a download's pixels, or packs and sends an upload that
 * fits one frame. */
ferry_status gf_image_start_now(gf_image_transfer *transfer, gf_fence **fence);

/* ---- submit.c ---- */

/* Has either `host` or `borrowed`, which then holds a reference to the operation. */
typedef struct gf_image_request {
    gf_direction direction;
    ferry_image *image;
    const ferry_image_region *region;
    void *host;
    size_t size;
    ferry_frame *borrowed;
} gf_image_request;

ferry_status gf_image_submit(const gf_image_request *request, const ferry_copy_options *options,
                             ferry_ticket *ticket);

#endif
