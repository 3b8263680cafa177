/* The two sides of a transfer between host spans and buffers, for each path. */
#include "transfer/route.h"
#include "transfer/runs.h"

static size_t fit_staged(gf_op *op, size_t start, size_t wanted)
{
    return gf_runs_fit(&op->transfer, start, wanted, GF_MAX_RUNS);
}

static size_t fit_in_place(gf_op *op, size_t start, size_t wanted)
{
    gf_device_run run;
    gf_runs_in_place(&op->transfer, start, wanted, &run);
    return gf_run_bytes(&run);
}

size_t gf_fit_any(gf_op *op, size_t start, size_t wanted)
{
    (void)op;
    (void)start;
    return wanted;
}

static bool take_block(gf_chunk *chunk, size_t held)
{
    gf_op *op = chunk->op;
    bool reuses = op->plan.most_staged > 0;
    gf_block *block = gf_staging_take(&op->context->staging, op->transfer.direction, held, reuses);
    if (block) {
        chunk->staging = &block->pinned;
        chunk->staging_offset = gf_block_place(block, chunk->size, reuses || op->plan.half_staging);
    }
    return block;
}

static void give_block_back(gf_chunk *chunk)
{
    gf_staging_give_back(&chunk->op->context->staging, GF_OWNER(chunk->staging, gf_block, pinned));
}

static ferry_status start(gf_chunk *chunk)
{
    const gf_transfer *transfer = &chunk->op->transfer;
    ferry_context *context = chunk->op->context;
    gf_device_run *runs = context->stepper.chunks->runs;
    gf_copy copy = chunk->staging ? gf_runs_staged(transfer, chunk->start, chunk->size, runs,
                                                   chunk->staging, chunk->staging_offset)
                                  : gf_runs_in_place(transfer, chunk->start, chunk->size, runs);
    return context->backend->copy(context->device, &copy, &chunk->fence);
}

void gf_transfer_set_path(gf_transfer *transfer, gf_path path)
{
    static const gf_host_side spans = {gf_span_job_copy};
    static const gf_device_side buffers[] = {
        [GF_PATH_IN_PLACE] = {.fit = fit_in_place, .start = start},
        [GF_PATH_STAGED] = {fit_staged, take_block, give_block_back, start, false},
        [GF_PATH_BLOCKING] = {.fit = gf_fit_any},
    };
    transfer->path = path;
    transfer->host_side = &spans;
    transfer->device_side = &buffers[path];
}
