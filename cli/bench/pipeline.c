/* `gpuferry bench --pipeline`: upload, kernel and download side by side, beside each stage alone
 * and beside the three in turn. The kernel is made to last as long as a pinned upload. */
#include "baselines/load.h"
#include "bench/comparison.h"
#include "support/failure.h"
#include "support/pattern.h"
#include "support/timing.h"

#include <gpuferry/tasks.h>

#include <stdlib.h>

typedef struct both_ways {
    test_data *loads[2];
    ferry_queue *const *queues;
} both_ways;

typedef struct job {
    const session *open;
    const native_kernels *kernels;
    size_t size;
    ferry_pipeline *pipeline;
    native_launch launch; /* over the whole input, in place in `buffer` */
    ferry_buffer *buffer;
    uint32_t *input;
    uint32_t *output;
} job;

static int launch_chunk(const ferry_chunk *chunk, void *user_data)
{
    const job *work = user_data;
    work->kernels->launch(chunk->stream,
                          &(native_launch){WORKLOAD_COMPUTE, chunk->output, chunk->input,
                                           4 * chunk->count, work->launch.turns});
    return 0;
}

static bool start_pipeline(timed_method *self)
{
    const job *work = self->state;
    must(ferry_pipeline_run(work->pipeline, work->output, work->input, work->size / 4, NULL,
                            &self->ticket));
    return true;
}

static bool start_kernel(timed_method *self)
{
    const job *work = self->state;
    work->kernels->launch(work->kernels->stream(KERNEL_STREAM), &work->launch);
    return true;
}

static void finish_kernel(timed_method *self)
{
    await_stream(((job *)self->state)->kernels, KERNEL_STREAM);
}

static bool start_in_turn(timed_method *self)
{
    const job *work = self->state;
    const native_api *native = work->open->native;
    native->start(&(native_copy){UPLOAD, work->buffer, 0, work->input, work->size});
    native->finish();
    start_kernel(self);
    finish_kernel(self);
    native->start(&(native_copy){DOWNLOAD, work->buffer, 0, work->output, work->size});
    return true;
}

static void check_output(timed_method *self)
{
    const job *work = self->state;
    for (size_t i = 0; i < work->size / 4; i++)
        work->output[i]--;
    if (!pattern_consume(work->output, work->size, 0))
        die("wrong results by the method \"%s\"", self->method);
}

static bool start_both(timed_method *self)
{
    const both_ways *pair = self->state;
    ferry_ticket tickets[2];
    for (direction way = DOWNLOAD; way <= UPLOAD; way++)
        tickets[way] = test_data_submit(pair->loads[way], pair->queues[way]);
    ferry_copy_options options = {
        .struct_size = sizeof options, .after = tickets, .after_count = 2};
    must(ferry_join(pair->loads[0]->open->context, &options, &self->ticket));
    return true;
}

static void check_both(timed_method *self)
{
    for (direction way = DOWNLOAD; way <= UPLOAD; way++)
        test_data_check(((both_ways *)self->state)->loads[way], self->method);
}

static double time_upload(const test_data *pinned)
{
    double seconds[3];
    for (size_t i = 0; i < COUNT(seconds); i++) {
        double start = wall_clock();
        must(ferry_wait(test_data_submit(pinned, NULL), FERRY_FOREVER));
        seconds[i] = wall_clock() - start;
    }
    test_data_check(pinned, "pinned");
    return median(seconds, COUNT(seconds));
}

static void prepare(job *work, double kernel_seconds)
{
    ferry_context *context = work->open->context;
    ferry_pipeline_options options = {.struct_size = sizeof options,
                                      .kernel = launch_chunk,
                                      .user_data = work,
                                      .input_element_bytes = 4,
                                      .output_element_bytes = 4};
    must(ferry_pipeline_create(context, &options, &work->pipeline));
    must(ferry_buffer_create(context, work->size, &work->buffer));
    void *handle = work->kernels->handle(work->buffer);
    work->launch = (native_launch){WORKLOAD_COMPUTE, handle, handle, work->size, 0};
    fit_turns(work->kernels, &work->launch, kernel_seconds);
    work->input = allocate(work->size, 1);
    work->output = allocate(work->size, 1);
    pattern_fill(work->input, work->size, 0);
    pattern_consume(work->output, work->size, 0);
}

static void compare(comparisons *all, size_t size, ferry_queue *const queues[2])
{
    job work = {all->open, session_kernels(all->open, "--pipeline"), .size = size};
    both_ways pageable = {.queues = queues};
    both_ways pinned = {.queues = queues};
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        pageable.loads[way] = test_data_create_flat(all->open, size, HOST_PAGEABLE, way);
        pinned.loads[way] = test_data_create_flat(all->open, size, HOST_PINNED_BY_FERRY, way);
    }
    prepare(&work, time_upload(pinned.loads[UPLOAD]));
    timed_method timed_methods[] = {
        {"gpuferry", size, .start = start_pipeline, .after = check_output, .state = &work},
        {"kernel alone", size, .start = start_kernel, .finish = finish_kernel, .state = &work},
        {"both copies", size, .start = start_both, .after = check_both, .state = &pageable},
        {"both copies, pinned", size, .start = start_both, .after = check_both, .state = &pinned},
        {"driver, in turn", size, .start = start_in_turn, .after = check_output, .state = &work},
    };
    compare_methods(all, "pipeline", NULL, "Pipeline", timed_methods, COUNT(timed_methods));
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        test_data_destroy(pageable.loads[way]);
        test_data_destroy(pinned.loads[way]);
    }
    ferry_pipeline_release(work.pipeline);
    ferry_buffer_release(work.buffer);
    free(work.input);
    free(work.output);
}

void comparisons_pipeline(comparisons *all)
{
    ferry_queue *queues[2];
    for (size_t i = 0; i < COUNT(queues); i++)
        must(ferry_queue_create(all->open->context, NULL, &queues[i]));
    for (size_t i = 0; i < all->size_count; i++)
        compare(all, (all->sizes[i] + 3) / 4 * 4, queues);
    for (size_t i = 0; i < COUNT(queues); i++)
        ferry_queue_release(queues[i]);
}
