/* What other processes and signals can do to a ring. */
#include "rings/feed.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *path_for(pid_t test)
{
    static char path[64];
    snprintf(path, sizeof path, "/dev/shm/gpuferry-test-%d", (int)test);
    return path;
}

#define NAMED(test) ((ferry_ring_options){.window_bytes = 64 * KIB, .path = path_for(test)})

/* The child that it leaves behind produces until it is told that the ring has gone. */
CHILD(die_with_a_producer_waiting)
{
    const char *path = path_for(getppid());
    ring_alone(NAMED(getppid()));
    int opened[2];
    assert_int_equal(pipe(opened), 0);
    if (fork() == 0) {
        ferry_producer *producer = NULL;
        void *slot = NULL;
        size_t room = 0;
        alarm(60);
        ferry_status status = ferry_producer_open(path, &producer);
        close(opened[1]);
        while (status == FERRY_OK &&
               ferry_producer_acquire(producer, FERRY_FOREVER, &slot, &room) == FERRY_OK)
            status = ferry_producer_publish(producer, 1);
        _exit(0);
    }
    close(opened[1]);
    assert_int_equal(read(opened[0], &(char){0}, 1), 0);
    raise(SIGKILL);
}

TEST(a_producer_notices_that_its_consumer_was_killed_and_removes_the_file)
{
    assert_int_not_equal(run_in_child("die_with_a_producer_waiting"), 0);
    await(access(path_for(getpid()), F_OK) != 0);
}

CHILD(die_alone)
{
    ring_alone(NAMED(getppid()));
    raise(SIGKILL);
}

TEST(a_dead_consumers_file_is_refused_by_a_producer_and_replaced_by_a_new_ring)
{
    ferry_producer *producer = NULL;
    ferry_ring *second = NULL;
    assert_int_not_equal(run_in_child("die_alone"), 0);
    assert_fails(ferry_producer_open(path_for(getpid()), &producer), FERRY_ERROR_CLOSED,
                 "has gone");
    assert_int_not_equal(run_in_child("die_alone"), 0);
    assert_int_equal(access(path_for(getpid()), F_OK), 0);
    feed *source = ring_alone(NAMED(getpid()));
    assert_fails(ferry_ring_create(context, &source->options, &second), FERRY_ERROR_SYSTEM,
                 "exists");
    feed_close(source);
}

CHILD(fork_with_a_producer_of_each_kind)
{
    for (int by_path = 0; by_path < 2; by_path++) {
        feed *source = ring_alone((ferry_ring_options){.window_bytes = 64 * KIB});
        assert_ok(ferry_ring_extend(source->ring, new_buffer(KIB)));
        assert_ok(by_path ? ferry_producer_open(source->info.path, &source->producer)
                          : ferry_ring_producer(source->ring, &source->producer));
        pid_t child = fork();
        if (child == 0) {
            bool is_right = by_path || ferry_producer_acquire(source->producer, 0, &(void *){0},
                                                              &(size_t){0}) == FERRY_ERROR_FORKED;
            ferry_producer_close(source->producer);
            _exit(!is_right);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
        assert_status(ferry_wait(source->info.end, 30 * MILLISECOND), FERRY_PENDING);
        feed_send(source, 100);
        feed_finish(source);
        assert_lands(source->info.end);
        feed_close(source);
    }
}

TEST(a_forked_child_that_closes_its_copy_of_a_producer_leaves_the_ring_alone)
{
    assert_int_equal(run_in_child("fork_with_a_producer_of_each_kind"), 0);
}

TEST(a_producer_is_told_when_the_consumer_has_ended_the_stream)
{
    feed *source = ring_alone((ferry_ring_options){.window_bytes = 64 * KIB});
    ferry_producer *producer = NULL;
    assert_ok(ferry_ring_extend(source->ring, new_buffer(KIB)));
    assert_ok(ferry_ring_end_after(source->ring, 2));
    assert_ok(ferry_producer_open(source->info.path, &producer));
    ferry_status status = FERRY_OK;
    while (status == FERRY_OK) {
        status = ferry_producer_acquire(producer, FERRY_FOREVER, &(void *){0}, &(size_t){0});
        status = status == FERRY_OK ? ferry_producer_publish(producer, 1) : status;
    }
    assert_fails(status, FERRY_ERROR_CLOSED, "has ended the stream");
    assert_lands(source->info.end);
    feed_close(source);
    assert_ok(ferry_producer_finish(producer));
    ferry_producer_close(producer);
}

CHILD(truncate_a_named_ring)
{
    feed *source = ring_alone(NAMED(getpid()));
    ferry_producer *producer = NULL;
    void *slot = NULL;
    size_t room = 0;
    assert_ok(ferry_producer_open(source->info.path, &producer));
    close(open(source->info.path, O_WRONLY | O_TRUNC));
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_PRODUCER, "corrupt");
    assert_fails(ferry_producer_acquire(producer, 0, &slot, &room), FERRY_ERROR_CLOSED,
                 "truncated");
    ferry_producer_close(producer);
    feed_close(source);
}

