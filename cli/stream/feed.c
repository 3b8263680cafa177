#include "stream/stream.h"
#include "support/failure.h"
#include "support/pattern.h"
#include "support/timing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_FILL 0.1 /* seconds; a slow input makes short slots */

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
static size_t read_some(int input, char *bytes, size_t room, feed_report *report)
{
    size_t size = 0;
    for (double start = wall_clock();
         size < room && (size == 0 || wall_clock() - start < LONGEST_FILL);) {
        ssize_t got = read(input, bytes + size, (unsigned)MIN(room - size, 1U << 30));
        if (got < 0)
            snprintf(report->failure, sizeof report->failure, "cannot read the input: %s",
                     strerror(errno));
        if (got <= 0)
            break;
        size += (size_t)got;
    }
    return size;
}

static ferry_status feed_slots(const feed_order *order, feed_sink sink, feed_report *report)
{
    char *bounce = NULL; /* an aperture is too slow to read for the digest */
    double start = wall_clock();
    ferry_status status = FERRY_OK;
    while (status == FERRY_OK && (order->input >= 0 || report->bytes < order->size)) {
        double early =
            order->rate > 0 ? start + (double)report->bytes / order->rate - wall_clock() : 0;
        if (early > 0)
            pause_for(early);
        else if (early < -1e-3)
            start -= early; /* like a card, it does not catch up in a burst */
        void *slot = NULL;
        size_t size = 0;
        if ((status = sink.acquire(sink.self, &slot, &size)) != FERRY_OK)
            break;
        if (order->input < 0) {
            size = MIN(size, order->size - report->bytes);
            pattern_fill(slot, size, order->origin + report->bytes);
        } else {
            bounce = bounce ? bounce : allocate(size, 1);
            if ((size = read_some(order->input, bounce, size, report)) == 0)
                break;
            report->digest = digest_slot(report->digest, bounce, size);
            memcpy(slot, bounce, size);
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
