/* The kinds of round trip. Each releases what it can while its operations are still in flight. */
#include "soak/scenario.h"

#include <gpuferry/pieces.h>

#include <string.h>

#define MOST_PIECES 300

static ferry_buffer *make_buffer(size_t size)
{
    ferry_buffer *buffer = NULL;
    REQUIRE_OK(ferry_buffer_create(context, size, &buffer));
    return buffer;
}

static void expect_copy(scenario *job, size_t offset, size_t size)
{
    memcpy(job->expected + offset, job->source + offset, size);
}

static void expect_increment(scenario *job)
{
    for (size_t at = 0; at + 4 <= job->size; at += 4) {
        uint32_t word = 0;
        memcpy(&word, job->source + at, 4);
        word++;
        memcpy(job->expected + at, &word, 4);
    }
}

static void send_up(scenario *job, ferry_buffer *buffer, size_t offset, size_t size)
{
    accepted(job,
             ferry_upload(buffer, offset, job->source, size, next_options(job), next_ticket(job)));
}

static void bring_back(scenario *job, ferry_buffer *buffer, size_t offset, size_t size)
{
    job->writer = job->step_count;
    accepted(job, ferry_download(job->result, buffer, offset, size, next_options(job),
                                 next_ticket(job)));
}

static void go_flat(scenario *job)
{
    size_t offset = random_size(&job->owner->seed, 100);
    ferry_buffer *buffer = make_buffer(offset + job->size);
    send_up(job, buffer, offset, job->size);
    if (!job->is_inline && roll(job->owner, 2))
        accepted(job, ferry_join(context, next_options(job), next_ticket(job)));
    bring_back(job, buffer, offset, job->size);
    ferry_buffer_release(buffer);
    expect_copy(job, 0, job->size);
}

static void go_strided(scenario *job)
{
    size_t pitch = 1 + job->size / 500 + roll(job->owner, job->size / 2);
    ferry_strides rows = {.struct_size = sizeof rows,
                          .width = 1 + roll(job->owner, pitch),
                          .height = job->size / pitch,
                          .host_row_pitch = pitch};
    rows.buffer_row_pitch = rows.width + roll(job->owner, 3);
    ferry_buffer *buffer = make_buffer(rows.buffer_row_pitch * rows.height);
    accepted(job, ferry_upload_strided(buffer, 0, job->source, &rows, next_options(job),
                                       next_ticket(job)));
    job->writer = job->step_count;
    accepted(job, ferry_download_strided(job->result, buffer, 0, &rows, next_options(job),
                                         next_ticket(job)));
    ferry_buffer_release(buffer);
    for (size_t row = 0; row < rows.height; row++)
        expect_copy(job, row * pitch, rows.width);
}

static void go_in_pieces(scenario *job)
{
    ferry_buffer *buffers[] = {make_buffer(job->size), make_buffer(job->size)};
    ferry_piece pieces[MOST_PIECES];
    size_t count = 1 + random_size(&job->owner->seed, MOST_PIECES - 1);
    size_t share = job->size / count;
    for (size_t i = 0; i < count; i++) {
        pieces[i] = (ferry_piece){buffers[roll(job->owner, 2)], (count - 1 - i) * share,
                                  job->source + i * share, roll(job->owner, share + 1)};
        expect_copy(job, i * share, pieces[i].size);
    }
    accepted(job, ferry_upload_batch(context, pieces, count, next_options(job), next_ticket(job)));
    for (size_t i = 0; i < count; i++)
        pieces[i].host = job->result + i * share;
    job->writer = job->step_count;
    accepted(job,
             ferry_download_batch(context, pieces, count, next_options(job), next_ticket(job)));
    ferry_buffer_release(buffers[0]);
    ferry_buffer_release(buffers[1]);
}

static void read_image(scenario *job, ferry_image *image, size_t size)
{
    const ferry_copy_options *options = next_options(job);
    if (roll(job->owner, 2)) {
        accepted(job, ferry_image_borrow(image, NULL, options, &job->frame, next_ticket(job)));
    } else if (accepted(job, ferry_image_download(job->result, size, image, NULL, options,
                                                  next_ticket(job)))) {
        job->writer = job->step_count - 1;
        expect_copy(job, 0, size);
    }
}

static void go_as_image(scenario *job)
{
    size_t texels = job->size / 4;
    size_t width = 1 + texels / 2048 + roll(job->owner, texels < 1024 ? texels : 1024);
    ferry_image_info info = {.struct_size = sizeof info,
                             .format = FERRY_FORMAT_RGBA8,
                             .width = (uint32_t)width,
                             .height = (uint32_t)(texels / width)};
    size_t size = 4 * width * info.height;
    ferry_image *image = NULL;
    REQUIRE_OK(ferry_image_create(context, &info, &image));
    if (accepted(job, ferry_image_upload(image, NULL, job->source, size, next_options(job),
                                         next_ticket(job))))
        read_image(job, image, size);
    ferry_image_release(image);
}

static int increment_scenario(void *stream, void *data)
{
    const scenario *job = data;
    return app->increment(stream, job->handles[1], job->handles[0], job->size / 4);
}

static void go_through_kernel(scenario *job)
{
    size_t size = job->size / 4 * 4;
    for (size_t i = 0; i < 2; i++) {
        job->buffers[i] = make_buffer(size);
        job->handles[i] = app->handle_of(job->buffers[i]);
    }
    send_up(job, job->buffers[0], 0, size);
    accepted(job,
             ferry_launch(context, increment_scenario, job, next_options(job), next_ticket(job)));
    bring_back(job, job->buffers[1], 0, size);
    expect_increment(job);
}

static int increment_chunk(const ferry_chunk *chunk, void *unused)
{
    (void)unused;
    return app->increment(chunk->stream, chunk->output, chunk->input, chunk->count);
}

static void go_through_pipeline(scenario *job)
{
    size_t words = job->size / 4;
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .kernel = increment_chunk,
                                      .input_element_bytes = 4,
                                      .output_element_bytes = 4,
                                      .chunk_elements = 1 + words / (1 + roll(job->owner, 12)),
                                      .chunks = 2 + (uint32_t)roll(job->owner, 3)};
    ferry_pipeline *pipeline = NULL;
    REQUIRE_OK(ferry_pipeline_create(context, &options, &pipeline));
    accepted(job, ferry_pipeline_run(pipeline, job->result, job->source, words, next_options(job),
                                     next_ticket(job)));
    ferry_pipeline_release(pipeline);
    expect_increment(job);
}

void submit_trip(scenario *job)
{
    void (*trips[6])(scenario *) = {go_flat, go_strided, go_in_pieces};
    size_t count = 3;
    if (!job->is_inline && app->write_image)
        trips[count++] = go_as_image;
    if (!job->is_inline && app->increment) {
        trips[count++] = go_through_kernel;
        trips[count++] = go_through_pipeline;
    }
    trips[roll(job->owner, count)](job);
}
