#include "faults/sweep.h"

#include <gpuferry/pieces.h>
#include <gpuferry/tasks.h>

#include <string.h>

#define ROWS 100
#define WORDS (ROWS * KIB / 4)

static uint32_t source[WORDS];
static uint32_t back[WORDS];
static uint64_t seed;

static void finish_streams(void)
{
    pause_faults(true);
    app->finish(0);
    app->finish(1);
    pause_faults(false);
}

/* After a failure each byte is the old one or the new one, and after a refusal the old. */
static void check_buffer(ferry_buffer *buffer, size_t pitch, const unsigned char *before,
                         ferry_status submitted, ferry_status outcome)
{
    static unsigned char after[2 * sizeof source];
    const unsigned char *sent = (const unsigned char *)source;
    pause_faults(true);
    app->read(after, buffer, 0, sizeof after);
    pause_faults(false);
    for (size_t at = 0; at < sizeof after; at++) {
        bool in_rows = submitted == FERRY_OK && at / pitch < ROWS && at % pitch < KIB;
        unsigned char wanted = in_rows ? sent[at / pitch * KIB + at % pitch] : before[at];
        if (after[at] != wanted && (outcome == FERRY_OK || after[at] != before[at]))
            fail_msg("byte %zu is neither the old one nor the new", at);
    }
}

static bool inline_round_trip(ferry_context *own, ferry_buffer *buffer, ferry_queue *queue,
                              size_t pitch)
{
    static unsigned char before[2 * sizeof source];
    ferry_strides rows = {
        .struct_size = sizeof rows, .width = KIB, .height = ROWS, .buffer_row_pitch = pitch};
    ferry_ticket up = 0;
    ferry_ticket down = 0;
    if (ferry_progress(own) == FERRY_ERROR_DEVICE_LOST)
        return false;
    fill_randomly(source, sizeof source, ++seed);
    memset(before, (int)seed, sizeof before);
    memset(back, 0, sizeof back);
    pause_faults(true);
    app->write(buffer, 0, before, sizeof before);
    pause_faults(false);
    ferry_status sent =
        ferry_upload_strided(buffer, 0, source, &rows, OPTIONS(.queue = queue), &up);
    ferry_status asked = sent != FERRY_OK
                             ? sent
                             : ferry_download_strided(
                                   back, buffer, 0, &rows,
                                   OPTIONS(.queue = queue, .after = &up, .after_count = 1), &down);
    finish_streams();
    ferry_status uploaded = sent == FERRY_OK ? ferry_wait(up, FERRY_FOREVER) : sent;
    ferry_status downloaded = asked == FERRY_OK ? ferry_wait(down, FERRY_FOREVER) : asked;
    if (uploaded != FERRY_ERROR_DEVICE_LOST)
        check_buffer(buffer, pitch, before, sent, uploaded);
    if (asked != FERRY_OK)
        assert_all(back, 0, sizeof back);
    if (downloaded == FERRY_OK)
        assert_same(back, source, sizeof back);
    return downloaded == FERRY_OK;
}

static bool transfer_inline(ferry_context *own)
{
    ferry_buffer *buffer = NULL;
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = FERRY_QUEUE_INLINE};
    bool right = ferry_buffer_create(own, 2 * sizeof source, &buffer) == FERRY_OK &&
                 app->queue_create(own, 1, &options, &queue) == FERRY_OK;
    for (size_t i = 0; i < 3 && queue; i++)
        right &= inline_round_trip(own, buffer, i == 2 ? NULL : queue, KIB + i % 2);
    ferry_queue_release(queue);
    ferry_buffer_release(buffer);
    return right;
}

TEST(no_fault_makes_an_inline_transfer_leak_hang_or_lie)
{
    new_inline_queue(1);
    if (!default_queue_is_inline())
        skip_because("the runs with an inline default queue cover it");
    sweep_faults(transfer_inline);
}

static int increment(const ferry_chunk *chunk, void *unused)
{
    (void)unused;
    return app->increment(chunk->stream, chunk->output, chunk->input, chunk->count);
}

static bool run_pipeline(ferry_context *own)
{
    ferry_pipeline_options options = {sizeof options, NULL, increment, NULL, 4, 4, WORDS / 3, 2, 0};
    ferry_pipeline *pipeline = NULL;
    ferry_ticket ticket = 0;
    fill_randomly(source, sizeof source, ++seed);
    memset(back, 0, sizeof back);
    bool accepted = ferry_pipeline_create(own, &options, &pipeline) == FERRY_OK &&
                    ferry_pipeline_run(pipeline, back, source, WORDS, NULL, &ticket) == FERRY_OK;
    ferry_pipeline_release(pipeline);
    bool right = accepted && ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK;
    for (size_t i = 0; i < WORDS && (right || !accepted); i++)
        assert_true(back[i] == (right ? source[i] + 1 : 0));
    return right;
}

TEST(no_fault_makes_a_pipeline_leak_hang_or_lie)
{
    NEEDS(increment);
    if (route == FERRY_ROUTE_DRIVER)
        skip_because("the other routes cover it");
    sweep_faults(run_pipeline);
}
