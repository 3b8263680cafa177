#include "object/context.h"

#define LARGEST_BLOCK (4 * GF_MIB)
#define CHUNK_ALIGNMENT (4 * GF_KIB)

ferry_status gf_staging_create(ferry_context *context)
{
    gf_staging *staging = &context->staging;
    gf_list_init(&staging->pools[GF_UPLOAD].free);
    gf_list_init(&staging->pools[GF_DOWNLOAD].free);
    size_t share = context->settings.staging_bytes / 2 / GF_COUNT(staging->blocks);
    staging->block_size = GF_MIN(share / CHUNK_ALIGNMENT * CHUNK_ALIGNMENT, LARGEST_BLOCK);

    for (size_t i = 0; i < GF_COUNT(staging->blocks); i++) {
        /* By turns, so that a driver which runs out leaves some for each direction. */
        gf_direction direction = i % 2 == 0 && i / 2 < GF_UPLOAD_BLOCKS ? GF_UPLOAD : GF_DOWNLOAD;
        gf_block *block = &staging->blocks[i];
        block->pinned = (gf_pinned){.use = (gf_pinned_use)direction, .size = staging->block_size};
        ferry_status status = context->backend->pinned_create(context->device, &block->pinned);
        if (status == FERRY_ERROR_DEVICE_LOST)
            return status;
        if (status != FERRY_OK) {
            gf_log(GF_LOG_INFO, "staging is short, so copies will be slower: %s",
                   ferry_last_error());
            break;
        }
        staging->block_count++;
        staging->bytes += staging->block_size;
        staging->pools[direction].count++;
        gf_staging_give_back(staging, block);
    }
    return FERRY_OK;
}

void gf_staging_destroy(ferry_context *context)
{
    for (size_t i = 0; i < context->staging.block_count; i++) {
        gf_block *block = &context->staging.blocks[i];
        gf_staging_close(context->device, &block->pinned);
        context->backend->pinned_destroy(context->device, &block->pinned);
    }
}

gf_block *gf_staging_take(gf_staging *staging, gf_direction direction, size_t held, bool latest)
{
    /* One block stays out of the shares, so that a newcomer need not wait for one. */
    gf_block_pool *pool = &staging->pools[direction];
    if (held > 0 && held >= (pool->count - 1) / GF_MAX(pool->users, 1))
        return NULL;
    if (gf_list_empty(&pool->free))
        return NULL;
    gf_link *link = latest ? pool->free.previous : pool->free.next;
    gf_list_remove(link);
    return GF_OWNER(link, gf_block, link);
}

void gf_staging_give_back(gf_staging *staging, gf_block *block)
{
    gf_list_append(&staging->pools[block->pinned.use].free, &block->link);
}

size_t gf_block_place(gf_block *block, size_t size, bool at_start)
{
    /* DMA into lines that a core still caches runs at a fraction of the link's speed, so small
     * downloads move through the block instead of reusing its start. */
    if (at_start || block->pinned.use == GF_PINNED_UPLOAD_STAGING ||
        block->cursor + size > block->pinned.size)
        block->cursor = 0;
    size_t offset = block->cursor;
    block->cursor += gf_round_up(size, CHUNK_ALIGNMENT);
    return offset;
}

ferry_status gf_staging_open(gf_device *device, gf_pinned *staging)
{
    if (!staging->is_open && device->backend->begin_access)
        GF_TRY(device->backend->begin_access(device, staging));
    staging->is_open = true;
    return FERRY_OK;
}

void gf_staging_close(gf_device *device, gf_pinned *staging)
{
    if (staging->is_open && device->backend->end_access)
        device->backend->end_access(device, staging);
    staging->is_open = false;
}
