/* Images, and the checking of their regions. */
#ifndef GF_IMAGE_HANDLE_H
#define GF_IMAGE_HANDLE_H

#include "engine/engine.h"

struct ferry_image {
    gf_resource resource;
    gf_texture *texture;
    ferry_image_info info;
    atomic_size_t uploads; /* in flight */
};

/* Inside a call. Takes over `texture`, even when it fails. */
ferry_status gf_image_adopt(gf_call *call, gf_texture *texture, const ferry_image_info *info,
                            ferry_image **image);

/* NULL if the image is NULL, closed or another API's. */
gf_texture *gf_image_texture(ferry_image *image, const gf_backend *backend);

/* Sets how red and blue are swapped, if the format has them. */
bool gf_format_swap(ferry_format format, gf_texel_copy *how);

/* A region that lies in its image, in rows of blocks, and its place in host memory. */
typedef struct gf_region {
    gf_box box;
    uint32_t flags;
    size_t row_bytes;
    size_t rows; /* in a slice */
    size_t row_pitch;
    size_t slice_pitch;
    size_t extent;
} gf_region;

ferry_status gf_region_read(const ferry_image *image, const ferry_image_region *given,
                            gf_region *region);

#endif
