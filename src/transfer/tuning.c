#include "transfer/tuning.h"

#define DRIVER_CHUNK (64 * GF_MIB)
#define ROWS_CHUNK (4 * GF_MIB)

/* Device addresses stay this well aligned from chunk to chunk. */
#define DMA_ALIGNMENT 256

/* From here on a transfer has time to try other workers, stores and staging. An upload's stores can
 * then stay in the cache: the device reads a core's own cache at 20 GB/s, but the shared one at the
 * link's speed, and only a long transfer pushes its chunks that far before they are sent. */
#define SEARCHING_TRANSFER (128 * GF_MIB)
#define SEARCHING_PIECE (16 * GF_KIB)
#define MIXED_INTERLEAVED_TRANSFER (2 * GF_MIB)
#define MIXED_UPLOAD (8 * GF_MIB) /* a shorter one is not bound by memory */
#define STREAMED_TRANSFER (32 * GF_KIB)

#define BYTES_PER_WORKER (64 * GF_KIB)

/* A chunk costs the device 3 us, so it does not pay to make those at the ends any smaller. */
#define END_CHUNK (512 * GF_KIB)

#define LONG_TRANSFER (64 * GF_MIB)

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

static bool has_huge_portions(const gf_transfer *transfer, size_t block_size)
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
                 (plan->style.workers > 0 || op->context->settings.one_cpu) && size >= 256 * GF_KIB;
    plan->knows_pages = true;
    if (!looks || !gf_pages_untouched(host, size))
        return;
    if (op->context->settings.huge_pages)
        gf_pages_advise_huge(host, size);
    plan->findings = NULL;
    plan->half_staging = false;
    plan->most_staged = 0;
    plan->style.populate = true;
    plan->style.workers = op->context->settings.one_cpu ? 0 : GF_POOL_MAX_WORKERS;
    plan->style.stores = GF_STORES_CACHED; /* clearing the page has just brought it in */
    plan->style.portion = GF_MAX(plan->style.portion, 64 * GF_KIB); /* each takes a system call */
    if (!has_huge_portions(transfer, block_size))
        return;
    plan->style.portion = GF_HUGE_PAGE;
    if (transfer->row_bytes)
        return;
    plan->chunk_size = block_size;
    size_t head = gf_round_up(-transfer->host_low % GF_HUGE_PAGE, DMA_ALIGNMENT);
    plan->first_chunk_size = head ? head : plan->chunk_size;
}

static gf_stores stores_for(const ferry_context *context, gf_direction direction, size_t sustained)
{
    bool mixes = direction == GF_UPLOAD && context->device->takes_mixed_stores;
    /* Workers that keep up with the link find a download in the cache, and lose by interleaving. */
    if (sustained >= SEARCHING_TRANSFER && gf_pool_workers(context->pool) >= GF_ENOUGH_WORKERS)
        return direction == GF_UPLOAD ? GF_STORES_CACHED : GF_STORES_STREAMING;
    if (!gf_copy_prefers_interleaving())
        return mixes && sustained >= MIXED_UPLOAD ? GF_STORES_MIXED : GF_STORES_STREAMING;
    return mixes && sustained >= MIXED_INTERLEAVED_TRANSFER ? GF_STORES_INTERLEAVED_MIXED
                                                            : GF_STORES_INTERLEAVED;
}

static void begin_findings(gf_findings *findings, const ferry_context *context,
                           gf_direction direction)
{
    static const gf_stores stores[2][GF_SEARCH_STORES] = {
        [GF_UPLOAD] = {GF_STORES_INTERLEAVED_MIXED, GF_STORES_CACHED, GF_STORES_STREAMING,
                       GF_STORES_INTERLEAVED},
        [GF_DOWNLOAD] = {GF_STORES_UNCACHED, GF_STORES_INTERLEAVED, GF_STORES_STREAMING,
                         GF_STORES_INTERLEAVED_MIXED}};
    unsigned workers = gf_pool_workers(context->pool);
    gf_choice first = {workers, stores_for(context, direction, SEARCHING_TRANSFER), false};
    gf_mutex_init(&findings->lock, GF_LOCK_LEAF);
    findings->search = (gf_search){
        .best = first, .most_workers = workers, .stores = stores[direction], .current = first};
}

