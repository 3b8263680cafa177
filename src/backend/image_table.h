/* The table of a back end that has images. The rules of backend.h hold.
 *
 * Pixels pass through *frames*, which are staging blocks with a shape. The core checks regions,
 * pools frames, cuts large images into bands, and does all that the CPU does to pixels. */
#ifndef GF_BACKEND_IMAGES_H
#define GF_BACKEND_IMAGES_H

#include "backend/backend.h"
#include "copy/conversion.h"
#include "copy/texels.h"
#include "os/os.h"

#include <gpuferry/image.h>

typedef struct gf_texture gf_texture;     /* the back end's image */
typedef struct gf_converter gf_converter; /* its compiled copy/conversion_kernel.h */

/* In texels, inside its level, and on block boundaries except at the level's edge. `z` counts
 * slices if the image's depth is above 1, and otherwise layers. */
typedef struct gf_box {
    uint32_t level;
    uint32_t x, y, z;
    uint32_t width, height, depth;
} gf_box;

typedef struct gf_frame {
    gf_pinned pinned; /* first, so that begin_access() can reach the rest */
    ferry_format format;
    uint32_t width, height, depth; /* at least those of any box that passes through it */
    uint32_t kind;                 /* the access's `frame_kind` */
    size_t row_pitch;
    size_t slice_pitch;
    gf_memory *scratch; /* for convert(), and the same for as long as the frame lasts */
} gf_frame;

/* One transfer's use of an image. */
typedef struct gf_image_access {
    gf_direction direction;
    gf_texture *texture;
    ferry_image_info info; /* with no zeros */
    gf_box box;
    /* The application's stream, where the work must go so that it sees what came before and not
     * what comes after. NULL if the queue has none, and for work that is started after the submit
     * call, when what it followed has finished. */
    gf_stream *stream;
    /* Whether this is the first and the last band of the transfer to touch the texture. */
    bool first, last;

    /* prepare() may change these. */
    size_t block_bytes; /* in a download's frames; any beyond the format's own are dropped */
    gf_texel_change depth_change; /* between frames and FERRY_FORMAT_D24 */
    uint32_t frame_kind;          /* frames that are textures are reused only within one kind */
    uint64_t own[24]; /* for whatever the later slots need of the options; at first zero */
} gf_image_access;

typedef struct gf_image_table {
    /* These two may block. destroy() also gets wrapped images and snapshots. */
    ferry_status (*create)(gf_device *device, const ferry_image_info *info, gf_texture **texture);
    void (*destroy)(gf_device *device, gf_texture *texture);

    /* A number for a level of the API's own object, which all wrappers of that object share. */
    uint64_t (*identify)(const gf_texture *texture, uint32_t level);

    /* Optional. Runs in the submit call, before anything else: refuses what the API cannot do, and
     * reads the options' extensions. Without it there may be none. */
    ferry_status (*prepare)(gf_device *device, gf_image_access *access,
                            const ferry_extension *next);

    /* Frames come from pinned_create(), and the core lays rows out on multiples of `row_alignment`
     * bytes (0 is 1) and of a block's. An API whose frames are textures has frame_create() instead:
     * it may block, pinned_destroy() undoes it, and begin_access() sets the pitches. */
    size_t row_alignment;
    ferry_status (*frame_create)(gf_device *device, gf_frame *frame);

    /* Starts to copy between the box and the frame's first rows, resolving samples on the way out.
     * Unlike the base table's copy() it may be called on several threads at once. After a failure
     * nothing that it started may still touch the frame, unless the device is lost. It may give no
     * fence if the copy is over. On a stream with no pump(), the frame may be the user's memory. */
    ferry_status (*copy)(gf_device *device, const gf_image_access *access, gf_frame *frame,
                         gf_fence **fence);

    /* Starts to copy a download's box into a new, single-sampled texture of the box's size, which
     * only copy() will read, once the fence has passed. Its `depth` is slices only if the source's
     * is. May block to allocate. */
    ferry_status (*snapshot)(gf_device *device, const gf_image_access *access, gf_texture **copy,
                             gf_fence **fence);

    /* Optional. Whether a texture that is to be converted has signed integers, normalised or not.
     */
    ferry_status (*is_signed)(gf_device *device, gf_texture *texture, bool *found);

    /* Optional together. Without them, or if the first fails, the workers convert. These two may
     * block, and where the base table has load_kernels() no submit calls the first. */
    ferry_status (*converter_create)(gf_device *device, gf_converter **converter);
    void (*converter_destroy)(gf_device *device, gf_converter *converter);
    /* Runs in the submit call. The bytes of scratch that convert() needs, or 0 if it cannot. */
    size_t (*converter_needs)(gf_device *device, gf_converter *converter,
                              const gf_image_access *access, const gf_recipe *recipe);
    /* As copy() for a whole download, but the recipe's words go to the start of the frame. On an
     * API that owns its thread, it runs in the same call as the slot above. */
    ferry_status (*convert)(gf_device *device, gf_converter *converter,
                            const gf_image_access *access, const gf_recipe *recipe, gf_frame *frame,
                            gf_fence **fence);
    /* They go to the start of the scratch instead, and once the fence has passed the core fetches
     * them with the base table's copy(). So the application's stream does not wait for the link. */
    bool converts_into_scratch;

    /* The frame for convert() always comes from pinned_create(). If its address may not begin a
     * page, this is the alignment that it does have. */
    size_t result_alignment;
    /* Optional together, and may block: a frame's scratch, where memory_create()'s would not do. */
    ferry_status (*scratch_create)(gf_device *device, const gf_frame *frame, gf_memory **scratch);
    void (*scratch_destroy)(gf_device *device, gf_memory *scratch);
} gf_image_table;

/* The room that the kernel's source takes, with its spare word. */
static inline size_t gf_recipe_source_bytes(const gf_recipe *recipe)
{
    size_t texels = (size_t)recipe->source_width * recipe->source_height;
    return gf_round_up(texels * recipe->texel_bytes + sizeof(gf_word), 256);
}

static inline size_t gf_recipe_result_bytes(const gf_recipe *recipe)
{
    return recipe->words * sizeof(gf_word);
}

/* Shaders cover a result's words with rows of groups, since one row would be too long. */
#define GF_GROUP_WORDS 128U
#define GF_GROUPS_IN_ROW 256U

static inline void gf_recipe_groups(const gf_recipe *recipe, uint32_t *columns, uint32_t *rows)
{
    uint32_t groups = (recipe->words + GF_GROUP_WORDS - 1) / GF_GROUP_WORDS;
    *rows = (groups + GF_GROUPS_IN_ROW - 1) / GF_GROUPS_IN_ROW;
    *columns = (groups + *rows - 1) / *rows;
}

/* The shape of the texture that snapshot() makes. */
ferry_image_info gf_snapshot_info(const gf_image_access *access);

/* Fills in an info's defaults and refuses an impossible one. */
ferry_status gf_image_info_read(const ferry_image_info *given, ferry_image_info *info);

/* The texels along a block's side. */
uint32_t gf_format_block_side(ferry_format format);

static inline bool gf_format_is_depth(ferry_format format)
{
    return format == FERRY_FORMAT_D16 || format == FERRY_FORMAT_D24 || format == FERRY_FORMAT_D32 ||
           format == FERRY_FORMAT_D32F;
}

static inline bool gf_format_has_planes(ferry_format format)
{
    return format == FERRY_FORMAT_NV12 || format == FERRY_FORMAT_I420 ||
           format == FERRY_FORMAT_P010;
}

#endif
