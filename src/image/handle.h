/* Images, and the checking of their regions. */
#ifndef GF_IMAGE_HANDLE_H
#define GF_IMAGE_HANDLE_H

#include "engine/engine.h"

struct ferry_image {
    gf_resource resource;
    gf_texture *texture;
    ferry_image_info info;
};

/* Inside a call. Takes over `texture`, even when it fails. */
ferry_status gf_image_adopt(gf_call *call, gf_texture *texture, const ferry_image_info *info,
                            ferry_image **image);

/* NULL if the image is NULL, closed or another API's. */
gf_texture *gf_image_texture(ferry_image *image, const gf_backend *backend);

/* Sets how red and blue are swapped, if the format has them. */
bool gf_format_swap(ferry_format format, gf_texel_copy *how);

/* Where the planes of a conversion's result lie. Those that it lacks have no rows. */
typedef struct gf_planes {
    size_t count;
    size_t offsets[FERRY_MAX_PLANES];
    size_t pitches[FERRY_MAX_PLANES];
    size_t row_bytes[FERRY_MAX_PLANES];
    size_t rows[FERRY_MAX_PLANES];
    size_t extent;
    size_t padded_extent; /* with the gap after each last row, which encoders read */
} gf_planes;

/* A region that lies in its image, in rows of blocks, and its place in host memory. */
typedef struct gf_region {
    gf_box box;
    uint32_t flags;
    size_t row_bytes;
    size_t rows; /* in a slice */
    size_t row_pitch;
    size_t slice_pitch;
    size_t extent;               /* of the conversion's planes, if it has one */
    ferry_conversion conversion; /* with its size filled in; or else it has no format */
    gf_planes planes;
} gf_region;

/* ---- region.c ---- */

ferry_status gf_region_read_struct(const ferry_image_region *given, ferry_image_region *read);
ferry_status gf_region_read(const ferry_image *image, const ferry_image_region *given,
                            gf_region *region);

/* ---- recipe.c ---- */

/* Checks the conversion of a region that has its box, and completes the region. */
ferry_status gf_conversion_read(ferry_format source, const ferry_image_region *given,
                                gf_region *region);

/* The same result with every row on a cache line, and no other gaps. */
gf_planes gf_planes_aligned(const gf_planes *planes);

/* For a prepared access. The planes have no places yet. */
void gf_recipe_make(const gf_region *region, const gf_image_access *access, gf_recipe *recipe);

/* Gives them places for a device, or false if the conversion is beyond a device's kernel. */
bool gf_recipe_place(gf_recipe *recipe, const gf_planes *planes);

#endif
