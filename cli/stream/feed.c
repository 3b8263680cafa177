#include "stream/stream.h"
#include "support/failure.h"
#include "support/pattern.h"
#include "support/timing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t digest_slot(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        digest = (digest ^ word ^ digest >> 32) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    }
    return digest;
}

static ferry_status acquire(void *producer, void **slot, size_t *size)
{
    return ferry_producer_acquire(producer, FERRY_FOREVER, slot, size);
}

static ferry_status publish(void *producer, size_t size)
{
    return ferry_producer_publish(producer, size);
}

static void close_producer(void *producer, bool finished)
{
    if (finished)
        ferry_producer_finish(producer);
    ferry_producer_close(producer);
}

feed_sink producer_sink(ferry_producer *producer)
{
    return (feed_sink){producer, acquire, publish, close_producer};
}

/* Gives 0 at the end, and after a failure. */
static size_t read_piece(const feed_order *order, char *bytes, feed_report *report)
{
    size_t size = 0;
    for (double deadline = wall_clock() + order->longest_fill; size < order->piece;) {
        double left = deadline - wall_clock();
        if (size > 0 && !order->whole_pieces && (left <= 0 || !await_input(order->input, left)))
            break;
        ssize_t got =
            read(order->input, bytes + size, (unsigned)MIN(order->piece - size, 1U << 30));
        if (got < 0)
            snprintf(report->failure, sizeof report->failure, "cannot read the input: %s",
                     strerror(errno));
        if (got <= 0)
            break;
        size += (size_t)got;
    }
    return size;
}

/* Gives the time from which the next piece is paced. */
static double pause_until(double due)
{
    double early = due - wall_clock();
    if (early > 0)
        pause_for(early);
    return early < -1e-3 ? due - early : due; /* like a card, it does not catch up in a burst */
}

static ferry_status feed_slots(const feed_order *order, feed_sink sink, feed_report *report)
{
    /* An aperture is too slow to read for the digest. */
    char *bounce = order->input >= 0 ? allocate(order->piece, 1) : NULL;
    double due = wall_clock();
    ferry_status status = FERRY_OK;
    while (status == FERRY_OK) {
        size_t size = bounce ? read_piece(order, bounce, report)
                             : MIN(order->piece, order->size - report->bytes);
        if (size == 0)
            break;
        if (order->rate > 0)
            due = pause_until(due + (double)size / order->rate);
        void *slot = NULL;
        size_t room = 0;
        if ((status = sink.acquire(sink.self, &slot, &room)) != FERRY_OK)
            break;
        if (bounce) {
            report->digest = digest_slot(report->digest, bounce, size);
            memcpy(slot, bounce, size);
        } else {
            pattern_fill(slot, size, order->origin + report->bytes);
        }
        status = sink.publish(sink.self, size);
        report->bytes += size;
    }
    free(bounce);
    return status;
}

feed_report feed(const feed_order *order, feed_sink sink)
{
    feed_report report = {0};
    double start = wall_clock();
    ferry_status status = feed_slots(order, sink, &report);
    report.seconds = wall_clock() - start;
    sink.close(sink.self, status == FERRY_OK && !*report.failure);
    return report;
}
