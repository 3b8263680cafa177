#include "recorder.h"

#include <errno.h>
#include <libavcodec/avcodec.h>
#include <pthread.h>

#define FRAMES_PER_SECOND 60

struct recorder {
    ferry_conversion nv12;
    ferry_capture *capture;
    AVCodecContext *encoder;
    const char *path;
    FILE *file;
    pthread_t thread;
};

static void check_av(int result, const char *function)
{
    if (result < 0)
        die(function, av_err2str(result));
}

static void *not_null(void *allocated)
{
    if (!allocated)
        die("recording", "out of memory");
    return allocated;
}

static AVCodecContext *open_encoder(uint32_t width, uint32_t height)
{
    const AVCodec *codec = avcodec_find_encoder(AV_CODEC_ID_H264);
    if (!codec)
        die("FFmpeg", "this build has no H.264 encoder");
    AVCodecContext *encoder = not_null(avcodec_alloc_context3(codec));
    encoder->width = (int)width;
    encoder->height = (int)height;
    encoder->time_base = (AVRational){1, FRAMES_PER_SECOND};
    encoder->framerate = (AVRational){FRAMES_PER_SECOND, 1};
    /* The conversion's defaults, for a picture that was drawn in sRGB. */
    encoder->pix_fmt = AV_PIX_FMT_NV12;
    encoder->colorspace = AVCOL_SPC_BT709;
    encoder->color_range = AVCOL_RANGE_MPEG;
    encoder->chroma_sample_location = AVCHROMA_LOC_LEFT;
    encoder->color_primaries = AVCOL_PRI_BT709;
    encoder->color_trc = AVCOL_TRC_IEC61966_2_1;
    check_av(avcodec_open2(encoder, codec, NULL), "avcodec_open2");
    return encoder;
}

static void release_frame(void *frame, uint8_t *pixels)
{
    (void)pixels;
    ferry_frame_release(frame);
}

/* FFmpeg reads the planes where the device left them, and releases the frame when it is done. */
static AVFrame *lend(ferry_frame *frame)
{
    ferry_frame_info info = {.struct_size = sizeof info};
    check(ferry_frame_describe(frame, &info));
    AVFrame *picture = not_null(av_frame_alloc());
    picture->format = AV_PIX_FMT_NV12;
    picture->width = (int)info.width;
    picture->height = (int)info.height;
    picture->pts = (int64_t)info.sequence;
    for (uint32_t i = 0; i < info.plane_count; i++) {
        picture->data[i] = (uint8_t *)info.planes[i];
        picture->linesize[i] = (int)info.row_pitches[i];
    }
    picture->buf[0] = not_null(av_buffer_create(picture->data[0], (size_t)info.slice_pitch,
                                                release_frame, frame, AV_BUFFER_FLAG_READONLY));
    return picture;
}

/* NULL ends the stream. */
static void encode(const recorder *film, const AVFrame *picture)
{
    AVPacket *packet = not_null(av_packet_alloc());
    check_av(avcodec_send_frame(film->encoder, picture), "avcodec_send_frame");
    int result = 0;
    while ((result = avcodec_receive_packet(film->encoder, packet)) == 0) {
        if (fwrite(packet->data, (size_t)packet->size, 1, film->file) != 1)
            die(film->path, strerror(errno));
    }
    if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
        check_av(result, "avcodec_receive_packet");
    av_packet_free(&packet);
}

static void *encode_all(void *argument)
{
    const recorder *film = argument;
    ferry_frame *frame = NULL;
    ferry_status status = FERRY_OK;
    while ((status = ferry_capture_next(film->capture, FERRY_FOREVER, &frame)) == FERRY_OK) {
        AVFrame *picture = lend(frame);
        encode(film, picture);
        av_frame_free(&picture);
    }
    if (status != FERRY_ERROR_CLOSED)
        check(status);
    encode(film, NULL);
    return NULL;
}

recorder *recorder_start(ferry_context *context, const char *path, uint32_t width, uint32_t height)
{
    recorder *film = not_null(malloc(sizeof *film));
    *film = (recorder){.nv12 = {.struct_size = sizeof film->nv12,
                                .format = FERRY_FORMAT_NV12,
                                .width = width,
                                .height = height,
                                .alignment = 64}, /* for FFmpeg's vector code */
                       .path = path,
                       .file = fopen(path, "wb")};
    if (!film->file)
        die(path, strerror(errno));
    av_log_set_level(AV_LOG_WARNING);
    film->encoder = open_encoder(width, height);

    /* A film needs every frame, so a submit waits when the encoder is behind. An encoder that keeps
     * the frames that it is lent needs as many more here. */
    ferry_capture_options options = {
        .struct_size = sizeof options, .frames = 4, .wait_ns = FERRY_FOREVER};
    check(ferry_capture_create(context, &options, &film->capture));
    int error = pthread_create(&film->thread, NULL, encode_all, film);
    if (error)
        die("pthread_create", strerror(error));
    return film;
}

void recorder_add(recorder *film, ferry_image *image, uint32_t flags,
                  const ferry_copy_options *options)
{
    ferry_image_region region = {
        .struct_size = sizeof region, .flags = flags, .conversion = &film->nv12};
    check(ferry_capture_submit(film->capture, image, &region, options, 0));
}

void recorder_finish(recorder *film)
{
    check(ferry_capture_finish(film->capture));
    pthread_join(film->thread, NULL);
    avcodec_free_context(&film->encoder);
    ferry_capture_release(film->capture);
    if (fclose(film->file) != 0)
        die(film->path, strerror(errno));
    free(film);
}
