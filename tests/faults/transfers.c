#include "faults/sweep.h"
#include "support/process.h"

#include <string.h>

#define SIZE (100 * KIB)

static unsigned char source[SIZE];
static unsigned char back[SIZE];
static uint64_t seed;

/* Whether the download succeeded. Its callback agrees with its ticket, and its bytes are right. */
static bool check_download(ferry_status submitted, ferry_ticket ticket, callback_record *record,
                           size_t size)
{
    if (submitted != FERRY_OK) {
        assert_int_equal(ticket, 0);
        assert_all(back, 0, size);
        return false;
    }
    ferry_status status = ferry_wait(ticket, FERRY_FOREVER);
    await(record->calls == 1);
    assert_int_equal(record->status, status);
    bool undefined = status == FERRY_ERROR_DEVICE_LOST || status == FERRY_ERROR_DEPENDENCY;
    for (size_t i = 0; i < size && status != FERRY_OK && !undefined; i++)
        assert_true(back[i] == 0 || back[i] == source[i]);
    if (status == FERRY_OK)
        assert_same(back, source, size);
    return status == FERRY_OK;
}

static bool round_trip(ferry_buffer *buffer, ferry_queue *queue, size_t size)
{
    fill_randomly(source, size, ++seed);
    memset(back, 0, size);
    ferry_ticket up = 0;
    if (ferry_upload(buffer, 0, source, size, NULL, &up) != FERRY_OK)
        return false;
    ferry_waitable waitable = 0;
    bool watched = ferry_ticket_waitable(up, &waitable) == FERRY_OK;
    callback_record record = {0};
    ferry_ticket down = 0;
    ferry_status submitted =
        ferry_download(back, buffer, 0, size,
                       OPTIONS(.queue = queue, .after = &up, .after_count = 1,
                               .callback = record_callback, .user_data = &record),
                       &down);
    bool right = check_download(submitted, down, &record, size);
    ferry_wait(up, FERRY_FOREVER);
    if (watched)
        close_waitable(waitable);
    return right && watched;
}

static bool use_pinned_memory(ferry_context *own, ferry_buffer *buffer)
{
    void *allocated = NULL;
    ferry_status status = ferry_host_alloc(own, KIB, &allocated);
    if (status == FERRY_OK)
        status = ferry_pin(own, back, SIZE, 0);
    if (status != FERRY_OK)
        return status == FERRY_ERROR_UNSUPPORTED;
    return round_trip(buffer, NULL, SIZE) && ferry_unpin(own, back) == FERRY_OK;
}

static bool transfer_every_way(ferry_context *own)
{
    ferry_buffer *buffer = NULL;
    ferry_queue *queue = NULL;
    bool right = ferry_buffer_create(own, SIZE, &buffer) == FERRY_OK &&
                 ferry_queue_create(own, NULL, &queue) == FERRY_OK;
    if (right) {
        /* A failure must not spoil the transfers after it. */
        right &= round_trip(buffer, queue, SIZE);
        right &= round_trip(buffer, queue, 100);
        right &= use_pinned_memory(own, buffer);
    }
    ferry_queue_release(queue);
    ferry_buffer_release(buffer);
    return right;
}

/* As in the README, where only the last transfer has a ticket. */
static bool trust_the_last_ticket(ferry_context *own)
{
    ferry_buffer *buffer = NULL;
    ferry_ticket ticket = 0;
    fill_randomly(source, SIZE, ++seed);
    bool right = ferry_buffer_create(own, SIZE, &buffer) == FERRY_OK &&
                 ferry_upload(buffer, 0, source, SIZE, NULL, NULL) == FERRY_OK &&
                 ferry_download(back, buffer, 0, SIZE, NULL, &ticket) == FERRY_OK &&
                 ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK;
    if (right)
        assert_same(back, source, SIZE);
    ferry_buffer_release(buffer);
    return right;
}

TEST(no_fault_hides_behind_a_later_success)
{
    sweep_faults(trust_the_last_ticket);
}

TEST(no_fault_makes_a_transfer_leak_hang_or_lie)
{
    sweep_faults(transfer_every_way);
}
