/* Frames are textures with a pitch of their own, and RGB8 is read as RGBA8. */
#include "base/options.h"
#include "owned.h"

#include <string.h>

#define FRAME_PADDING 20

static uint64_t seed;

struct gf_texture {
    ferry_image_info info;
    unsigned char *levels[32];
};

static uint32_t side_at(uint32_t side, uint32_t level)
{
    return GF_MAX(side >> level, 1);
}

static unsigned char *texel_at(gf_texture *texture, uint32_t level, uint32_t x, uint32_t y,
                               uint32_t z)
{
    const ferry_image_info *info = &texture->info;
    size_t row = z * ferry_format_rows(info->format, side_at(info->height, level)) +
                 ferry_format_rows(info->format, y);
    return texture->levels[level] +
           row * ferry_format_row_bytes(info->format, side_at(info->width, level)) +
           ferry_format_row_bytes(info->format, x);
}

static size_t level_bytes(const ferry_image_info *info, uint32_t level)
{
    return ferry_format_row_bytes(info->format, side_at(info->width, level)) *
           ferry_format_rows(info->format, side_at(info->height, level)) *
           side_at(info->depth, level) * info->layers;
}

static ferry_status texture_create(gf_device *device, const ferry_image_info *info,
                                   gf_texture **texture)
{
    (void)device;
    GF_TRY(owned_begin_call());
    *texture = owned_new_object(sizeof **texture + level_bytes(info, 0) * info->levels);
    if (!*texture)
        return gf_out_of_memory("the stand-in");
    (*texture)->info = *info;
    for (uint32_t level = 0; level < info->levels; level++)
        (*texture)->levels[level] = (unsigned char *)(*texture + 1) + level * level_bytes(info, 0);
    return FERRY_OK;
}

static void texture_destroy(gf_device *device, gf_texture *texture)
{
    (void)device;
    owned_free_object(texture);
}

static ferry_status prepare(gf_device *device, gf_image_access *access, const ferry_extension *next)
{
    (void)device;
    if (access->info.format == FERRY_FORMAT_RGB8 && access->direction == GF_DOWNLOAD)
        access->block_bytes = 4;
    return gf_check_no_extension(next, "ferry_copy_options");
}

static ferry_status frame_create(gf_device *device, gf_frame *frame)
{
    gf_pinned padded = frame->pinned;
    padded.size += FRAME_PADDING * ferry_format_rows(frame->format, frame->height) * frame->depth;
    GF_TRY(owned_backend.pinned_create(device, &padded));
    block *memory = frame->pinned.handle = padded.handle;
    memory->row_pitch = frame->row_pitch + FRAME_PADDING;
    memory->slice_pitch = memory->row_pitch * ferry_format_rows(frame->format, frame->height);
    return FERRY_OK;
}

static void copy_box(const gf_image_access *access, unsigned char *other, size_t row_pitch,
                     size_t slice_pitch)
{
    const gf_box *box = &access->box;
    ferry_format format = access->info.format;
    size_t bytes = ferry_format_row_bytes(format, 1);
    size_t blocks = ferry_format_rows(format, box->width);
    size_t step = access->block_bytes == bytes ? blocks : 1;
    for (uint32_t z = 0; z < box->depth; z++) {
        for (uint32_t y = 0; y < box->height; y += gf_format_block_side(format)) {
            unsigned char *texels =
                texel_at(access->texture, box->level, box->x, box->y + y, box->z + z);
            unsigned char *row = other + z * slice_pitch + ferry_format_rows(format, y) * row_pitch;
            for (size_t i = 0; i < blocks; i += step, texels += bytes, row += access->block_bytes)
                memcpy(access->direction == GF_UPLOAD ? texels : row,
                       access->direction == GF_UPLOAD ? row : texels, step * bytes);
        }
    }
}

static ferry_status image_copy(gf_device *device, const gf_image_access *access, gf_frame *frame,
                               gf_fence **fence)
{
    block *memory = frame->pinned.handle;
    owned_require(!memory->mapped, "a copy used a frame that was mapped");
    GF_TRY(owned_backend.follow(device, NULL, fence));
    (*fence)->hold = access->stream ? (*fence)->hold : 0;
    (*fence)->polls_left = (unsigned)random_below(&seed, 4);
    copy_box(access, memory->bytes, memory->row_pitch, memory->slice_pitch);
    return FERRY_OK;
}

static ferry_status snapshot(gf_device *device, const gf_image_access *access, gf_texture **copy,
                             gf_fence **fence)
{
    const gf_box *box = &access->box;
    ferry_image_info info = gf_snapshot_info(access);
    GF_TRY(texture_create(device, &info, copy));
    gf_image_access plain = *access;
    plain.block_bytes = ferry_format_row_bytes(info.format, 1);
    copy_box(&plain, (*copy)->levels[0], ferry_format_row_bytes(info.format, box->width),
             level_bytes(&info, 0) / box->depth);
    ferry_status status = owned_backend.follow(device, NULL, fence);
    if (status != FERRY_OK)
        texture_destroy(device, *copy);
    return status;
}

static uint64_t identify(const gf_texture *texture, uint32_t level)
{
    return (uintptr_t)texture->levels[level];
}

const gf_image_table owned_images = {
    .create = texture_create,
    .destroy = texture_destroy,
    .identify = identify,
    .prepare = prepare,
    .frame_create = frame_create,
    .copy = image_copy,
    .snapshot = snapshot,
};

void owned_write_image(ferry_image *image, uint32_t level, const void *texels)
{
    gf_texture *texture = gf_image_texture(image, &owned_backend);
    memcpy(texture->levels[level], texels, level_bytes(&texture->info, level));
}

void owned_paint(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4])
{
    gf_texture *texture = gf_image_texture(image, &owned_backend);
    for (uint32_t y = 0; y < rectangle->height; y++) {
        unsigned char *row = texel_at(texture, 0, rectangle->x, rectangle->y + y, 0);
        for (size_t x = 0; x < rectangle->width; x++)
            memcpy(row + 4 * x, rgba, 4);
    }
}
