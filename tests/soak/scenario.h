/* An scenario takes fresh random bytes to the device and back, as a short chain of operations. Each
 * client is a thread that keeps a few scenarios in flight. */
#ifndef SOAK_SCENARIO_H
#define SOAK_SCENARIO_H

#include "support/fixture.h"

#include <gpuferry/tasks.h>

#define UNTOUCHED 0xA5
#define MOST_STEPS 4

typedef enum queue_kind {
    QUEUE_DEFAULT,
    QUEUE_OWN,
    QUEUE_UNORDERED,
    QUEUE_FOLLOWING,
    QUEUE_INLINE,
    QUEUE_KINDS
} queue_kind;

typedef struct client {
    uint64_t seed;
    bool pins_nothing;
    size_t largest;                   /* bytes in a scenario */
    ferry_queue *queues[QUEUE_KINDS]; /* NULL, which is the default, for what the rig lacks */
} client;

typedef enum memory_kind {
    MEMORY_PAGEABLE,
    MEMORY_PINNED_IN_PLACE,
    MEMORY_ALLOCATED
} memory_kind;

typedef struct step {
    ferry_ticket ticket;
    bool cancelled;
    bool is_ordered; /* its queue */
    bool has_callback;
    callback_record heard;
} step;

typedef struct scenario {
    client *owner;
    size_t size; /* of each of these three */
    unsigned char *source;
    unsigned char *result;
    unsigned char *expected;
    memory_kind memory;

    bool is_inline;
    ferry_ticket prerequisite; /* some other scenario's, or 0 */
    ferry_queue *last_queue;
    ferry_ticket after;
    ferry_copy_options options;
    step steps[MOST_STEPS];
    size_t step_count;
    size_t writer; /* the step that writes `result` only if it succeeds, or MOST_STEPS */

    ferry_buffer *buffers[2]; /* of a kernel */
    void *handles[2];         /* theirs, which cannot be asked for once a close has begun */
    ferry_frame *frame;       /* holds the result instead */
} scenario;

/* cmocka's checks work on its own thread only, so these end the program. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
#define REQUIRE_OK(call) REQUIRE((call) == FERRY_OK)
_Noreturn void give_up(const char *condition, const char *file, int line);

static inline size_t roll(client *owner, size_t sides)
{
    return random_below(&owner->seed, sides);
}

/* ---- scenario.c ---- */

void start_scenario(scenario *job, client *owner);
/* Waits, checks every outcome and byte, and frees the memory at once. Gives whether all succeeded.
 * Any step may also end with `cut_by`, as the context does. */
bool finish_scenario(scenario *job, ferry_status cut_by);

/* Keeps scenarios from depending on those of a context that has closed. */
void forget_scenarios(void);

/* Options that put the next step after the last, and the ticket to fill in. */
const ferry_copy_options *next_options(scenario *job);
ferry_ticket *next_ticket(scenario *job);
/* Counts the step if it was accepted. Only a full frame pool may refuse one. */
bool accepted(scenario *job, ferry_status status);

/* ---- trips.c ---- */

/* Submits one kind of round trip, and fills in what is expected of it. */
void submit_trip(scenario *job);

#endif
