#include "transfer/tuning.h"

#define DRIVER_CHUNK (64 * GF_MIB)
#define ROWS_CHUNK (4 * GF_MIB)

/* Device addresses stay this well aligned from chunk to chunk. */
#define DMA_ALIGNMENT 256

/* An upload's stores can stay in the cache from here on. The device reads a core's own cache at
 * 20 GB/s, but the shared one at the link's speed, and only a long transfer pushes its chunks that
 * far before they are sent. */
#define CACHED_UPLOAD (128 * GF_MIB)
#define MIXED_UPLOAD (8 * GF_MIB) /* a shorter one is not bound by memory */
#define STREAMED_TRANSFER (32 * GF_KIB)

#define BYTES_PER_WORKER (64 * GF_KIB)
/* Up to here the stepper is done with a transfer before workers that have slept long could help. */
#define LONE_TRANSFER (256 * GF_KIB)

/* A chunk costs the device 3 us, so it does not pay to make those at the ends any smaller. */
#define END_CHUNK (512 * GF_KIB)

#define LONG_TRANSFER (64 * GF_MIB)

/* From here on a transfer has time to find how many workers it needs. */
#define FITTED_TRANSFER (256 * GF_MIB)
#define JOBS_BEFORE_DISMISSAL 4
#define FEWEST_WORKERS 2

/* Each chunk costs a fixed time, and the first or last is not overlapped at all. The sum is least
 * for a size near the square root of the transfer's. */
static size_t staged_chunk_size(size_t size, size_t block_size)
{
    size_t chunk = 128 * GF_KIB;
    while (chunk < block_size && 4 * chunk * chunk / GF_MIB <= size)
        chunk *= 2;
    return GF_MIN(chunk, block_size);
}

static unsigned workers_for(size_t size)
{
    /* A small transfer is over before a sleeping worker could wake. */
    return size <= GF_SMALL_TRANSFER
               ? 0
               : (unsigned)GF_MIN(size / BYTES_PER_WORKER + 1, GF_POOL_MAX_WORKERS);
}

static bool has_huge_pieces(const gf_transfer *transfer, size_t block_size)
{
    return transfer->host.size >= 2 * GF_HUGE_PAGE && block_size % GF_HUGE_PAGE == 0;
}

/* Page faults cost several times the copy, and a huge page has one in place of 512. Two workers
 * that fault on one huge page each clear a copy of it, so each gets whole ones. */
void gf_tuning_look_at_pages(gf_op *op, size_t block_size)
{
    const gf_transfer *transfer = &op->transfer;
    gf_plan *plan = &op->plan;
    void *host = (void *)transfer->host_low;
    size_t size = transfer->host.size;
    bool flat = transfer->row_bytes ? transfer->host_high - transfer->host_low == size
                                    : gf_spans_flat(&transfer->host);
    bool looks = !plan->knows_pages && transfer->direction == GF_DOWNLOAD && flat &&
                 plan->style.workers > 0 && size >= 256 * GF_KIB;
    plan->knows_pages = true;
    if (!looks || !gf_pages_untouched(host, size))
        return;
    if (op->context->settings.huge_pages)
        gf_pages_advise_huge(host, size);
    plan->style.populate = true;
    plan->style.workers = GF_POOL_MAX_WORKERS;
    plan->style.stores = GF_STORES_CACHED; /* clearing the page has just brought it in */
    plan->style.piece = GF_MAX(plan->style.piece, 64 * GF_KIB); /* each takes a system call */
    if (!has_huge_pieces(transfer, block_size))
        return;
    plan->style.piece = GF_HUGE_PAGE;
    if (transfer->row_bytes)
        return;
    plan->chunk_size = block_size;
    size_t head = gf_round_up(-transfer->host_low % GF_HUGE_PAGE, DMA_ALIGNMENT);
    plan->first_chunk_size = head ? head : plan->chunk_size;
}

static gf_stores stores_for(const gf_op *op, size_t sustained)
{
    if (op->transfer.host.size < STREAMED_TRANSFER)
        return GF_STORES_CACHED;
    if (op->transfer.direction == GF_DOWNLOAD || sustained < MIXED_UPLOAD)
        return GF_STORES_STREAMING;
    if (sustained >= CACHED_UPLOAD)
        return GF_STORES_CACHED;
    return op->context->device->takes_mixed_stores ? GF_STORES_MIXED : GF_STORES_STREAMING;
}

/* Short pieces end a chunk evenly. Long ones cost less for each byte, which counts when a transfer
 * is long, or has few workers awake. */
static size_t piece_size(const gf_op *op, size_t sustained)
{
    bool few = op->transfer.after_rest || gf_pool_workers() < GF_ENOUGH_WORKERS;
    size_t least = few ? 64 * GF_KIB : 16 * GF_KIB;
    return GF_MAX(op->plan.chunk_size / (sustained < LONG_TRANSFER ? 64 : 16), least);
}

