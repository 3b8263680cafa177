#include "image/transfer.h"

#include <stdlib.h>

#define DEFAULT_FRAMES 3

struct ferry_capture {
    ferry_context *context;
    size_t capacity;
    uint64_t wait_ns;
    gf_signal changed;
    gf_mutex submitting; /* keeps sequence numbers in the order of the frames */

    gf_mutex lock;
    size_t references; /* the handle, and each frame that is not back */
    size_t frames_out;
    gf_link waiting; /* frames that have not been handed out, oldest first */
    bool finished;
    ferry_capture_stats stats;
};

ferry_status ferry_capture_create(ferry_context *context, const ferry_capture_options *options,
                                  ferry_capture **capture)
{
    GF_REQUIRE(capture);
    *capture = NULL;
    GF_REQUIRE(context);
    ferry_capture_options given;
    GF_TRY(GF_READ_STRUCT(ferry_capture_options, &given, options));
    GF_TRY(gf_check_no_extension(given.next, "ferry_capture_options"));
    GF_TRY(gf_check_flags(given.flags, 0, "ferry_capture_options.flags"));
    if (given.frames > FERRY_MAX_CAPTURE_FRAMES)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_capture_options.frames is %u; the most is %d",
                       given.frames, FERRY_MAX_CAPTURE_FRAMES);
    ferry_capture *created = calloc(1, sizeof *created);
    if (!created)
        return gf_out_of_memory("a capture");
    created->context = context;
    created->capacity = given.frames ? given.frames : DEFAULT_FRAMES;
    created->wait_ns = given.wait_ns;
    created->references = 1;
    gf_context_retain(context);
    gf_mutex_init(&created->submitting, GF_LOCK_FEATURE);
    gf_mutex_init(&created->lock, GF_LOCK_PART);
    gf_list_init(&created->waiting);
    *capture = created;
    return FERRY_OK;
}

static void drop_reference(ferry_capture *capture, bool is_frame)
{
    gf_lock(&capture->lock);
    capture->frames_out -= is_frame;
    bool last = --capture->references == 0;
    gf_signal_wake_all(&capture->changed);
    gf_unlock(&capture->lock);
    if (!last)
        return;
    gf_context_release(capture->context);
    gf_mutex_destroy(&capture->submitting);
    gf_mutex_destroy(&capture->lock);
    free(capture);
}

static void frame_returned(ferry_capture *capture)
{
    drop_reference(capture, true);
}

/* Gives FERRY_ERROR_BUSY for want of room, in the capture or among the context's frames. */
static ferry_status try_borrow(ferry_capture *capture, ferry_image *src,
                               const ferry_image_region *region, const ferry_copy_options *options,
                               ferry_frame **frame, bool *may_free_up)
{
    gf_lock(&capture->lock);
    size_t out = capture->frames_out;
    bool finished = capture->finished;
    gf_unlock(&capture->lock);
    *may_free_up = out > 0 || capture->context->in_flight > 0;
    if (finished)
        return gf_fail(FERRY_ERROR_CLOSED, "the capture is finished");
    if (out < capture->capacity)
        return ferry_image_borrow(src, region, options, frame, NULL);
    GF_TRY(gf_process_check());
    GF_TRY(gf_context_check(capture->context));
    return gf_fail(FERRY_ERROR_BUSY, "the frame was dropped: all %zu of the capture's are in use",
                   out);
}

static ferry_status borrow(ferry_capture *capture, ferry_image *src,
                           const ferry_image_region *region, const ferry_copy_options *options,
                           ferry_frame **frame)
{
    uint64_t deadline = gf_deadline(capture->wait_ns);
    for (;;) {
        unsigned epoch = gf_signal_epoch(&capture->changed);
        bool may_free_up = false;
        ferry_status status = try_borrow(capture, src, region, options, frame, &may_free_up);
        if (status != FERRY_ERROR_BUSY)
            return status;
        /* The consumer may be waiting for a frame that only this thread can land. */
        gf_engine_poll(capture->context);
        uint64_t now = gf_now();
        if (!may_free_up || now >= deadline)
            return status;
        uint64_t nap = capture->context->in_flight > 0 ? 50 * GF_US : 10 * GF_MS;
        gf_signal_wait(&capture->changed, epoch, GF_MIN(nap, deadline - now));
    }
}

