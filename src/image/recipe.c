/* From a ferry_conversion to its planes and its recipe, or to the reason why it makes no sense. */
#include "image/handle.h"

#define LARGEST_ALIGNMENT 4096
#define LARGEST_PLACE (SIZE_MAX / 4 / FERRY_MAX_CONVERSION_SIDE) /* so that no sum overflows */

/* A kernel counts bytes in 32 bits. And one thread filters a whole word's samples, which past this
 * many texels takes so long that a driver may reset the device or, like Mesa's, cut the loop short.
 */
#define MOST_DEVICE_BYTES (1024 * GF_MIB)
#define MOST_STEPS_FOR_WORD 40000

_Static_assert(FERRY_MAX_CONVERSION_SIDE <= GF_LONGEST_SIDE, "the filter would overflow");

typedef struct source {
    ferry_format format;
    gf_word from;
    bool blue_first;
} source;

static const source sources[] = {
    {FERRY_FORMAT_RGBA8, GF_FROM_RGBA8, false},
    {FERRY_FORMAT_BGRA8, GF_FROM_RGBA8, true},
    {FERRY_FORMAT_RGB10A2, GF_FROM_RGB10A2, false},
    {FERRY_FORMAT_BGR10A2, GF_FROM_RGB10A2, true},
    {FERRY_FORMAT_RGB8, GF_FROM_RGB8, false},
    {FERRY_FORMAT_RGB565, GF_FROM_RGB565, false},
    {FERRY_FORMAT_RG11B10F, GF_FROM_RG11B10F, false},
    {FERRY_FORMAT_RGBA16, GF_FROM_RGBA16, false},
    {FERRY_FORMAT_RGBA16F, GF_FROM_RGBA16F, false},
    {FERRY_FORMAT_RGBA32F, GF_FROM_RGBA32F, false},
    {FERRY_FORMAT_D16, GF_FROM_D16, false},
    {FERRY_FORMAT_D24, GF_FROM_D24_LOW, false},
    {FERRY_FORMAT_D32, GF_FROM_D32, false},
    {FERRY_FORMAT_D32F, GF_FROM_D32F, false},
    /* What CUDA and OpenCL have for depth. */
    {FERRY_FORMAT_R16, GF_FROM_D16, false},
    {FERRY_FORMAT_R32F, GF_FROM_D32F, false},
};

typedef struct result {
    ferry_format format;
    gf_word planes[FERRY_MAX_PLANES];
} result;

static const result results[] = {
    {FERRY_FORMAT_NV12, {GF_TO_Y8, GF_TO_CBCR8}},
    {FERRY_FORMAT_I420, {GF_TO_Y8, GF_TO_CB8, GF_TO_CR8}},
    {FERRY_FORMAT_P010, {GF_TO_Y10, GF_TO_CBCR10}},
    {FERRY_FORMAT_RGB8, {GF_TO_RGB8}},
    {FERRY_FORMAT_RGBA8, {GF_TO_RGBA8}},
    {FERRY_FORMAT_BGRA8, {GF_TO_RGBA8}},
    {FERRY_FORMAT_D32F, {GF_TO_DEPTH}},
};

static const source *source_for(ferry_format format)
{
    for (size_t i = 0; i < GF_COUNT(sources); i++) {
        if (sources[i].format == format)
            return &sources[i];
    }
    return NULL;
}

static const result *result_for(ferry_format format)
{
    for (size_t i = 0; i < GF_COUNT(results); i++) {
        if (results[i].format == format)
            return &results[i];
    }
    return NULL;
}

/* ---- Checks ---- */

static ferry_status check_formats(ferry_format from, ferry_format to, uint32_t flags)
{
    if (ferry_format_rows(to, 1) == 0)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_conversion.format is %d, which is no format",
                       to);
    const source *found = source_for(from);
    bool from_depth = found && found->from >= GF_FROM_D16;
    bool to_depth = to == FERRY_FORMAT_D32F;
    const char *cause =
        !result_for(to) ? "a conversion gives NV12, I420, P010, RGB8, RGBA8, BGRA8 or D32F"
        : gf_format_block_side(from) > 1        ? "the source is compressed"
        : to_depth && !from_depth               ? "the source is not depth"
        : !to_depth && gf_format_is_depth(from) ? "depth has no colour"
        : !to_depth && (!found || from_depth) ? "the source has no red, green and blue from 0 to 1"
        : to_depth && (flags & FERRY_IMAGE_SWAP_RED_BLUE) ? "depth has no red and blue to swap"
                                                          : NULL;
    return cause ? gf_fail(FERRY_ERROR_UNSUPPORTED, "%s cannot be converted to %s: %s",
                           ferry_format_name(from), ferry_format_name(to), cause)
                 : FERRY_OK;
}

static ferry_status check_choice(unsigned value, unsigned last, const char *name)
{
    if (value > last)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_conversion.%s is %u, which is no ferry_%s", name,
                       value, name);
    return FERRY_OK;
}

