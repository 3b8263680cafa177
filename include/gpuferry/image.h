/* Textures and framebuffers, to and from host memory without stalling the renderer. Each API's
 * header wraps the application's images. Errors and threading are as in gpuferry.h.
 *
 * Row order. On every API the first row in host memory is the image's row `y`, numbered as the
 * API's own uploads and texel fetches number it. OpenGL draws row 0 at the bottom of the picture
 * and the others at the top, so a picture rendered by OpenGL wants FERRY_IMAGE_FLIP.
 */
#ifndef GPUFERRY_IMAGE_H
#define GPUFERRY_IMAGE_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How texels lie in host memory. Only a conversion interprets bits, so normalised, sRGB, signed and
 * unsigned variants share a format. X(name, value, bytes in a block, its width and height).
 *
 * NV12, I420 and P010 are results of a conversion, and no image has them. Their bytes are those of
 * the luma plane; ferry_image_measure() gives the rest. */
#define FERRY_FORMAT_LIST(X)                                                              \
    X(R8, 1, 1, 1)                                                                        \
    X(RG8, 2, 2, 1)                                                                       \
    X(RGB8, 3, 3, 1)                                                                      \
    X(RGBA8, 4, 4, 1)                                                                     \
    X(BGRA8, 5, 4, 1)                                                                     \
    X(RGB10A2, 6, 4, 1) /* red in the lowest bits */                                      \
    X(BGR10A2, 7, 4, 1)                                                                   \
    X(RG11B10F, 8, 4, 1)                                                                  \
    X(R16, 9, 2, 1)                                                                       \
    X(RG16, 10, 4, 1)                                                                     \
    X(RGBA16, 11, 8, 1)                                                                   \
    X(R16F, 12, 2, 1)                                                                     \
    X(RG16F, 13, 4, 1)                                                                    \
    X(RGBA16F, 14, 8, 1)                                                                  \
    X(R32, 15, 4, 1)                                                                      \
    X(RG32, 16, 8, 1)                                                                     \
    X(RGBA32, 17, 16, 1)                                                                  \
    X(R32F, 18, 4, 1)                                                                     \
    X(RG32F, 19, 8, 1)                                                                    \
    X(RGBA32F, 20, 16, 1)                                                                 \
    X(D16, 21, 2, 1)                                                                      \
    X(D24, 22, 4, 1) /* in the lowest bits; the rest are zero, and no stencil is moved */ \
    X(D32F, 23, 4, 1)                                                                     \
    X(BC1, 24, 8, 4)                                                                      \
    X(BC2, 25, 16, 4)                                                                     \
    X(BC3, 26, 16, 4)                                                                     \
    X(BC4, 27, 8, 4)                                                                      \
    X(BC5, 28, 16, 4)                                                                     \
    X(BC6H, 29, 16, 4)                                                                    \
    X(BC7, 30, 16, 4)                                                                     \
    X(RGB565, 31, 2, 1) /* red in the highest bits */                                     \
    X(D32, 32, 4, 1)    /* normalised */                                                  \
    X(NV12, 33, 1, 1)   /* Y, then Cb and Cr by turns for each 2x2 pixels */              \
    X(I420, 34, 1, 1)   /* Y, then Cb, then Cr */                                         \
    X(P010, 35, 2, 1)   /* as NV12, with 10 bits at the top of 16 */

#define FERRY_FORMAT_VALUE(name, value, bytes, side) FERRY_FORMAT_##name = (value),
typedef enum ferry_format {
    FERRY_FORMAT_NONE = 0,
    FERRY_FORMAT_LIST(FERRY_FORMAT_VALUE)
} ferry_format;
#undef FERRY_FORMAT_VALUE

/* Such as "RGBA8". Never NULL. */
const char *ferry_format_name(ferry_format format);

/* The bytes in a row of `width` texels, and the rows that `height` texels make. A row of a
 * block-compressed format is a row of blocks. 0 for what is not a format. */
