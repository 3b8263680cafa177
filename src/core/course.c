#include "core/course.h"

#include "core/runs.h"

#define DRIVER_CHUNK (64 * GF_MIB)

/* Device addresses stay this well aligned from chunk to chunk. */
#define DMA_ALIGNMENT 256

/* An upload's stores can stay in the cache from here on. The device reads a core's own cache at
 * 20 GB/s, but the shared one at the link's speed, and only a long transfer pushes its chunks that
 * far before they are sent. Streaming is bound by memory, at about 0.75 of the link. */
#define CACHED_UPLOAD (128 * GF_MIB)
#define STREAMED_TRANSFER (32 * GF_KIB)

#define BYTES_PER_WORKER (64 * GF_KIB)
/* Up to here the stepper is done with a transfer before workers that have slept long could help. */
#define LONE_TRANSFER (256 * GF_KIB)

#define LAST_UPLOAD_CHUNK (512 * GF_KIB)

/* Each chunk costs a fixed time, and the first or last is not overlapped at all. The sum is least
 * for a size near the square root of the transfer's. */
static size_t staged_chunk_size(size_t size, size_t block_size)
{
    size_t chunk = 128 * GF_KIB;
    while (chunk < block_size && 4 * chunk * chunk / GF_MIB <= size)
        chunk *= 2;
    return GF_MIN(chunk, block_size);
}

unsigned gf_course_workers(size_t size)
{
    /* A small transfer is over before a sleeping worker could wake. */
    return size <= GF_SMALL_TRANSFER
               ? 0
               : (unsigned)GF_MIN(size / BYTES_PER_WORKER + 1, GF_POOL_MAX_WORKERS);
}

bool gf_course_ready_pages(const gf_op *op, void *host, size_t size)
{
    if (size < 256 * GF_KIB || !gf_pages_untouched(host, size))
        return false;
    if (op->context->settings.huge_pages)
        gf_pages_advise_huge(host, size);
    return true;
}

/* Page faults cost several times the copy, and a huge page has one in place of 512. Two workers
 * that fault on one huge page each clear a copy of it, so each gets whole ones. */
static void plan_untouched(gf_op *op, size_t block_size)
{
    gf_course *course = &op->course;
    course->style.populate = true;
    course->style.workers = GF_POOL_MAX_WORKERS;
    course->style.stores = GF_STORES_CACHED; /* clearing the page has just brought it in */
    if (op->transfer.host.size < 2 * GF_HUGE_PAGE || block_size % GF_HUGE_PAGE != 0)
        return;
    course->style.piece = GF_HUGE_PAGE;
    course->chunk_size = block_size;
    size_t head = gf_round_up(-op->transfer.host_low % GF_HUGE_PAGE, DMA_ALIGNMENT);
    course->first_chunk_size = head ? head : course->chunk_size;
}

void gf_course_plan_staged(gf_op *op, size_t block_size)
{
    const gf_transfer *transfer = &op->transfer;
    gf_course *course = &op->course;
    size_t size = transfer->host.size;
    size_t sustained = GF_MAX(size, transfer->series_bytes);
    bool download = transfer->direction == GF_DOWNLOAD;

    course->chunk_size = course->first_chunk_size = staged_chunk_size(sustained, block_size);
    course->style.piece = GF_MIN(GF_MAX(course->chunk_size / 16, 32 * GF_KIB), 256 * GF_KIB);
    bool alone =
        gf_transfer_is_small(transfer) || (transfer->after_rest && sustained <= LONE_TRANSFER);
    course->style.workers = alone ? 0 : GF_MAX(gf_course_workers(size), 2);
    bool streams = size >= STREAMED_TRANSFER && (download || sustained < CACHED_UPLOAD);
    course->style.stores = streams ? GF_STORES_STREAMING : GF_STORES_CACHED;
    if (download && gf_spans_flat(&transfer->host) &&
        gf_course_ready_pages(op, (void *)transfer->host_low, size))
        plan_untouched(op, block_size);
}

void gf_course_plan(gf_op *op)
{
    gf_course *course = &op->course;
    if (op->transfer.path == GF_PATH_STAGED) {
        gf_course_plan_staged(op, op->context->staging.block_size);
    } else if (op->transfer.path == GF_PATH_AGENT) {
        course->issued = op->transfer.host.size;
        course->chunks = 1;
    } else {
        course->chunk_size = course->first_chunk_size =
            op->transfer.path == GF_PATH_IN_PLACE ? GF_DIRECT_CHUNK : DRIVER_CHUNK;
    }
}

size_t gf_course_next_chunk(const gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    size_t start = op->course.issued;
    size_t left = transfer->host.size - start;
    size_t size = start ? op->course.chunk_size : op->course.first_chunk_size;
    if (transfer->path == GF_PATH_BLOCKING)
        return GF_MIN(size, left);
    if (transfer->path == GF_PATH_IN_PLACE) {
        gf_device_run run;
        gf_runs_in_place(transfer, start, size, &run);
        return gf_run_bytes(&run);
    }
    /* Nothing overlaps a lone upload's last chunk, so they shrink towards the end. */
    bool tapers = transfer->direction == GF_UPLOAD && transfer->series_bytes == 0;
    while (tapers && size > LAST_UPLOAD_CHUNK && 2 * size > left)
        size = gf_round_up(size / 2, DMA_ALIGNMENT);
    return gf_runs_fit(transfer, start, size, GF_MAX_RUNS);
}