static ferry_status check_size(const gf_box *box, ferry_conversion *conversion)
{
    if (box->depth > 1)
        return gf_fail(FERRY_ERROR_INVALID,
                       "a conversion takes one slice or layer, and the region has %u", box->depth);
    if (!conversion->width != !conversion->height)
        return gf_fail(FERRY_ERROR_INVALID,
                       "a conversion cannot have a size of zero, as in %ux%u; give both sides or "
                       "neither",
                       conversion->width, conversion->height);
    if (!conversion->width) {
        conversion->width = box->width;
        conversion->height = box->height;
    }
    if (GF_MAX(box->width, box->height) > FERRY_MAX_CONVERSION_SIDE ||
        GF_MAX(conversion->width, conversion->height) > FERRY_MAX_CONVERSION_SIDE)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "%ux%u cannot be converted to %ux%u: the longest side is %d", box->width,
                       box->height, conversion->width, conversion->height,
                       FERRY_MAX_CONVERSION_SIDE);
    return FERRY_OK;
}

/* ---- Planes ---- */

static size_t end_of(const gf_planes *planes, size_t i)
{
    return planes->offsets[i] + (planes->rows[i] - 1) * planes->pitches[i] + planes->row_bytes[i];
}

/* Fills in the pitches that are 0, the offsets if all are, and the extents. */
static void complete(gf_planes *planes, size_t alignment)
{
    bool placed = planes->offsets[0] || planes->offsets[1] || planes->offsets[2];
    for (size_t i = 0; i < planes->count; i++) {
        if (!planes->pitches[i])
            planes->pitches[i] = gf_round_up(planes->row_bytes[i], alignment);
        if (!placed)
            planes->offsets[i] = gf_round_up(planes->padded_extent, alignment);
        planes->extent = GF_MAX(planes->extent, end_of(planes, i));
        planes->padded_extent = GF_MAX(planes->padded_extent,
                                       planes->offsets[i] + planes->rows[i] * planes->pitches[i]);
    }
}

static ferry_status read_plane(const ferry_conversion *conversion, size_t i, gf_planes *planes)
{
    gf_word to = result_for(conversion->format)->planes[i];
    size_t pitch = planes->pitches[i] = conversion->row_pitches[i];
    size_t offset = planes->offsets[i] = conversion->offsets[i];
    const char *name = ferry_format_name(conversion->format);
    if (to == GF_TO_NOTHING)
        return pitch || offset
                   ? gf_fail(FERRY_ERROR_INVALID,
                             "%s has no plane %zu to give a pitch or an offset", name, i)
                   : FERRY_OK;
    planes->count++;
    planes->row_bytes[i] = (size_t)gf_elements(to, conversion->width) * gf_bytes_of(to);
    planes->rows[i] = gf_elements(to, conversion->height);
    if (pitch && pitch < planes->row_bytes[i])
        return gf_fail(FERRY_ERROR_INVALID,
                       "plane %zu is too small: its row pitch is %zu, but %u pixels of %s take %zu "
                       "bytes there",
                       i, pitch, conversion->width, name, planes->row_bytes[i]);
    if (GF_MAX(pitch, offset) > LARGEST_PLACE)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "plane %zu's pitch of %zu and offset of %zu bytes overflow", i, pitch,
                       offset);
    return FERRY_OK;
}

static ferry_status read_planes(const ferry_conversion *conversion, gf_planes *planes)
{
    size_t alignment = GF_MAX(conversion->alignment, 1);
    if (alignment > LARGEST_ALIGNMENT || (alignment & (alignment - 1)))
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_conversion.alignment is %zu, and not a power of two up to %d",
                       alignment, LARGEST_ALIGNMENT);
    for (size_t i = 0; i < FERRY_MAX_PLANES; i++)
        GF_TRY(read_plane(conversion, i, planes));
    complete(planes, alignment);
    for (size_t i = 0; i < planes->count; i++) {
        for (size_t j = 0; j < planes->count; j++) {
            if (i != j && planes->offsets[i] <= planes->offsets[j] &&
                planes->offsets[j] < end_of(planes, i))
                return gf_fail(FERRY_ERROR_INVALID,
                               "plane %zu is too small: it ends at byte %zu, but plane %zu begins "
                               "at %zu",
                               i, end_of(planes, i), j, planes->offsets[j]);
        }
    }
    return FERRY_OK;
}

gf_planes gf_planes_aligned(const gf_planes *planes)
{
    gf_planes aligned = {.count = planes->count};
    for (size_t i = 0; i < planes->count; i++) {
        aligned.row_bytes[i] = planes->row_bytes[i];
        aligned.rows[i] = planes->rows[i];
    }
    complete(&aligned, GF_CACHE_LINE);
    return aligned;
}

