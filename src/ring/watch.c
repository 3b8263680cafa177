/* The ring's thread. A card cannot wake it, so it polls: briskly after a slot, and then ever less.
 */
#include "ring/consumer.h"

#include <inttypes.h>
#include <string.h>

#define SPIN (50 * GF_US)
/* A longer time between two steps means that this process was stopped, and perhaps its producer. */
#define LONGEST_STEP (50 * GF_MS)

typedef enum wait_reason {
    NOTHING,
    APPLICATION, /* the next slot is still taken */
    PRODUCER,
    MARKER,
    DESTINATION
} wait_reason;

typedef struct watcher {
    ferry_ring *ring;
    wait_reason waiting_for;
    uint64_t waited;
    uint64_t stepped_at;
    uint64_t lock_checked_at;
} watcher;

static bool producer_is_gone(watcher *state)
{
    const ferry_ring *ring = state->ring;
    uint32_t producer = ring->header->producer;
    if (producer != GF_PRODUCER_LOCKED || gf_now() - state->lock_checked_at < GF_RING_LOCK_CHECKS)
        return producer == GF_PRODUCER_LEFT;
    state->lock_checked_at = gf_now();
    return !gf_shared_memory_is_claimed(&ring->memory);
}

/* `ahead` is how far the record's marker is past the one that is due. */
static ferry_status skip_overwritten(ferry_ring *ring, const gf_record *record, uint32_t ahead)
{
    uint32_t slots = ring->layout.slots;
    if (ahead % slots != 0 || ahead > INT32_MAX)
        return gf_fail(FERRY_ERROR_PRODUCER,
                       "the header is corrupt: slot %" PRIu64 " has the marker %u, not %u",
                       ring->next, record->marker, record->marker - ahead);
    if (!(ring->layout.flags & GF_RING_LOSSY))
        return gf_fail(FERRY_ERROR_PRODUCER,
                       "the producer wrote over slot %" PRIu64 " before its credit", ring->next);
    uint64_t last_lost = ring->next + (ahead > 0 ? ahead - slots : 0);
    gf_ring_lose_until(ring, GF_MIN(last_lost + 1, ring->length));
    return FERRY_OK;
}

static ferry_status note_silence(ferry_ring *ring, const gf_record *record, bool gone)
{
    if (record->ended != 0 && record->ended != GF_RING_ENDED)
        return gf_fail(FERRY_ERROR_PRODUCER,
                       "the header is corrupt: slot %" PRIu64 " has the end mark 0x%x", ring->next,
                       record->ended);
    ring->stream_ended = record->ended;
    if (gone && !ring->stream_ended)
        return gf_fail(FERRY_ERROR_PRODUCER, "the producer has gone without ending the stream");
    return FERRY_OK;
}

/* Takes or loses the next slot, or says what hinders that. */
static ferry_status look(watcher *state, wait_reason *found)
{
    ferry_ring *ring = state->ring;
    bool gone = producer_is_gone(state); /* first, so that its last words are read */
    if (memcmp(&ring->header->layout, &ring->layout, sizeof ring->layout) != 0)
        return gf_fail(
            FERRY_ERROR_PRODUCER,
            "the header is corrupt: its layout has been overwritten, or its file truncated");
    gf_record record;
    GF_TRY(gf_ring_read_record(ring, ring->next, &record));
    uint32_t due = gf_ring_marker(&ring->layout, ring->next);
    bool is_free = gf_list_empty(&gf_ring_slot(ring, ring->next)->link);
    if (record.marker == due - ring->layout.slots) {
        *found = is_free || (ring->layout.flags & GF_RING_LOSSY) ? PRODUCER : APPLICATION;
        return note_silence(ring, &record, gone);
    }
    ring->first_marker_at = ring->first_marker_at ? ring->first_marker_at : gf_now();
    if (record.marker != due || record.begun != due)
        return skip_overwritten(ring, &record, record.marker - due);
    if (record.size > ring->layout.slot_bytes)
        return gf_fail(FERRY_ERROR_PRODUCER,
                       "the header is corrupt: slot %" PRIu64
                       " claims %u bytes, and holds %" PRIu64,
                       ring->next, record.size, ring->layout.slot_bytes);
    bool lends = ring->options.flags & FERRY_RING_LEND;
    *found = !is_free ? APPLICATION : !lends && record.size > ring->room ? DESTINATION : MARKER;
    ferry_status status = *found == MARKER ? gf_ring_poll_marker(ring, ring->next) : FERRY_PENDING;
    if (status != FERRY_OK)
        return status == FERRY_PENDING ? FERRY_OK : status;
    *found = NOTHING;
    gf_slot *slot = gf_ring_take(ring, record.size);
    if (lends)
        gf_ring_lend(ring, slot);
    else
        gf_ring_drain(ring, slot);
    return FERRY_OK;
}