size_t ferry_format_row_bytes(ferry_format format, uint32_t width);
size_t ferry_format_rows(ferry_format format, uint32_t height);

typedef struct ferry_image ferry_image;

#define FERRY_MAX_IMAGE_SIDE 262144

typedef struct ferry_image_info {
    size_t struct_size;
    ferry_format format;
    uint32_t width;
    uint32_t height; /* from here on, 0 is read as 1 */
    uint32_t depth;  /* slices of a volume, which halve with each level */
    uint32_t layers; /* of an array; a cube has six for its faces, +X -X +Y -Y +Z -Z */
    uint32_t levels;
    uint32_t samples;
    uint32_t flags; /* none yet */
} ferry_image_info;

/* Allocates an image with unspecified contents. May block in the driver. */
ferry_status ferry_image_create(ferry_context *context, const ferry_image_info *info,
                                ferry_image **image);

/* Gives up the handle without waiting. Transfers already submitted finish first. NULL does
 * nothing. */
void ferry_image_release(ferry_image *image);

ferry_status ferry_image_describe(const ferry_image *image, ferry_image_info *info);

/* ---- Conversion on the way out ---- */

#define FERRY_MAX_PLANES 3
#define FERRY_MAX_CONVERSION_SIDE 32768 /* of the region, and of the result */

typedef enum ferry_matrix {
    FERRY_MATRIX_BT709 = 0,
    FERRY_MATRIX_BT601 = 1,
    FERRY_MATRIX_BT2020 = 2 /* non-constant luminance */
} ferry_matrix;

typedef enum ferry_range {
    FERRY_RANGE_LIMITED = 0, /* at 8 bits, luma from 16 to 235 and chroma from 16 to 240 */
    FERRY_RANGE_FULL = 1
} ferry_range;

/* Where a chroma sample lies in its 2x2 pixels of the result. */
typedef enum ferry_siting {
    FERRY_SITING_LEFT = 0,    /* on the left column, between the rows, as H.264 assumes */
    FERRY_SITING_CENTRE = 1,  /* as in JPEG */
    FERRY_SITING_TOP_LEFT = 2 /* as in BT.2020 */
} ferry_siting;

/* By default a GPU converts if it can, and otherwise the copy workers do. */
enum {
    FERRY_CONVERT_ON_WORKERS = 1 << 0,
    /* Also a software driver, which is far slower than the workers. On CUDA and OpenCL the first
     * call then waits for a kernel to load, which may wait for the application's. */
    FERRY_CONVERT_ON_DEVICE = 1 << 1
};

/* What a download, a borrow or a capture makes of its region, after flipping and swapping it. It is
 * read during the call only.
 *
 * Colour is taken as it is stored, clamped to [0, 1]: transfer function and primaries do not
 * change. Scaling uses a triangle filter, which widens as the picture shrinks. Depth is never
 * mixed: each pixel has the texel under its centre. */
typedef struct ferry_conversion {
    size_t struct_size;
    /* NV12, I420, P010, RGB8, RGBA8 or BGRA8 from a format with red, green and blue. D32F from a
     * depth format, R16 or R32F. */
    ferry_format format;
    uint32_t width; /* give both, or neither for the region's own size */
    uint32_t height;
    ferry_matrix matrix; /* these three are for NV12, I420 and P010 */
    ferry_range range;
    ferry_siting siting;
    uint32_t flags;     /* FERRY_CONVERT_ bits */
    uint32_t alignment; /* of the pitches and offsets left at 0: a power of two, up to 4096 */
    size_t row_pitches[FERRY_MAX_PLANES]; /* in bytes; 0 is the least that the alignment allows */
    /* Of each plane from the start of the memory. With all at 0, each plane follows the last. */
    size_t offsets[FERRY_MAX_PLANES];
} ferry_conversion;

/* ---- Transfers ---- */