ferry_status gf_conversion_read(ferry_format source_format, const ferry_image_region *given,
                                gf_region *region)
{
    const uint32_t both = FERRY_CONVERT_ON_WORKERS | FERRY_CONVERT_ON_DEVICE;
    ferry_conversion *conversion = &region->conversion;
    GF_TRY(GF_READ_STRUCT(ferry_conversion, conversion, given->conversion));
    GF_TRY(gf_check_flags(conversion->flags, both, "ferry_conversion.flags"));
    if (conversion->flags == both)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_conversion.flags asks for both the workers and the device");
    GF_TRY(check_formats(source_format, conversion->format, given->flags));
    GF_TRY(check_choice(conversion->matrix, FERRY_MATRIX_BT2020, "matrix"));
    GF_TRY(check_choice(conversion->range, FERRY_RANGE_FULL, "range"));
    GF_TRY(check_choice(conversion->siting, FERRY_SITING_TOP_LEFT, "siting"));
    GF_TRY(check_size(&region->box, conversion));
    if (given->row_pitch || given->slice_pitch)
        return gf_fail(FERRY_ERROR_INVALID,
                       "a converted region has its pitches in ferry_conversion.row_pitches");
    GF_TRY(read_planes(conversion, &region->planes));
    region->extent = region->planes.extent;
    return FERRY_OK;
}

/* ---- Recipes ---- */

static void set_matrix(const ferry_conversion *conversion, gf_recipe *recipe)
{
    static const float shares[][2] = {[FERRY_MATRIX_BT709] = {0.2126F, 0.0722F},
                                      [FERRY_MATRIX_BT601] = {0.299F, 0.114F},
                                      [FERRY_MATRIX_BT2020] = {0.2627F, 0.0593F}};
    float step = conversion->format == FERRY_FORMAT_P010 ? 4 : 1;
    bool full = conversion->range == FERRY_RANGE_FULL;
    float chroma_scale = full ? 256 * step - 1 : 224 * step;
    recipe->red = shares[conversion->matrix][0];
    recipe->blue = shares[conversion->matrix][1];
    recipe->luma_scale = full ? 256 * step - 1 : 219 * step;
    recipe->luma_offset = full ? 0 : 16 * step;
    recipe->cb_scale = chroma_scale / (2 * (1 - recipe->blue));
    recipe->cr_scale = chroma_scale / (2 * (1 - recipe->red));
}

void gf_recipe_make(const gf_region *region, const gf_image_access *access, gf_recipe *recipe)
{
    const ferry_conversion *conversion = &region->conversion;
    const source *from = source_for(access->info.format);
    const gf_word *to = result_for(conversion->format)->planes;
    *recipe = (gf_recipe){
        .from = from->from,
        .texel_bytes = (gf_word)access->block_bytes,
        .source_width = region->box.width,
        .source_height = region->box.height,
        .width = conversion->width,
        .height = conversion->height,
        .flips = (region->flags & FERRY_IMAGE_FLIP) != 0,
        .swaps = from->blue_first ^ (conversion->format == FERRY_FORMAT_BGRA8) ^
                 ((region->flags & FERRY_IMAGE_SWAP_RED_BLUE) != 0),
        .chroma_x = conversion->siting == FERRY_SITING_CENTRE ? 2 : 1,
        .chroma_y = conversion->siting == FERRY_SITING_TOP_LEFT ? 1 : 2,
        .first.to = to[0],
        .second.to = to[1],
        .third.to = to[2],
    };
    if (from->from == GF_FROM_D24_LOW && access->depth_change == GF_TEXELS_SHIFT_DOWN_8)
        recipe->from = GF_FROM_D24_HIGH;
    if (from->from == GF_FROM_D24_LOW && access->depth_change == GF_TEXELS_ROUND_TO_24)
        recipe->from = GF_FROM_D24_FRACTION;
    set_matrix(conversion, recipe);
}

/* A bound on the turns of the kernel's loops, for the four elements that a word may touch. */
static size_t steps_for_word(const gf_recipe *recipe)
{
    if (recipe->first.to == GF_TO_DEPTH)
        return 4;
    size_t reach = recipe->second.to == GF_TO_NOTHING ? 2 : 4;
    size_t columns = reach * recipe->source_width / recipe->width + 3;
    size_t rows = reach * recipe->source_height / recipe->height + 3;
    return (recipe->second.to == GF_TO_NOTHING ? 2 : 4) * columns * rows;
}

bool gf_recipe_place(gf_recipe *recipe, const gf_planes *planes)
{
    if (GF_MAX(planes->padded_extent, gf_recipe_source_bytes(recipe)) > MOST_DEVICE_BYTES ||
        steps_for_word(recipe) > MOST_STEPS_FOR_WORD)
        return false;
    gf_plane *placed[] = {&recipe->first, &recipe->second, &recipe->third};
    for (size_t i = 0; i < FERRY_MAX_PLANES; i++) {
        placed[i]->offset = (gf_word)planes->offsets[i];
        placed[i]->pitch = (gf_word)planes->pitches[i];
    }
    recipe->words = (gf_word)((planes->extent + sizeof(gf_word) - 1) / sizeof(gf_word));
    return true;
}