static ferry_status check_timeout(watcher *state, wait_reason found)
{
    ferry_ring *ring = state->ring;
    uint64_t now = gf_now();
    state->waited += GF_MIN(now - state->stepped_at, LONGEST_STEP);
    state->stepped_at = now;
    if (found != state->waiting_for) {
        state->waiting_for = found;
        state->waited = 0;
        ring->stats.destination_stalls += found == DESTINATION;
    }
    uint64_t timeout =
        ring->first_marker_at ? ring->options.timeout_ns : ring->options.first_timeout_ns;
    if (found <= APPLICATION || ring->stream_ended || state->waited < timeout)
        return FERRY_OK;
    double seconds = (double)timeout / 1e9;
    if (found == DESTINATION)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE,
                       "the destination is full, and was not extended for %g s", seconds);
    return gf_fail(FERRY_ERROR_PRODUCER,
                   "the producer has stalled: the %s of slot %" PRIu64 " has not come in %g s",
                   found == MARKER ? "DirectGMA marker" : "marker", ring->next, seconds);
}

static void count_occupancy(watcher *state)
{
    ferry_ring *ring = state->ring;
    uint32_t filled = ring->taken_count;
    gf_record record;
    for (uint64_t sequence = ring->next;
         state->waiting_for == DESTINATION && !ring->context->lost && filled < ring->layout.slots &&
         sequence < ring->length && gf_ring_read_record(ring, sequence, &record) == FERRY_OK &&
         record.marker == gf_ring_marker(&ring->layout, sequence);
         sequence++)
        filled++;
    ferry_ring_stats *stats = &ring->stats;
    stats->producer_stalls += filled == ring->layout.slots && stats->occupancy < filled;
    stats->occupancy = filled;
    stats->peak_occupancy = GF_MAX(stats->peak_occupancy, filled);
}

static bool step(watcher *state)
{
    ferry_ring *ring = state->ring;
    uint64_t next = ring->next;
    bool moved = !(ring->options.flags & FERRY_RING_LEND) && gf_ring_collect(ring);
    count_occupancy(state);
    ferry_status status = ring->stopping ? gf_fail(FERRY_ERROR_CANCELLED, "the ring was destroyed")
                                         : gf_context_check(ring->context);
    wait_reason found = NOTHING;
    ring->stream_ended |= ring->failure == FERRY_OK && ring->next >= ring->length;
    if (status == FERRY_OK && ring->failure == FERRY_OK && !ring->stream_ended)
        status = look(state, &found);
    if (status == FERRY_OK)
        status = check_timeout(state, found);
    if (status != FERRY_OK)
        gf_ring_fail(ring, status);
    count_occupancy(state);
    gf_ring_tell_awaited(ring);
    return moved || next != ring->next;
}

static bool is_over(const ferry_ring *ring)
{
    bool abandons_loans = ring->failure != FERRY_OK && (ring->options.flags & FERRY_RING_LEND);
    return abandons_loans ||
           (ring->taken_count == 0 && (ring->failure != FERRY_OK || ring->stream_ended));
}

static void give_credit(ferry_ring *ring, uint64_t free_slots)
{
    uint32_t credit = ring->layout.first_marker + (uint32_t)free_slots;
    ring->header->credit = credit;
    gf_running_user_code_of = ring->context;
    if (ring->options.on_credit && !ring->stopping && !gf_process_exiting())
        ring->options.on_credit(credit, ring->options.user_data);
    gf_running_user_code_of = NULL;
}

static void finish(ferry_ring *ring)
{
    gf_lock(&ring->lock);
    ring->header->complete = ring->failure == FERRY_OK;
    gf_op *end = ring->end;
    ring->end = NULL;
    gf_set_error("%" PRIu64 " bytes are good, and then %s", ring->stats.good_bytes, ring->cause);
    snprintf(ring->cause, sizeof ring->cause, "%s", ferry_last_error());
    gf_ring_tell_awaited(ring);
    gf_set_error("%s", ring->cause);
    gf_finish_held(end, ring->failure, NULL, NULL);
    gf_unlock(&ring->lock);
}

/* The context is entered for each step, which is how a reset is noticed. True if the ring is over.
 */
static bool step_entered(watcher *state, bool *moved)
{
    ferry_ring *ring = state->ring;
    ferry_status status = gf_process_check();
    if (status != FERRY_OK) {
        gf_ring_fail(ring, status);
        return true;
    }
    gf_scope scope;
    bool entered = gf_enter(ring->context, &scope) == FERRY_OK;
    if (!entered)
        gf_context_lose(ring->context);
    *moved = step(state);
    bool over = is_over(ring);
    if (over)
        gf_ring_forget_markers(ring);
    if (entered)
        gf_leave(ring->context, &scope);
    return over;
}

void *gf_ring_watch(void *argument)
{
    ferry_ring *ring = argument;
    watcher state = {.ring = ring};
    uint64_t credited = 0;
    for (uint64_t moved_at = gf_now();;) {
        unsigned epoch = gf_signal_epoch(&ring->signal);
        bool moved = false;
        ring->context->busy_threads++;
        gf_lock(&ring->lock);
        bool over = step_entered(&state, &moved);
        uint64_t free_slots = ring->taken_count > 0
                                  ? GF_OWNER(ring->taken.next, gf_slot, link)->sequence
                                  : ring->next;
        gf_unlock(&ring->lock);
        if (free_slots != credited)
            give_credit(ring, credited = free_slots);
        ring->context->busy_threads--;
        if (over)
            break;
        moved_at = moved ? gf_now() : moved_at;
        gf_back_off(gf_now() - moved_at, SPIN, &ring->signal, epoch);
    }
    finish(ring);
    return NULL;
}
