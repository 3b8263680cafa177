/* Transfers that the application's stream waits for. */
#include "support/fixture.h"

#include "support/pages.h"

#include <stdlib.h>
#include <string.h>

static bool is_hip(void)
{
    return strcmp(device.api, "hip") == 0;
}

/* Memory that an inline submit can take without blocking. */
static unsigned char *new_unblocking_host(size_t size)
{
    if (has_capability(FERRY_CAPABILITY_STAGES_INLINE | FERRY_CAPABILITY_UNIFIED_MEMORY))
        return new_host(size);
    void *memory = NULL;
    assert_ok(ferry_host_alloc(context, size, &memory));
    return memset(memory, 0, size);
}

TEST(kernel_download_upload_and_kernel_keep_the_streams_order)
{
    const size_t sizes[] = {4 * KIB, scaled(64 * MIB) + 3};
    const ferry_copy_options *on_stream = OPTIONS(.queue = new_inline_queue(1));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        unsigned char *between = new_host(size);
        ferry_buffer *first = new_buffer_holding(between, size);
        ferry_buffer *second = new_buffer_holding(between, size);
        app->fill(1, first, 0, size, 0x77);
        ferry_ticket down = download(between, first, 0, size, on_stream);
        app->fill(1, first, 0, size, 0x11);
        ferry_ticket up = upload(second, 0, between, size, on_stream);
        app->fill(1, second, 0, 1, 0x22);
        app->finish(1);
        assert_all(between, 0x77, size);
        const unsigned char *contents = contents_of(second);
        assert_int_equal(contents[0], 0x22);
        assert_all(contents + 1, 0x77, size - 1);
        assert_lands(up);
        assert_ok(ferry_poll(down));
    }
}

TEST(the_source_is_read_when_the_stream_gets_there)
{
    NEEDS(hold);
    ferry_queue *queue = new_inline_queue(1);
    for (size_t size = 16; size <= 4 * MIB; size *= 512) {
        unsigned char *host = new_unblocking_host(size);
        ferry_buffer *buffer = new_buffer(size);
        app->hold(1);
        ferry_ticket ticket = upload(buffer, 0, host, size, OPTIONS(.queue = queue));
        assert_status(ferry_wait(ticket, 5 * MILLISECOND), FERRY_PENDING);
        assert_status(ferry_cancel(ticket), FERRY_ERROR_BUSY);
        memset(host, 0x33, size);
        app->release(1);
        assert_lands(ticket);
        assert_all(contents_of(buffer), 0x33, size);
    }
}

TEST(a_held_stream_takes_four_times_the_budget_and_holds_up_no_other_queue)
{
    NEEDS(hold);
    size_t size = scaled(128 * MIB);
    reopen((ferry_open_options){.staging_bytes = size});
    ferry_queue *queue = new_inline_queue(1);
    unsigned char *source = new_unblocking_host(2 * size);
    unsigned char *back = new_unblocking_host(2 * size);
    fill_randomly(source, 2 * size, 1);
    ferry_buffer *buffer = new_buffer(2 * size);
    ferry_buffer *other = new_buffer(size);
    app->hold(1);
    upload(buffer, 0, source, 2 * size, OPTIONS(.queue = queue));
    ferry_ticket last = download(back, buffer, 0, 2 * size, OPTIONS(.queue = queue));
    assert_lands(upload(other, 0, source, size, NULL));
    assert_status(ferry_poll(last), FERRY_PENDING);
    app->release(1);
    app->finish(1);
    assert_same(back, source, 2 * size);
    assert_in_range(current_stats().staging_bytes, 1, size);
}

