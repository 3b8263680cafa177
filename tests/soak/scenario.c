/* What all scenarios share: their memory, the order of their steps, and the checks at the end. */
#include "soak/scenario.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic ferry_ticket latest; /* that any client has submitted */

static void take_memory(scenario *job)
{
    size_t choice = job->owner->pins_nothing ? MEMORY_PAGEABLE : roll(job->owner, 16);
    job->memory = choice <= MEMORY_ALLOCATED ? (memory_kind)choice : MEMORY_PAGEABLE;
    void *both = NULL;
    if (job->memory == MEMORY_ALLOCATED)
        REQUIRE_OK(ferry_host_alloc(context, 2 * job->size, &both));
    else
        both = malloc(2 * job->size);
    job->expected = malloc(job->size);
    REQUIRE(both && job->expected);
    job->source = both;
    job->result = job->source + job->size;
    fill_randomly(job->source, job->size, next_random(&job->owner->seed));
    memset(job->result, UNTOUCHED, job->size);
    memset(job->expected, UNTOUCHED, job->size);
    if (job->memory != MEMORY_PINNED_IN_PLACE)
        return;
    ferry_status status = ferry_pin(context, both, 2 * job->size, 0);
    REQUIRE(status == FERRY_OK || status == FERRY_ERROR_UNSUPPORTED);
    job->memory = status == FERRY_OK ? MEMORY_PINNED_IN_PLACE : MEMORY_PAGEABLE;
}

static void free_memory(scenario *job)
{
    if (job->memory == MEMORY_PINNED_IN_PLACE)
        REQUIRE_OK(ferry_unpin(context, job->source));
    if (job->memory == MEMORY_ALLOCATED)
        REQUIRE_OK(ferry_host_free(context, job->source));
    else
        free(job->source);
    free(job->expected);
}

const ferry_copy_options *next_options(scenario *job)
{
    client *owner = job->owner;
    step *next = &job->steps[job->step_count];
    ferry_queue *queue = owner->queues[job->is_inline ? QUEUE_INLINE : roll(owner, QUEUE_INLINE)];
    bool in_order = job->step_count > 0 && queue && queue == job->last_queue &&
                    queue != owner->queues[QUEUE_UNORDERED];
    job->last_queue = queue;
    job->after = job->step_count == 0 ? job->prerequisite : next[-1].ticket;
    next->is_ordered = queue != owner->queues[QUEUE_UNORDERED] && !job->is_inline;
    next->has_callback = roll(owner, 4) == 0;
    job->options = (ferry_copy_options){
        .struct_size = sizeof job->options,
        .queue = queue,
        .after = &job->after,
        .after_count = !in_order || roll(owner, 2),
        .callback = next->has_callback ? record_callback : NULL,
        .user_data = &next->heard,
        .route = roll(owner, 2) ? FERRY_ROUTE_AUTO : (ferry_route)roll(owner, 4),
    };
    return &job->options;
}

ferry_ticket *next_ticket(scenario *job)
{
    return &job->steps[job->step_count].ticket;
}

bool accepted(scenario *job, ferry_status status)
{
    REQUIRE(status == FERRY_OK ||
            (status == FERRY_ERROR_BUSY && strstr(ferry_last_error(), "frame")));
    job->step_count += status == FERRY_OK;
    return status == FERRY_OK;
}

void start_scenario(scenario *job, client *owner)
{
    *job = (scenario){.owner = owner, .writer = MOST_STEPS};
    job->size = 4 + random_size(&owner->seed, owner->largest);
    job->is_inline = owner->queues[QUEUE_INLINE] && roll(owner, 4) == 0;
    if (!job->is_inline && roll(owner, 4) == 0)
        job->prerequisite = latest;
    take_memory(job);
    submit_trip(job);
    if (job->step_count == 0)
        return;
    latest = job->steps[job->step_count - 1].ticket;
    step *victim = &job->steps[roll(owner, job->step_count)];
    if (roll(owner, 8) == 0)
        victim->cancelled = ferry_cancel(victim->ticket) == FERRY_OK;
}

