/* One image transfer. It passes through one frame, or through two by turns in bands of rows. A
 * frame is pinned staging with a shape. */
#ifndef GF_IMAGE_TRANSFER_H
#define GF_IMAGE_TRANSFER_H

#include "image/handle.h"

/* What comes with a frame whose pixels are changed. Both count against the frames' limit. */
typedef struct gf_frame_extras {
    size_t scratch_bytes; /* of device memory, for the source of a conversion there */
    size_t result_bytes;  /* of host memory, for what the workers make for a borrower */
} gf_frame_extras;

typedef struct gf_pooled_frame {
    gf_resource resource;
    gf_frame frame;
    gf_link idle_link;
    gf_frame_extras extras;
    unsigned char *result; /* of `extras.result_bytes` */
} gf_pooled_frame;

/* A transfer's conversion. It has no `by` if there is none. */
typedef struct gf_converting {
    ferry_converter by;
    gf_converter *converter; /* the device's */
    gf_recipe recipe;
    gf_planes in_frame; /* from the device */
} gf_converting;

/* It follows its operation in memory. */
typedef struct gf_image_transfer {
    gf_op *op;
    ferry_image *image;
    gf_region region;
    gf_image_access access;
    bool borrowed;
    unsigned char *host; /* the workers' side; NULL if a borrower reads the frame itself */
    gf_texel_copy texels;
    gf_converting converting;

    gf_pooled_frame *frames[2];
    bool frame_is_taken[2]; /* by a band */
    size_t rows_per_band;   /* within one slice; 0 for the whole region at once */
    /* The operation and a borrower. The last to lower it gives the frame back. */
    atomic_uint owners;

    bool captured;         /* the device has been told to read or write the texture */
    size_t snapshot_bytes; /* counted against the limit; 0 if it needs none */
    ferry_image *snapshot;

    bool is_listed; /* among the context's uploads */
    gf_link upload_link;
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
ferry_status gf_frames_take(gf_call *call, const gf_frame *wanted, gf_frame_extras extras,
                            size_t limit, gf_pooled_frame **frame);

/* What it would count against the limit. */
size_t gf_frame_cost(const gf_frame *wanted, gf_frame_extras extras);

/* Once the device has finished with them, whatever state the context is in. */
void gf_frames_give_back(gf_image_transfer *transfer);

/* After a frame has been taken: counts a snapshot's bytes until that call, or refuses them. */
ferry_status gf_frames_reserve_snapshot(gf_image_transfer *transfer, size_t bytes);

/* ---- uploads.c: those in flight, which a download of the same image must not pass ---- */

ferry_status gf_uploads_add(gf_image_transfer *upload);
void gf_uploads_remove(gf_image_transfer *transfer); /* if it was added */

/* Whether a new download has nothing to wait for but its queue's other transfers and stream. */
bool gf_image_is_unhindered(const gf_image_transfer *download);

/* ---- converter.c: a context's compiled conversion ---- */

/* The first call compiles it, or unless it `waits` has the operation's end start that. False until
 * that has succeeded. */
bool gf_converter_find(gf_op *op, bool waits, gf_converter **converter);

/* ---- convert.c: transfers with a conversion ---- */

/* Once the back end has prepared the access: makes the recipe, or refuses the texture. */
ferry_status gf_convert_prepare(gf_call *call, gf_image_transfer *transfer);

/* Each makes its choice the transfer's. The first gives a frame's shape and
 * extras for the device, or false if the device cannot convert. */
bool gf_convert_on_device(gf_call *call, gf_image_transfer *transfer, gf_frame *frame,
                          gf_frame_extras *extras);
void gf_convert_on_workers(gf_image_transfer *transfer);

/* Where the planes go, once the frame is mapped: the frame itself, or the workers' side. */
const unsigned char *gf_convert_result(const gf_image_transfer *transfer);

/* The host side's copy(). */
void gf_convert_job(gf_job *job, size_t offset, size_t size);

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
