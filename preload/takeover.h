/* Deciding about one copy, and making it, on any API.
 *
 * The driver copies the first few bytes, with the program's own arguments. That gives its code for
 * a bad call, and a place in the stream's order. Once those have landed, all earlier work is done,
 * and gpuferry makes the whole copy before the call returns. */
#ifndef PRELOAD_TAKEOVER_H
#define PRELOAD_TAKEOVER_H

#include "attachments.h"
#include "lookup.h"

#include <gpuferry/pieces.h>

typedef struct copy copy;

typedef enum progress {
    PROGRESS_PENDING,
    PROGRESS_LANDED,
    PROGRESS_FAILED
} progress;

/* An API's part. The `int` results are the API's own codes, of which 0 is success. */
typedef struct copy_steps {
    /* Gives OUTCOME_UPLOAD or OUTCOME_DOWNLOAD, and fills in the rest of `call`; or says why it
     * cannot be taken over. It changes nothing. */
    outcome (*examine)(copy *call);
    bool (*is_unified)(copy *call);
    ferry_status (*attach)(copy *call, ferry_context **context);
    /* Gives the driver the call as it was made, also after any of the steps below. */
    int (*pass_on)(copy *call);
    /* Gives the driver at most the first `*bytes`, and sets that to how many they were. */
    int (*start_part)(copy *call, size_t *bytes);
    /* Both are of the latest part. An asynchronous call is polled, and any other waited for. */
    progress (*poll_part)(copy *call);
    progress (*wait_for_part)(copy *call);
    ferry_status (*submit)(copy *call, ferry_context *context, const ferry_copy_options *options,
                           ferry_ticket *ticket);
} copy_steps;

/* One call of the program's. An API's own description of it starts with this. */
struct copy {
    const copy_steps *steps;
    callee next;
    size_t bytes;
    bool is_asynchronous;

    context_key key; /* these four come from examine() */
    bool is_upload;
    bool is_flat;
    const void *host_middle;

    int64_t landed_at; /* when the first part was seen to have landed */
};

/* Gives the code for the program. */
int handle_copy(copy *call);

/* ---- Boxes, which describe flat copies and rectangles too ---- */

/* SIZE_MAX on overflow. */
size_t box_bytes(const ferry_strides *box);

/* Its first slices, rows or bytes. */
ferry_strides box_start(const ferry_strides *box, size_t most_bytes);

/* One side of a box. */
typedef struct box_side {
    size_t origin[3];
    size_t row_pitch;
    size_t slice_pitch;
} box_side;

/* Gives the offsets of the box's first byte and of its end. False if they overflow, or if rows or
 * slices overlap. */
bool box_range(const ferry_strides *box, const box_side *side, size_t *start, size_t *end);

/* For smaller pieces of device memory gpuferry needs a kernel. On CUDA, loading it waits for the
 * running ones, one of which may be waiting for this very copy. On OpenCL it runs a compiler. */
#define LEAST_DEVICE_ROW 2048
#define LEAST_DEVICE_PIECE (256 * KIB)

bool box_has_small_pieces(const ferry_strides *box);

/* A byte in the middle of its host side, which starts at `host`. */
const void *box_host_middle(const ferry_strides *box, const void *host);

/* Starts the transfer, and releases the buffer. */
ferry_status submit_box(const copy *call, const ferry_strides *box, void *host,
                        ferry_buffer *buffer, size_t offset, const ferry_copy_options *options,
                        ferry_ticket *ticket);

#endif