enum {
    FERRY_IMAGE_FLIP = 1 << 0,         /* the region's last row is the first in host memory */
    FERRY_IMAGE_SWAP_RED_BLUE = 1 << 1 /* RGBA on the device is BGRA on the host, and so on */
};

/* A part of an image, and how it lies in host memory. NULL is all of level 0, with no gaps. */
typedef struct ferry_image_region {
    size_t struct_size;
    uint32_t level;
    uint32_t x;
    uint32_t y;
    uint32_t z;     /* the first slice, layer or face */
    uint32_t width; /* for these three, 0 reaches the level's edge */
    uint32_t height;
    uint32_t depth;     /* slices, layers or faces */
    uint32_t flags;     /* FERRY_IMAGE_ bits */
    size_t row_pitch;   /* in bytes; 0 leaves no gap, and gaps are never touched */
    size_t slice_pitch; /* likewise */
    /* For reading one slice or layer. The two pitches above must then be 0. */
    const ferry_conversion *conversion;
} ferry_image_region;

/* How a download lies in host memory. Planes that the format lacks are all zeros. */
typedef struct ferry_image_layout {
    size_t struct_size;
    size_t size; /* the least that the download takes */
    ferry_format format;
    uint32_t width;
    uint32_t height;
    uint32_t plane_count;
    size_t offsets[FERRY_MAX_PLANES];
    size_t row_pitches[FERRY_MAX_PLANES];
    size_t row_bytes[FERRY_MAX_PLANES];
    size_t rows[FERRY_MAX_PLANES]; /* in a slice */
} ferry_image_layout;

/* Checks a region and its conversion as a download does, and gives their layout. On any thread. */
ferry_status ferry_image_measure(const ferry_image *image, const ferry_image_region *region,
                                 ferry_image_layout *layout);

/* Starts to read a region into the `size` bytes at `dst`, which are borrowed until the ticket ends.
 * A multisampled image is resolved.
 *
 * The pixels are those that the work on the queue's stream so far will leave, whatever is drawn
 * next, and so the download cannot be cancelled. The exception is a download that has to wait, for
 * `options->after` or a launch on its queue, or that finds an upload to the image in flight: it
 * reads when its turn on its queue comes.
 *
 * The first few transfers of a size allocate pinned frames, which blocks; later ones reuse them. An
 * image that finds no room in ferry_open_options.frame_bytes is copied in device memory first. With
 * no room for that either, or with a conversion, the call gives FERRY_ERROR_BUSY. */
ferry_status ferry_image_download(void *dst, size_t size, ferry_image *src,
                                  const ferry_image_region *region,
                                  const ferry_copy_options *options, ferry_ticket *ticket);

/* Starts to write a region. On the default queue of an attached CUDA or OpenCL context, the
 * stream's next command sees it: the pixels are packed in the call, which lasts until they have
 * landed if they do not fit a frame. On any other queue, the region is being written until the
 * ticket ends. */
ferry_status ferry_image_upload(ferry_image *dst, const ferry_image_region *region, const void *src,
                                size_t size, const ferry_copy_options *options,
                                ferry_ticket *ticket);

/* ---- Borrowed frames ---- */

typedef struct ferry_frame ferry_frame;

/* Like ferry_image_download(), but the pixels stay in gpuferry's memory, and the CPU touches them
 * only to do what the device cannot. The region's pitches must be left out, and without a
 * conversion FERRY_IMAGE_SWAP_RED_BLUE too. Release the frame whether or not its ticket succeeds.
 * Gives FERRY_ERROR_BUSY while other frames fill the limit. */
ferry_status ferry_image_borrow(ferry_image *src, const ferry_image_region *region,
                                const ferry_copy_options *options, ferry_frame **frame,
                                ferry_ticket *ticket);

typedef enum ferry_converter {
    FERRY_CONVERTER_NONE = 0,
    FERRY_CONVERTER_DEVICE = 1,
    FERRY_CONVERTER_WORKERS = 2
} ferry_converter;

