/* The pinned blocks that staged chunks pass through. Under the step lock, once created. */
#ifndef GF_STAGING_H
#define GF_STAGING_H

#include "backend/backend.h"
#include "os/list.h"
#include "os/os.h"

/* Downloads get more: into untouched pages, each worker holds 2 MiB for a long time. */
#define GF_UPLOAD_BLOCKS 7
#define GF_DOWNLOAD_BLOCKS 9

typedef struct gf_block {
    gf_pinned pinned;

    size_t cursor; /* where its next chunk goes */
    gf_link link;
} gf_block;

/* One direction's blocks. */
typedef struct gf_block_pool {
    gf_link free; /* longest unused first */
    size_t count;
    size_t users;      /* queues that wanted a block in the last step */
    size_t users_seen; /* so far in this one */
} gf_block_pool;

typedef struct gf_staging {
    gf_block blocks[GF_UPLOAD_BLOCKS + GF_DOWNLOAD_BLOCKS];
    size_t block_count;
    size_t block_size;
    gf_block_pool pools[2]; /* by gf_direction */
    atomic_size_t bytes;
} gf_staging;

/* Keeps whatever the driver will pin, which may be nothing. Fails only on a lost device. */
ferry_status gf_staging_create(ferry_context *context);
void gf_staging_destroy(ferry_context *context);

/* A free block, or NULL if there is none or a queue that has `held` already has its share. It is
 * the longest unused, or the `latest` used. */
gf_block *gf_staging_take(gf_staging *staging, gf_direction direction, size_t held, bool latest);
void gf_staging_give_back(gf_staging *staging, gf_block *block);

/* The offset for a chunk of `size` bytes. */
size_t gf_block_place(gf_block *block, size_t size, bool at_start);

/* Hand staging to the CPU, or to the device. Each does nothing if that side has it already. */
ferry_status gf_staging_open(gf_device *device, gf_pinned *staging);
void gf_staging_close(gf_device *device, gf_pinned *staging);

#endif