TEST(a_transfer_of_more_chunks_than_a_stream_can_queue_does_not_block)
{
    NEEDS(hold);
    reopen((ferry_open_options){.staging_bytes = 256 * KIB});
    ferry_queue *queue = new_inline_queue(1);
    size_t size = 6 * MIB + 5;
    unsigned char *source = new_unblocking_host(size);
    unsigned char *back = new_unblocking_host(size);
    fill_randomly(source, size, 1);
    ferry_buffer *buffer = new_buffer(size + 16);
    for (size_t offset = 0; offset <= 3; offset += 3) {
        memset(back, 0, size);
        if (!rig_lacks_pump) /* without which it blocks, and must still finish */
            app->hold(1);
        upload(buffer, offset, source, size, OPTIONS(.queue = queue));
        download(back, buffer, offset, size, OPTIONS(.queue = queue));
        app->release(1);
        app->finish(1);
        assert_same(back, source, size);
    }
}

TEST(many_streams_finish_when_the_last_submitted_goes_first)
{
    NEEDS(hold);
    size_t size = scaled(4 * MIB);
    ferry_queue *queues[64];
    for (int i = 0; i < 64; i++)
        queues[i] = new_inline_queue(1 + i);
    unsigned char *host =
        rig_lacks_pump ? app->pinned_alloc(64 * size) : new_unblocking_host(64 * size);
    ferry_buffer *buffer = new_buffer_holding(new_random_host(64 * size, 1), 64 * size);
    ferry_ticket tickets[64];
    for (int i = 0; i < 64; i++) {
        app->hold(1 + i);
        tickets[i] = download(host + (size_t)i * size, buffer, (size_t)i * size, size,
                              OPTIONS(.queue = queues[i]));
    }
    /* A GPU's streams share hardware queues, so there a released one may be stuck behind held ones.
     */
    for (int i = 63; i >= 0; i--) {
        app->release(1 + i);
        ferry_wait(tickets[i], rig_is_hardware || is_hip() ? MILLISECOND : FERRY_FOREVER);
    }
    for (int i = 0; i < 64; i++)
        assert_lands(tickets[i]);
    assert_same(host, contents_of(buffer), 64 * size);
}

TEST(an_inline_transfer_waits_for_another_streams_and_refuses_what_no_stream_can_wait_for)
{
    ferry_queue *first = new_inline_queue(1);
    ferry_queue *second = new_inline_queue(2);
    unsigned char *source = memset(new_unblocking_host(MIB), 0x44, MIB);
    unsigned char *back = new_unblocking_host(MIB);
    ferry_buffer *buffer = new_buffer_holding(back, MIB);
    ferry_ticket held = held_ticket();
    const ferry_copy_options *too_late = OPTIONS(.queue = second, .after = &held, .after_count = 1);
    assert_fails(ferry_download(back, buffer, 0, MIB, too_late, NULL), FERRY_ERROR_INVALID,
                 "not on a stream");
    assert_ok(ferry_cancel(held));
    assert_fails(ferry_download(back, buffer, 0, MIB, too_late, NULL), FERRY_ERROR_DEPENDENCY,
                 "CANCELLED");
    app->release(0);

    app->hold(1);
    ferry_ticket up = upload(buffer, 0, source, MIB, OPTIONS(.queue = first));
    ferry_ticket down =
        download(back, buffer, 0, MIB, OPTIONS(.queue = second, .after = &up, .after_count = 1));
    assert_status(ferry_wait(down, 5 * MILLISECOND), FERRY_PENDING);
    app->release(1);
    app->finish(2);
    assert_all(back, 0x44, MIB);
}

TEST(a_native_event_orders_another_stream_and_holds_not_the_followed_one)
{
    NEEDS(request_event);
    size_t size = 8 * MIB;
    unsigned char *host = new_unblocking_host(size);
    ferry_buffer *buffer = new_buffer_holding(host, size);
    new_inline_queue(2);
    ferry_queue *following = new_tied_queue(0, 0);
    const ferry_copy_options *with_event =
        OPTIONS(.queue = following, .next = app->request_event());
    assert_lands(upload(buffer, 0, host, 1, with_event));
    app->wait_for_event(1);

    app->hold(0);
    app->fill(0, buffer, 0, size, 0x55);
    ferry_ticket ticket = download(host, buffer, 0, size, with_event);
    app->wait_for_event(1);
    app->fill(1, buffer, 0, size, 0x66);
    upload(buffer, 0, host, 0, OPTIONS(.queue = following));
    assert_fails(ferry_upload(buffer, 0, host, 1, with_event, NULL), FERRY_ERROR_BUSY,
                 "no native event");
    assert_status(ferry_wait(ticket, 5 * MILLISECOND), FERRY_PENDING);
    app->release(0);
    app->finish(1);
    assert_all(host, 0x55, size);
    assert_lands(ticket);
}