typedef struct ferry_frame_info {
    size_t struct_size;
    const void *pixels; /* the first row; valid until the frame is released or its context closed */
    ptrdiff_t row_pitch; /* negative with FERRY_IMAGE_FLIP and no conversion */
    ptrdiff_t slice_pitch;
    ferry_format format; /* which gives the channel order */
    uint32_t width;
    uint32_t height;
    uint32_t depth;
    uint64_t time_ns;  /* of the call that asked for it, on the system's monotonic clock */
    uint64_t sequence; /* from a capture: counts from 0, dropped frames included */
    uint64_t tag;      /* from a capture: the caller's own value */
    /* The first of each repeats `pixels` and `row_pitch`. A conversion's gaps hold anything. */
    const void *planes[FERRY_MAX_PLANES];
    ptrdiff_t row_pitches[FERRY_MAX_PLANES];
    uint32_t plane_count;
    ferry_converter converter; /* for a download, see its ticket's `route_reason` */
    ferry_matrix matrix;       /* these three repeat the conversion's */
    ferry_range range;
    ferry_siting siting;
    uint32_t flags; /* none yet */
} ferry_frame_info;

/* On any thread. Gives the ticket's status, and fills in `info` only on FERRY_OK. */
ferry_status ferry_frame_describe(ferry_frame *frame, ferry_frame_info *info);

/* Gives the frame back without waiting, on any thread and at any time. NULL does nothing. */
void ferry_frame_release(ferry_frame *frame);

/* ---- Capture: a renderer's frames, in order, to any thread ---- */

typedef struct ferry_capture ferry_capture;

#define FERRY_MAX_CAPTURE_FRAMES 1024

typedef struct ferry_capture_options {
    size_t struct_size;
    const ferry_extension *next;
    uint32_t frames; /* that may be in flight, waiting or with the consumer at once. Default: 3 */
    uint32_t flags;  /* none yet */
    /* How long a submit waits for a free frame, before it drops its own. Default: not at all. With
     * FERRY_FOREVER none is dropped, and another thread must be the consumer. */
    uint64_t wait_ns;
} ferry_capture_options;

/* Makes a capture, which the caller releases. It pins no memory until a frame is submitted. */
ferry_status ferry_capture_create(ferry_context *context, const ferry_capture_options *options,
                                  ferry_capture **capture);

/* Borrows a frame from `src`, which may differ in size and format from call to call, and may be
 * released at once. A dropped frame gives FERRY_ERROR_BUSY and is counted. */
ferry_status ferry_capture_submit(ferry_capture *capture, ferry_image *src,
                                  const ferry_image_region *region,
                                  const ferry_copy_options *options, uint64_t tag);

/* Hands the oldest frame to the caller, who releases it. Gives FERRY_PENDING when the time is up, a
 * frame's failure in its place, and FERRY_ERROR_CLOSED after the last frame of a finished capture.
 * Frames land only while an API's owning thread makes gpuferry calls, as its next submit is. */
ferry_status ferry_capture_next(ferry_capture *capture, uint64_t timeout_ns, ferry_frame **frame);

/* Takes no more frames, and waits until those in flight have landed. */
ferry_status ferry_capture_finish(ferry_capture *capture);

typedef struct ferry_capture_stats {
    size_t struct_size;
    uint64_t submitted; /* the sum of the next four */
    uint64_t waiting;
    uint64_t delivered;
    uint64_t dropped;
    uint64_t failed;
} ferry_capture_stats;

ferry_status ferry_capture_read_stats(ferry_capture *capture, ferry_capture_stats *stats);

/* Gives back the frames that were not handed out; the others stay valid. No thread may be in a call
 * on the capture. NULL does nothing. */
void ferry_capture_release(ferry_capture *capture);

#ifdef __cplusplus
}
#endif
#endif
