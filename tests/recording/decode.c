/* Decodes H.264 to raw RGB with FFmpeg, by the matrix and range that the stream itself names. */
#include <libavcodec/avcodec.h>
#include <libswscale/swscale.h>
#include <stdio.h>

static void require(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
}

static void write_rgb(const AVFrame *frame)
{
    require(frame->colorspace != AVCOL_SPC_UNSPECIFIED, "find the matrix");
    struct SwsContext *scaler = sws_getContext(
        frame->width, frame->height, frame->format, frame->width, frame->height, AV_PIX_FMT_RGB24,
        SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    size_t size = (size_t)frame->width * (size_t)frame->height * 3;
    uint8_t *rgb = av_malloc(size + AV_INPUT_BUFFER_PADDING_SIZE);
    require(scaler && rgb, "allocate");
    const int *matrix = sws_getCoefficients((int)frame->colorspace);
    sws_setColorspaceDetails(scaler, matrix, frame->color_range == AVCOL_RANGE_JPEG, matrix, 1, 0,
                             1 << 16, 1 << 16);
    sws_scale(scaler, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height,
              (uint8_t *[4]){rgb}, (int[4]){3 * frame->width});
    require(fwrite(rgb, size, 1, stdout) == 1, "write");
    av_free(rgb);
    sws_freeContext(scaler);
}

static void decode(AVCodecContext *decoder, const AVPacket *packet)
{
    AVFrame *frame = av_frame_alloc();
    require(frame && avcodec_send_packet(decoder, packet) == 0, "decode");
    while (avcodec_receive_frame(decoder, frame) == 0)
        write_rgb(frame);
    av_frame_free(&frame);
}

int main(void)
{
    static uint8_t stream[1 << 22];
    int left = (int)fread(stream, 1, sizeof stream - AV_INPUT_BUFFER_PADDING_SIZE, stdin);
    const AVCodec *codec = avcodec_find_decoder(AV_CODEC_ID_H264);
    AVCodecContext *decoder = avcodec_alloc_context3(codec);
    AVCodecParserContext *parser = av_parser_init(AV_CODEC_ID_H264);
    AVPacket *packet = av_packet_alloc();
    require(decoder && parser && packet && avcodec_open2(decoder, codec, NULL) == 0, "start");
    const uint8_t *next = stream;
    for (int last = 0; !last;) {
        last = left == 0; /* which gets the parser's last packet */
        int used = av_parser_parse2(parser, decoder, &packet->data, &packet->size, next, left,
                                    AV_NOPTS_VALUE, AV_NOPTS_VALUE, 0);
        next += used;
        left -= used;
        if (packet->size > 0)
            decode(decoder, packet);
    }
    decode(decoder, NULL);
    av_packet_free(&packet);
    av_parser_close(parser);
    avcodec_free_context(&decoder);
    return 0;
}