void forget_scenarios(void)
{
    latest = 0;
}

static ferry_status wait_somehow(client *owner, ferry_ticket ticket)
{
    ferry_status status = FERRY_PENDING;
    struct pollfd waitable = {.events = POLLIN};
    switch (roll(owner, 4)) {
    case 0:
        while ((status = ferry_poll(ticket)) == FERRY_PENDING)
            sched_yield();
        return status;
    case 1:
        while (status == FERRY_PENDING)
            status = ferry_wait(ticket, 1 + random_size(&owner->seed, MILLISECOND));
        return status;
    case 2:
        REQUIRE_OK(ferry_ticket_waitable(ticket, &waitable.fd));
        REQUIRE(poll(&waitable, 1, -1) == 1);
        close(waitable.fd);
        return ferry_poll(ticket);
    default:
        return ferry_wait(ticket, FERRY_FOREVER);
    }
}

static void check_callback(step *ended, ferry_status status)
{
    await(ended->heard.calls >= ended->has_callback);
    REQUIRE(ended->heard.calls == ended->has_callback);
    if (ended->has_callback)
        REQUIRE(ended->heard.ticket == ended->ticket && ended->heard.status == status);
}

static void check_frame(const scenario *job)
{
    ferry_frame_info info = {.struct_size = sizeof info};
    REQUIRE_OK(ferry_frame_describe(job->frame, &info));
    size_t row = ferry_format_row_bytes(info.format, info.width);
    for (uint32_t y = 0; y < info.height; y++)
        REQUIRE(memcmp((const char *)info.pixels + y * info.row_pitch, job->source + y * row,
                       row) == 0);
}

/* Another scenario's cancel fails its dependants, and they fail what is behind them on their
 * queues.
 */
static bool follows_a_cancel(ferry_ticket ticket)
{
    return ferry_poll(ticket) == FERRY_ERROR_DEPENDENCY &&
           strstr(ferry_last_error(), "ferry_cancel");
}

bool finish_scenario(scenario *job, ferry_status cut_by)
{
    ferry_status statuses[MOST_STEPS] = {0};
    for (size_t i = job->step_count; i-- > 0;)
        statuses[i] = wait_somehow(job->owner, job->steps[i].ticket);

    bool whole = true;
    bool excused = job->prerequisite && ferry_poll(job->prerequisite) != FERRY_OK;
    for (size_t i = 0; i < job->step_count; i++) {
        ferry_status status = statuses[i];
        if (job->steps[i].cancelled)
            REQUIRE(status == FERRY_ERROR_CANCELLED);
        else if (status == FERRY_ERROR_DEPENDENCY)
            REQUIRE(excused || !whole || cut_by != FERRY_OK ||
                    (job->steps[i].is_ordered && follows_a_cancel(job->steps[i].ticket)));
        else
            REQUIRE(status == FERRY_OK || status == cut_by);
        REQUIRE(i > 0 || status != FERRY_OK || !excused);
        whole &= status == FERRY_OK;
        check_callback(&job->steps[i], status);
    }

    bool spared = job->writer < MOST_STEPS && statuses[job->writer] != FERRY_OK &&
                  cut_by != FERRY_ERROR_DEVICE_LOST;
    if (spared)
        memset(job->expected, UNTOUCHED, job->size);
    if (whole || spared)
        REQUIRE(memcmp(job->result, job->expected, job->size) == 0);
    if (whole && job->frame && cut_by != FERRY_ERROR_CANCELLED) /* a close takes the pixels away */
        check_frame(job);
    ferry_frame_release(job->frame);
    ferry_buffer_release(job->buffers[0]);
    ferry_buffer_release(job->buffers[1]);
    free_memory(job);
    return whole;
}
