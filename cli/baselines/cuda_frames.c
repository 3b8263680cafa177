/* A program that makes its frames in a CUDA array, and reads them into pinned memory. */
#include "baselines/cuda.h"
#include "baselines/frames.h"
#include "support/failure.h"

/* An array that a stream of its own draws into. */
typedef struct canvas {
    CUstream stream;
    CUdeviceptr rows;
    CUarray array;
} canvas;

static size_t frame_width, frame_height;
static canvas screen;
static ferry_queue *following;
static struct slot {
    canvas own; /* so that the link never waits for a draw */
    void *pixels;
} slots[FRAMES_IN_FLIGHT];

static canvas canvas_create(void)
{
    canvas made;
    CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = frame_width,
                                     .Height = frame_height,
                                     .Format = CU_AD_FORMAT_UNSIGNED_INT8,
                                     .NumChannels = 4};
    CU(StreamCreate, &made.stream, CU_STREAM_NON_BLOCKING);
    CU(MemAlloc, &made.rows, frame_width * frame_height * 4);
    CU(Array3DCreate, &made.array, &shape);
    return made;
}

static void canvas_destroy(const canvas *doomed)
{
    CU(StreamSynchronize, doomed->stream);
    CU(ArrayDestroy, doomed->array);
    CU(MemFree, doomed->rows);
    CU(StreamDestroy, doomed->stream);
}

static void copy_frame(CUDA_MEMCPY3D copy, CUstream stream)
{
    copy.WidthInBytes = copy.srcPitch = copy.dstPitch = frame_width * 4;
    copy.Height = copy.srcHeight = copy.dstHeight = frame_height;
    copy.Depth = 1;
    CU(Memcpy3DAsync, &copy, stream);
}

static void draw_on(const canvas *target, uint32_t colour)
{
    CU(MemsetD32Async, target->rows, colour, frame_width * frame_height, target->stream);
    copy_frame((CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                               .srcDevice = target->rows,
                               .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                               .dstArray = target->array},
               target->stream);
}

/* ---- The renderer ---- */

static ferry_image *open_renderer(ferry_context *context, uint32_t width, uint32_t height)
{
    frame_width = width;
    frame_height = height;
    screen = canvas_create();
    ferry_image *image = NULL;
    must(ferry_cuda_queue_create(context, screen.stream, NULL, &following));
    must(ferry_cuda_image_wrap(context, screen.array, &image));
    return image;
}

static void close_renderer(void)
{
    ferry_queue_release(following);
    canvas_destroy(&screen);
}

static const ferry_extension *draw(uint32_t colour)
{
    draw_on(&screen, colour);
    return NULL;
}

static ferry_queue *queue(void)
{
    return following;
}

/* ---- The reader ---- */

static bool open_pinned(uint32_t width, uint32_t height)
{
    for (struct slot *slot = slots; slot < slots + COUNT(slots); slot++) {
        slot->own = canvas_create();
        CU(MemHostAlloc, &slot->pixels, (size_t)width * height * 4, 0);
    }
    return true;
}

static void close_pinned(void)
{
    for (struct slot *slot = slots; slot < slots + COUNT(slots); slot++) {
        canvas_destroy(&slot->own);
        CU(MemFreeHost, slot->pixels);
    }
}

static void start_pinned(int index, uint32_t colour, void *dst)
{
    (void)dst;
    const struct slot *slot = &slots[index];
    draw_on(&slot->own, colour);
    copy_frame((CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                               .srcArray = slot->own.array,
                               .dstMemoryType = CU_MEMORYTYPE_HOST,
                               .dstHost = slot->pixels},
               slot->own.stream);
}

static const void *finish_pinned(int index)
{
    CU(StreamSynchronize, slots[index].own.stream);
    return slots[index].pixels;
}

static const frame_reader pinned = {"pinned", open_pinned, close_pinned, start_pinned,
                                    finish_pinned};

const native_frames cuda_frames = {.open = open_renderer,
                                   .close = close_renderer,
                                   .draw = draw,
                                   .queue = queue,
                                   .readers = {&pinned}};