ferry_status ferry_capture_submit(ferry_capture *capture, ferry_image *src,
                                  const ferry_image_region *region,
                                  const ferry_copy_options *options, uint64_t tag)
{
    GF_REQUIRE(capture);
    GF_REQUIRE(src);
    GF_TRY(gf_process_check());
    if (src->resource.context != capture->context)
        return gf_fail(FERRY_ERROR_INVALID, "the image belongs to another context");
    ferry_frame *frame = NULL;
    gf_lock(&capture->submitting);
    ferry_status status = borrow(capture, src, region, options, &frame);
    gf_lock(&capture->lock);
    if (status == FERRY_OK) {
        frame->capture = capture;
        frame->on_release = frame_returned;
        frame->sequence = capture->stats.submitted;
        frame->tag = tag;
        gf_list_append(&capture->waiting, &frame->link);
        capture->references++;
        capture->frames_out++;
        capture->stats.waiting++;
    }
    capture->stats.dropped += status == FERRY_ERROR_BUSY;
    capture->stats.submitted += status == FERRY_OK || status == FERRY_ERROR_BUSY;
    gf_unlock(&capture->lock);
    gf_unlock(&capture->submitting);
    gf_signal_wake_all(&capture->changed);
    return status;
}

/* Takes the oldest frame if it has ended. Otherwise gives its ticket, if there is one. */
static ferry_status take_oldest(ferry_capture *capture, ferry_frame **frame, ferry_ticket *pending)
{
    ferry_status status = FERRY_PENDING;
    gf_lock(&capture->lock);
    if (!gf_list_empty(&capture->waiting)) {
        ferry_frame *oldest = GF_OWNER(capture->waiting.next, ferry_frame, link);
        *pending = oldest->op->ticket;
        status = oldest->op->status;
        if (status != FERRY_PENDING) {
            gf_list_remove(&oldest->link);
            capture->stats.waiting--;
            ++*(status == FERRY_OK ? &capture->stats.delivered : &capture->stats.failed);
            *frame = oldest;
        }
    } else if (capture->finished || capture->context->closing) {
        status = gf_fail(FERRY_ERROR_CLOSED, "the capture has no more frames");
    }
    gf_unlock(&capture->lock);
    if (*frame && status != FERRY_OK) {
        gf_op_report((*frame)->op);
        ferry_frame_release(*frame);
        *frame = NULL;
    }
    return status;
}

ferry_status ferry_capture_next(ferry_capture *capture, uint64_t timeout_ns, ferry_frame **frame)
{
    GF_REQUIRE(frame);
    *frame = NULL;
    GF_REQUIRE(capture);
    uint64_t deadline = gf_deadline(timeout_ns);
    for (bool first = true;; first = false) {
        GF_TRY(gf_process_check());
        unsigned epoch = gf_signal_epoch(&capture->changed);
        ferry_ticket pending = 0;
        ferry_status status = take_oldest(capture, frame, &pending);
        uint64_t now = gf_now();
        if (status != FERRY_PENDING || (now >= deadline && !first))
            return status;
        uint64_t left = now < deadline ? deadline - now : 0;
        if (pending)
            gf_wait(pending, left);
        else if (left > 0)
            gf_signal_wait(&capture->changed, epoch, GF_MIN(left, 100 * GF_MS));
    }
}

static ferry_ticket first_in_flight(ferry_capture *capture)
{
    ferry_ticket ticket = 0;
    gf_lock(&capture->lock);
    GF_EACH (link, &capture->waiting) {
        const gf_op *op = GF_OWNER(link, ferry_frame, link)->op;
        ticket = !ticket && op->status == FERRY_PENDING ? op->ticket : ticket;
    }
    gf_unlock(&capture->lock);
    return ticket;
}

ferry_status ferry_capture_finish(ferry_capture *capture)
{
    GF_REQUIRE(capture);
    GF_TRY(gf_process_check());
    gf_lock(&capture->lock);
    capture->finished = true;
    gf_unlock(&capture->lock);
    gf_signal_wake_all(&capture->changed);
    for (ferry_ticket ticket = 0; (ticket = first_in_flight(capture));) {
        gf_wait(ticket, FERRY_FOREVER);
        GF_TRY(gf_process_check());
    }
    return FERRY_OK;
}

ferry_status ferry_capture_read_stats(ferry_capture *capture, ferry_capture_stats *stats)
{
    GF_REQUIRE(capture);
    GF_REQUIRE(stats);
    GF_TRY(gf_process_check());
    gf_lock(&capture->lock);
    ferry_capture_stats now = capture->stats;
    gf_unlock(&capture->lock);
    return GF_WRITE_STRUCT(ferry_capture_stats, stats, &now);
}

void ferry_capture_release(ferry_capture *capture)
{
    if (!capture || gf_process_forked())
        return;
    for (gf_link *link = NULL; (link = gf_list_take(&capture->waiting));)
        ferry_frame_release(GF_OWNER(link, ferry_frame, link));
    drop_reference(capture, false);
}
