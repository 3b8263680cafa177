/* One image transfer. It passes through one frame, or through two by turns in bands of rows. */
#ifndef GF_PASSAGE_H
#define GF_PASSAGE_H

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
    struct gf_passage *passage;
    gf_pooled_frame *frame;
    gf_band_state state;
    size_t index;
    size_t first_row; /* counting through all slices */
    size_t rows;
    gf_fence *fence;
} gf_band;

typedef struct gf_passage {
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

    ferry_frame *loan;
} gf_passage;

/* ---- bands.c ---- */

extern const gf_agent gf_passage_agent;

/* Has the device read a download's pixels, now. */
ferry_status gf_passage_capture(gf_passage *passage);

/* Packs an upload that fits one frame on this thread's time, and enqueues it. */
ferry_status gf_passage_upload_now(gf_passage *passage);

/* ---- passage.c ---- */

/* Takes either `host` or `loan`. With a loan, that holds a reference to the operation. */
typedef struct gf_passage_request {
    gf_direction direction;
    ferry_image *image;
    const ferry_image_region *region;
    void *host;
    size_t size;
    ferry_frame *loan;
} gf_passage_request;

ferry_status gf_passage_submit(const gf_passage_request *request, const ferry_copy_options *options,
                               ferry_ticket *ticket);

static inline gf_passage *gf_passage_of(gf_op *op)
{
    return (gf_passage *)(op + 1);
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