TEST(truncating_the_file_fails_the_ring_and_kills_neither_side)
{
    assert_int_equal(run_in_child("truncate_a_named_ring"), 0);
}

CHILD(stop_for_longer_than_the_timeout)
{
    feed *source =
        feed_open((ferry_ring_options){.window_bytes = 64 * KIB, .timeout_ns = 800 * MILLISECOND});
    assert_ok(ferry_ring_extend(source->ring, new_buffer(KIB)));
    pid_t consumer = getpid();
    pid_t resumer = fork();
    if (resumer == 0) {
        kill(consumer, SIGSTOP);
        sleep_ms(1000);
        _exit(kill(consumer, SIGCONT));
    }
    waitpid(resumer, NULL, 0);
    sleep_ms(20);
    feed_send(source, 100);
    feed_finish(source);
    assert_lands(source->info.end);
    feed_close(source);
}

TEST(time_for_which_the_process_was_stopped_does_not_count_as_a_stall)
{
    assert_int_equal(run_in_child("stop_for_longer_than_the_timeout"), 0);
}

static ferry_ring *doomed;
static _Atomic ferry_status closed_in_callback;

static void close_and_destroy(uint32_t marker, void *unused)
{
    (void)marker, (void)unused;
    closed_in_callback = ferry_close(context);
    ferry_ring_destroy(doomed);
}

TEST(on_credit_cannot_close_the_context_but_can_destroy_the_ring)
{
    ferry_ring_options options = {
        .struct_size = sizeof options, .window_bytes = 64 * KIB, .on_credit = close_and_destroy};
    ferry_ring_info info = {.struct_size = sizeof info};
    ferry_producer *producer = NULL;
    assert_ok(ferry_ring_create(context, &options, &doomed));
    assert_ok(ferry_ring_describe(doomed, &info));
    assert_ok(ferry_ring_extend(doomed, new_buffer(KIB)));
    assert_ok(ferry_producer_open(info.path, &producer));
    assert_ok(ferry_producer_acquire(producer, FERRY_FOREVER, &(void *){0}, &(size_t){0}));
    assert_ok(ferry_producer_publish(producer, 1));
    assert_status(ferry_wait(info.end, FERRY_FOREVER), FERRY_ERROR_CANCELLED);
    assert_int_equal(closed_in_callback, FERRY_ERROR_WRONG_THREAD);
    ferry_producer_close(producer);
}

CHILD(reset_under_a_ring)
{
    feed *source =
        feed_open((ferry_ring_options){.window_bytes = 64 * KIB, .timeout_ns = FERRY_FOREVER});
    app->stop();
    assert_fails(ferry_wait(source->info.end, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST, "reset");
    feed_close(source);
}

TEST(a_reset_of_the_cuda_context_fails_the_ring)
{
    if (strcmp(device.api, "cuda") != 0)
        skip_because("only CUDA's context can be reset under its users");
    assert_int_equal(run_in_child("reset_under_a_ring"), 0);
}
