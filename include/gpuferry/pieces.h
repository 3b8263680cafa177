/* Many rows or pieces under one ticket. They are packed on the host and gathered or scattered on
 * the device, so small ones cost little. Ownership, errors and threading are as for ferry_upload().
 */
#ifndef GPUFERRY_PIECES_H
#define GPUFERRY_PIECES_H

#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A rectangle or a box of bytes. A pitch is the distance from the start of one row or slice to the
 * next, and 0 leaves no gap. Rows and slices must not overlap. The gaps are never touched. */
typedef struct ferry_strides {
    size_t struct_size;
    size_t width;  /* bytes in a row */
    size_t height; /* rows in a slice; with 0 of either, nothing moves */
    size_t depth;  /* slices; 0 is read as 1 */
    size_t host_row_pitch;
    size_t host_slice_pitch;
    size_t buffer_row_pitch;
    size_t buffer_slice_pitch;
} ferry_strides;

ferry_status ferry_upload_strided(ferry_buffer *dst, size_t offset, const void *src,
                                  const ferry_strides *strides, const ferry_copy_options *options,
                                  ferry_ticket *ticket);
ferry_status ferry_download_strided(void *dst, ferry_buffer *src, size_t offset,
                                    const ferry_strides *strides, const ferry_copy_options *options,
                                    ferry_ticket *ticket);

#define FERRY_MAX_PIECES 4194304 /* for each batch */

/* This struct is an array's element, and will not grow. An upload only reads `host`. */
typedef struct ferry_piece {
    ferry_buffer *buffer;
    size_t offset;
    void *host;
    size_t size;
} ferry_piece;

/* The pieces move in no particular order, so destinations that overlap are refused. The array is
 * read during the call and not kept. */
ferry_status ferry_upload_batch(ferry_context *context, const ferry_piece *pieces, size_t count,
                                const ferry_copy_options *options, ferry_ticket *ticket);
ferry_status ferry_download_batch(ferry_context *context, const ferry_piece *pieces, size_t count,
                                  const ferry_copy_options *options, ferry_ticket *ticket);

#define FERRY_MAX_DIMENSIONS 64

/* An array of any layout, as NumPy and DLPack describe one. Strides are in bytes, and may be
 * negative; NULL means C order with no gaps. The source may repeat elements, as with a stride of 0.
 * The destination may not: with its dimensions sorted by stride, each must step over all of the
 * smaller ones, as in any slice or transpose. The arrays are read during the call and not kept. */
typedef struct ferry_view {
    size_t struct_size;
    size_t element_size;
    size_t dimensions; /* with 0, one element moves */
    const size_t *shape;
    const ptrdiff_t *host_strides;
    const ptrdiff_t *buffer_strides;
} ferry_view;

/* `offset` and the host address are those of the element whose indices are all 0. */
ferry_status ferry_upload_view(ferry_buffer *dst, size_t offset, const void *src,
                               const ferry_view *view, const ferry_copy_options *options,
                               ferry_ticket *ticket);
ferry_status ferry_download_view(void *dst, ferry_buffer *src, size_t offset,
                                 const ferry_view *view, const ferry_copy_options *options,
                                 ferry_ticket *ticket);

/* Equal blocks, chosen by index: block host_indices[i] pairs with block buffer_indices[i]. An index
 * that is out of range, or that repeats in the destination, is refused. The arrays are read during
 * the call and not kept. */
typedef struct ferry_blocks {
    size_t struct_size;
    size_t block_size;
    size_t count;                /* of indices; at most FERRY_MAX_PIECES */
    const int64_t *host_indices; /* NULL means 0, 1, 2 and so on */
    const int64_t *buffer_indices;
    size_t host_pitch; /* from one block's start to the next; 0 leaves no gap */
    size_t buffer_pitch;
    size_t host_blocks; /* that the host memory holds; 0 is read as `count` */
} ferry_blocks;

/* `offset` and the host address are those of block 0. */
ferry_status ferry_upload_blocks(ferry_buffer *dst, size_t offset, const void *src,
                                 const ferry_blocks *blocks, const ferry_copy_options *options,
                                 ferry_ticket *ticket);
ferry_status ferry_download_blocks(void *dst, ferry_buffer *src, size_t offset,
                                   const ferry_blocks *blocks, const ferry_copy_options *options,
                                   ferry_ticket *ticket);

#ifdef __cplusplus
}
#endif
#endif