void gf_tuning_begin(ferry_context *context)
{
    begin_findings(&context->findings[GF_UPLOAD], context, GF_UPLOAD);
    begin_findings(&context->findings[GF_DOWNLOAD], context, GF_DOWNLOAD);
    begin_findings(&context->batch_findings, context, GF_UPLOAD);
    /* The device may be one batch's limit, and then few workers do. The next may need them all. */
    context->batch_findings.search.keeps_workers = true;
}

/* Short portions end a chunk evenly. Long ones cost less for each byte, which counts when a
 * transfer is long, or has few workers awake. */
static size_t portion_size(const gf_op *op, size_t sustained)
{
    bool few = op->transfer.after_rest || gf_pool_workers(op->context->pool) < GF_ENOUGH_WORKERS;
    size_t least = few ? 64 * GF_KIB : 16 * GF_KIB;
    size_t portion = op->plan.chunk_size / 16;
    if (sustained < LONG_TRANSFER)
        portion = op->transfer.direction == GF_UPLOAD ? portion / 4 : GF_MIN(portion, 64 * GF_KIB);
    return GF_MAX(portion, least);
}

/* For a job of `size` bytes from a transfer that has the workers to itself. With 0, takes the best
 * that is known. */
static void choose(gf_op *op, size_t size, size_t backlog)
{
    gf_findings *findings = op->plan.findings;
    gf_lock(&findings->lock);
    gf_choice choice = size > 0 ? gf_search_next(&findings->search, size, backlog, gf_now())
                                : gf_search_restart(&findings->search);
    gf_unlock(&findings->lock);
    op->plan.style.workers = op->context->settings.one_cpu ? 0 : choice.workers;
    op->plan.style.stores = choice.stores;
    op->plan.half_staging = choice.half_staging;
}

/* Few workers fall behind the link. A core copies up to twice as fast while staging stays in the
 * caches, so they cycle through only a few small chunks. That is too little for a render thread,
 * which may step only once a frame. */
static void stay_in_cache(gf_op *op)
{
    gf_plan *plan = &op->plan;
    unsigned workers = gf_pool_workers(op->context->pool);
    size_t largest = workers == 1 && !op->context->device->costly_copies ? GF_MIB : 2 * GF_MIB;
    if (workers >= GF_ENOUGH_WORKERS || op->context->owns_thread ||
        GF_MIN(plan->chunk_size, op->transfer.host.size) < largest)
        return;
    plan->chunk_size = plan->first_chunk_size = largest;
    plan->most_staged = workers == 1 ? 3 : 4;
}

static bool has_long_pieces(const gf_spans *spans)
{
    return gf_spans_flat(spans) ||
           (spans->count > 1 && spans->size / spans->count >= SEARCHING_PIECE);
}

/* A download's pieces may be untouched, and then their rates say nothing of the choice. */
static gf_findings *findings_for(const gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    if (transfer->host.size < SEARCHING_TRANSFER)
        return NULL;
    if (gf_spans_flat(&transfer->host) && gf_spans_flat(&transfer->device))
        return &op->context->findings[transfer->direction];
    bool searches = transfer->direction == GF_UPLOAD && has_long_pieces(&transfer->host) &&
                    has_long_pieces(&transfer->device);
    return searches ? &op->context->batch_findings : NULL;
}