TEST(an_unordered_transfer_with_an_event_can_be_depended_on_until_it_ends)
{
    NEEDS(request_event);
    ferry_queue *on_stream = new_inline_queue(1);
    ferry_queue *unordered = new_unordered_queue();
    size_t size = scaled(128 * MIB);
    ferry_buffer *buffer = new_buffer(size);
    const unsigned char *host = new_host(size);
    for (int i = 0; i < 16; i++) /* so that its ticket ends long after its event */
        upload(buffer, 0, host, size, OPTIONS(.queue = unordered));
    ferry_ticket ticket =
        upload(buffer, 0, NULL, 0, OPTIONS(.next = app->request_event(), .queue = unordered));
    app->wait_for_event(2);
    while (ferry_wait(ticket, MILLISECOND / 10) == FERRY_PENDING) {
        upload(buffer, 0, NULL, 0, OPTIONS(.queue = on_stream, .after = &ticket, .after_count = 1));
        app->finish(1);
    }
    assert_lands(join(OPTIONS(.queue = on_stream)));
}

TEST(an_inline_queue_needs_a_stream)
{
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = FERRY_QUEUE_INLINE};
    assert_fails(ferry_queue_create(context, &options, &queue), FERRY_ERROR_INVALID, "stream");
}

TEST(a_lost_device_ends_inline_transfers)
{
    NEEDS(lose_device);
    ferry_queue *queue = new_inline_queue(1);
    size_t size = 8 * MIB;
    unsigned char *host = new_unblocking_host(size);
    ferry_buffer *buffer = new_buffer(size);
    ferry_ticket first = download(host, buffer, 0, size, OPTIONS(.queue = queue));
    for (int i = 0; i < 100; i++)
        download(host, buffer, 0, size, OPTIONS(.queue = queue));
    app->hold(1);
    ferry_ticket last = download(host, buffer, 0, size, OPTIONS(.queue = queue));
    assert_lands(first);
    app->lose_device();
    assert_status(ferry_wait(last, FERRY_FOREVER), FERRY_ERROR_DEVICE_LOST);
    restart();
}

CHILD(exit_with_inline_work_in_flight)
{
    ferry_queue *queue = new_inline_queue(1);
    ferry_buffer *buffer = new_buffer(8 * MIB);
    unsigned char *host = new_host(8 * MIB);
    for (int i = 0; i < 20; i++)
        download(host, buffer, 0, 8 * MIB, OPTIONS(.queue = queue));
}

TEST(a_process_can_exit_with_inline_work_in_flight)
{
    new_inline_queue(1);
    assert_int_equal(run_in_child("exit_with_inline_work_in_flight"), 0);
}

static struct {
    unsigned char *memory;
    size_t size;
} global;

static void free_global(void)
{
    guarded_free(global.memory, global.size);
    sleep_ms(100);
}

/* Like a static object's destructor, the handler comes before gpuferry's own. */
CHILD(exit_and_free_the_destination)
{
    global.size = 8 * MIB;
    global.memory = guarded_alloc(global.size);
    ferry_queue *queue = new_inline_queue(1);
    ferry_buffer *buffer = new_buffer(global.size);
    atexit(free_global);
    for (int i = 0; i < 10; i++)
        download(global.memory, buffer, 0, global.size, OPTIONS(.queue = queue));
}

TEST(exit_handlers_may_free_the_memory_of_inline_transfers)
{
#ifdef _WIN32
    skip_because("Windows has no hook ahead of its exit handlers");
#endif
    new_inline_queue(1);
    assert_int_equal(run_in_child("exit_and_free_the_destination"), 0);
}
