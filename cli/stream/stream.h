/* `gpuferry stream`: a file or a generator, through a producer and a ring, into the device. */
#ifndef CLI_STREAM_H
#define CLI_STREAM_H

#include "baselines/load.h"

#include <gpuferry/ring.h>

/* ---- The producer ---- */

typedef struct feed_order {
    char ring_path[256];
    int input;       /* a descriptor, or -1 for the generator */
    uint64_t size;   /* that the generator makes */
    uint64_t origin; /* its slot n is the pattern from origin + n * piece */
    double rate;     /* bytes a second, or 0 for as fast as it can */

    /* consume.c sets these for each ring. */
    size_t piece;        /* the most that goes into a slot */
    bool whole_pieces;   /* only the input's end makes a slot short */
    double longest_fill; /* otherwise, the seconds for which a slot waits for more input */
} feed_order;

typedef struct feed_report {
    uint64_t bytes;
    uint64_t digest; /* of the input */
    double seconds;
    char failure[320];
} feed_report;

/* Where the bytes go: the library's producer, or a card. The calls are those of producer.h. */
typedef struct feed_sink {
    void *self;
    ferry_status (*acquire)(void *self, void **slot, size_t *size);
    ferry_status (*publish)(void *self, size_t size);
    void (*close)(void *self, bool finished);
} feed_sink;

/* card.c: a card that writes a DirectGMA window, through the user's library. The first dies if that
 * does not load. The second is for ferry_ring_options.on_credit. */
void card_load(const char *library);
void card_note_credit(uint32_t marker, void *unused);
feed_sink card_sink(ferry_ring *ring, const ferry_ring_options *options);

/* feed.c. The second closes the sink. */
feed_sink producer_sink(ferry_producer *producer);
feed_report feed(const feed_order *order, feed_sink sink);
uint64_t digest_slot(uint64_t digest, const void *bytes, size_t size);

/* process_posix.c and process_windows.c. The first comes before any driver is loaded, and gives
 * false where there can be no such process. A report of a process that has died says so. */
bool producer_process_start(void);
void producer_process_order(const feed_order *order);
feed_report producer_process_report(void);
void producer_process_stop(void);
size_t resident_bytes(void);                 /* 0 if it is not known */
bool await_input(int input, double seconds); /* false if read() would still block after that */

/* ---- The consumer ---- */

typedef struct stream_plan {
    const session *open;
    ferry_ring_options ring;
    feed_order order;
    bool has_process;
    bool size_is_known;      /* in order.size, for a file too */
    const kernel_load *busy; /* kernels to run meanwhile, or NULL */
} stream_plan;

typedef struct stream_result {
    ferry_ring_stats stats;
    size_t slot_bytes;
    uint32_t slots;
    double launch_seconds; /* of the load */
    long long resident_growth;
} stream_result;

/* consume.c. The first dies if a byte is wrong or the ring fails. The second gives bytes a second.
 */
stream_result stream_and_check(const stream_plan *plan);
double time_producer_alone(const stream_plan *plan);
double time_load_alone(const kernel_load *busy);

#endif