static void plan_chunks(gf_op *op, size_t block_size)
{
    const gf_transfer *transfer = &op->transfer;
    gf_plan *plan = &op->plan;
    size_t size = transfer->host.size;
    size_t sustained = GF_MAX(size, transfer->series_bytes);
    bool alone = op->context->settings.one_cpu || gf_transfer_is_small(transfer) ||
                 (transfer->after_rest && sustained <= GF_LONE_TRANSFER);

    plan->chunk_size = plan->first_chunk_size = staged_chunk_size(sustained, block_size);
    plan->style.portion = portion_size(op, sustained);
    plan->style.workers = alone ? 0 : GF_MAX(workers_for(size), FEWEST_WORKERS);
    plan->style.stores = size < STREAMED_TRANSFER
                             ? GF_STORES_CACHED
                             : stores_for(op->context, transfer->direction, sustained);
    stay_in_cache(op);
    plan->findings = findings_for(op);
    if (plan->findings)
        choose(op, 0, 0);
}

static void plan_rows(gf_op *op)
{
    const gf_transfer *transfer = &op->transfer;
    gf_plan *plan = &op->plan;
    bool small = gf_transfer_is_small(transfer);
    plan->chunk_size = ROWS_CHUNK;
    /* Its first chunk may fall to a render thread, which is to do no more than open the staging. */
    plan->first_chunk_size = small ? transfer->host.size : transfer->row_bytes;
    plan->style = (gf_copy_style){.portion = GF_SHORT_PORTION,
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
        if (has_huge_portions(transfer, block_size)) /* then the chunks depend on the pages */
            gf_tuning_look_at_pages(op, block_size);
    } else {
        op->plan.chunk_size = op->plan.first_chunk_size =
            transfer->path == GF_PATH_IN_PLACE ? GF_DIRECT_CHUNK : DRIVER_CHUNK;
    }
}

void gf_tuning_limit_chunks(gf_op *op, size_t block_size, size_t most)
{
    size_t size = op->transfer.host.size;
    size_t usual = staged_chunk_size(size, block_size);
    while (op->plan.most_staged && op->plan.chunk_size < usual && size / op->plan.chunk_size > most)
        op->plan.chunk_size *= 2;
}

void gf_tuning_describe_job(const gf_op *op, gf_span_job *work, size_t start, size_t size,
                            unsigned char *packed)
{
    size_t unit = GF_MAX(op->transfer.row_bytes, 1);
    work->job.copy = gf_span_job_copy;
    work->job.size = size;
    work->job.portion = GF_MAX(op->plan.style.portion / unit, 1) * unit;
    work->job.ticket = op->ticket;
    work->job.most_workers = 0;
    work->spans = &op->transfer.host;
    work->start = start;
    work->packed = packed;
    work->packing = op->transfer.direction == GF_UPLOAD ? GF_PACK : GF_UNPACK;
    work->style = op->plan.style;
}

void gf_tuning_post(gf_op *op, gf_span_job *work)
{
    gf_pool *pool = op->context->pool;
    gf_plan *plan = &op->plan;
    unsigned workers = plan->style.workers;
    size_t backlog = 0;
    if (plan->findings) {
        bool alone = gf_pool_serves_only(pool, op->ticket, &backlog);
        choose(op, alone ? work->job.size : 0, backlog);
        work->style = plan->style;
        work->job.most_workers = alone ? plan->style.workers : 0;
        /* What suits one transfer is too few for several. */
        workers = alone || workers == 0 || work->start < 16 * GF_MIB ? plan->style.workers
                                                                     : GF_POOL_MAX_WORKERS;
    }
    gf_pool_post(pool, &work->job);
    gf_pool_wake(pool, workers);
}

bool gf_tuning_help_copy(gf_pool *pool)
{
    bool needed = gf_pool_awake(pool) < GF_ENOUGH_WORKERS;
    return gf_pool_help(pool, needed ? SIZE_MAX : GF_SHORT_PORTION);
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
    size = op->plan.half_staging ? size / 2 : size;
    if (transfer->path == GF_PATH_STAGED && !transfer->row_bytes && transfer->series_bytes == 0 &&
        !op->plan.style.populate)
        size = shorten_at_ends(op, size, start, left);
    return GF_MIN(size, left);
}