static void plan_chunks(gf_op *op, size_t block_size)
{
    const gf_transfer *transfer = &op->transfer;
    gf_plan *plan = &op->plan;
    size_t size = transfer->host.size;
    size_t sustained = GF_MAX(size, transfer->series_bytes);
    bool alone =
        gf_transfer_is_small(transfer) || (transfer->after_rest && sustained <= LONE_TRANSFER);

    plan->chunk_size = plan->first_chunk_size = staged_chunk_size(sustained, block_size);
    plan->style.piece = piece_size(op, sustained);
    plan->style.workers = alone ? 0 : GF_MAX(workers_for(size), FEWEST_WORKERS);
    plan->style.stores = stores_for(op, sustained);
}

static void plan_rows(gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    gf_plan *plan = &op->plan;
    bool small = gf_transfer_is_small(transfer);
    plan->chunk_size = ROWS_CHUNK;
    /* Its first chunk may fall to a render thread, which is to do no more than open the staging. */
    plan->first_chunk_size = small ? transfer->host.size : transfer->row_bytes;
    plan->style = (gf_copy_style){.piece = GF_SHORT_PIECE,
                                  .workers = workers_for(transfer->host.size),
                                  .stores = small ? GF_STORES_CACHED : GF_STORES_STREAMING};
}

void gf_tuning_plan(gf_op *op, size_t block_size)
{
    const gf_transfer *transfer = &op->transfer;
    if (transfer->row_bytes) {
        plan_rows(op);
    } else if (transfer->path == GF_PATH_STAGED || transfer->path == GF_PATH_STREAM) {
        plan_chunks(op, block_size);
        if (has_huge_pieces(transfer, block_size)) /* then the chunks depend on the pages */
            gf_tuning_look_at_pages(op, block_size);
    } else {
        op->plan.chunk_size = op->plan.first_chunk_size =
            transfer->path == GF_PATH_IN_PLACE ? GF_DIRECT_CHUNK : DRIVER_CHUNK;
    }
}

void gf_tuning_describe_job(const gf_op *op, gf_span_job *work, size_t start, size_t size,
                            unsigned char *packed)
{
    size_t unit = GF_MAX(op->transfer.row_bytes, 1);
    work->job.copy = gf_span_job_copy;
    work->job.size = size;
    work->job.piece = GF_MAX(op->plan.style.piece / unit, 1) * unit;
    work->job.ticket = op->ticket;
    work->spans = &op->transfer.host;
    work->start = start;
    work->packed = packed;
    work->packing = op->transfer.direction == GF_UPLOAD ? GF_PACK : GF_UNPACK;
    work->style = op->plan.style;
}

/* Workers that keep ahead of the link only spin, so one after another is sent to sleep until the
 * rest fall behind. There is no second try: each leaves staging in its cache, which slows DMA. */
static void fit_workers(gf_plan *plan)
{
    unsigned *workers = &plan->style.workers;
    *workers = GF_MIN(*workers, gf_pool_workers());
    if (gf_pool_is_behind()) {
        plan->jobs_kept_up = 0;
        plan->workers_fitted |= *workers < gf_pool_workers();
        *workers += 2;
    } else if (!plan->workers_fitted && ++plan->jobs_kept_up >= JOBS_BEFORE_DISMISSAL &&
               *workers > FEWEST_WORKERS) {
        plan->jobs_kept_up = 0;
        --*workers;
    }
}

void gf_tuning_post(gf_op *op, gf_job *job)
{
    gf_plan *plan = &op->plan;
    bool fits = op->transfer.host.size >= FITTED_TRANSFER && !plan->style.populate &&
                !op->transfer.row_bytes;
    if (fits)
        fit_workers(plan);
    gf_pool_post(job);
    gf_pool_wake(plan->style.workers);
    if (fits && gf_pool_awake() > plan->style.workers)
        gf_pool_dismiss_one();
}

bool gf_tuning_help_copy(void)
{
    bool needed = gf_pool_workers() < GF_ENOUGH_WORKERS || gf_pool_awake() == 0;
    return gf_pool_help(needed ? SIZE_MAX : GF_SHORT_PIECE);
}

/* Nothing overlaps the CPU's work on an upload's first chunk or a download's last, nor the device's
 * on an upload's last. So chunks are smaller there. */
static size_t shorten_at_ends(const gf_op *op, size_t size, size_t start, size_t left)
{
    size_t least = op->context->device->costly_copies ? 2 * END_CHUNK : END_CHUNK;
    if (left <= least + least / 2)
        return size;
    if (op->transfer.direction == GF_UPLOAD)
        size = GF_MIN(size, start + least);
    return GF_MIN(size, GF_MAX(gf_round_up(left / 10 * 7, 4 * GF_KIB), least));
}

size_t gf_tuning_next_chunk(const gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    size_t start = op->plan.issued;
    size_t left = transfer->host.size - start;
    size_t size = start ? op->plan.chunk_size : op->plan.first_chunk_size;
    if (transfer->path == GF_PATH_STAGED && !transfer->row_bytes && transfer->series_bytes == 0 &&
        !op->plan.style.populate)
        size = shorten_at_ends(op, size, start, left);
    return GF_MIN(size, left);
}
