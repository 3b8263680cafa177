/* One image transfer. It passes through one frame, or through two by turns in bands of rows. */
#ifndef GF_IMAGE_TRANSFER_H
#define GF_IMAGE_TRANSFER_H

#include "copy/pool.h"
#include "image/handle.h"

typedef enum gf_band_state {
    GF_BAND_FREE,
    GF_BAND_UNOPENED, /* the CPU is next */
    GF_BAND_WITH_CPU,
    GF_BAND_WITH_DEVICE
} gf_band_state;

typedef struct gf_band {
    gf_job job; /* over the band's bytes, without gaps */
    struct gf_image_transfer *image_transfer;
    gf_pooled_frame *frame;
    gf_band_state state;
    size_t index;
    size_t first_row; /* counting through all slices */
    size_t rows;
    gf_fence *fence;
} gf_band;

typedef struct gf_image_transfer {
    gf_op *op;
    ferry_image *image;
    gf_region region;
    gf_image_access access;
    unsigned char *host; /* NULL if the frame is lent */
    gf_texel_copy texels;
    bool planned; /* the next two are set */
    unsigned workers;
    bool populate;

    gf_band bands[2];
    size_t rows_per_band; /* within one slice; 0 for the whole region at once */
    size_t band_count;
    size_t bands_begun;
    size_t bands_sent;

    bool needs_snapshot;
    size_t snapshot_bytes; /* counted against the limit */
    ferry_image *snapshot;
    gf_fence *snapshot_fence;

    ferry_frame *borrowed;
} gf_image_transfer;

/* ---- bands.c ---- */

extern const gf_op_hooks gf_image_hooks;

/* Has the device read a download's pixels, now. */
ferry_status gf_image_transfer_capture(gf_image_transfer *image_transfer);

/* Packs an upload that fits one frame on this thread's time, and enqueues it. */
ferry_status gf_image_transfer_upload_now(gf_image_transfer *image_transfer);

/* ---- image_transfer.c ---- */

/* Takes either `host` or `loan`. With a borrowed, that holds a reference to the operation. */
typedef struct gf_image_transfer_request {
    gf_direction direction;
    ferry_image *image;
    const ferry_image_region *region;
    void *host;
    size_t size;
    ferry_frame *borrowed;
} gf_image_transfer_request;

ferry_status gf_image_transfer_submit(const gf_image_transfer_request *request,
                                      const ferry_copy_options *options, ferry_ticket *ticket);

static inline gf_image_transfer *gf_image_transfer_of(gf_op *op)
{
    return (gf_image_transfer *)(op + 1);
}

/* ---- loan.c ---- */

struct ferry_frame {
    gf_op *op;
    uint64_t time_ns;
    uint64_t sequence;
    uint64_t tag;
    ferry_capture *capture; /* that is waiting to have it back */
    gf_link link;           /* the capture's */
};

/* ---- capture.c ---- */

void gf_capture_frame_returned(ferry_capture *capture);

#endif
