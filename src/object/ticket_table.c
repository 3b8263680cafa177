#include "object/ticket_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A ticket is 6 check bits, 10 bits of context id and a 48-bit serial number. */
#define SERIAL_BITS 48
#define ID_BITS 10
#define CHECK_BITS 6
#define LOW_BITS(value, bits) ((value) & ((UINT64_C(1) << (bits)) - 1))

#define BUCKETS 65536
#define OUTCOMES 4096
#define RECENT 4096

/* Consecutive tickets that ended alike, as when ferry_close() cancels thousands. */
typedef struct outcome {
    uint64_t first;
    uint64_t last;
    ferry_status status;
    ferry_ticket root;
    bool reported;
} outcome;

/* Which of 64 consecutive tickets failed. */
typedef struct failed_group {
    uint64_t index; /* a serial divided by 64 */
    uint64_t bits;
} failed_group;

typedef struct summary {
    ferry_ticket ticket;
    ferry_ticket_info info;
} summary;

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF);
static atomic_uint_least64_t
    last_serial; /* raised under the lock, before its ticket is given out */
static gf_op *in_flight[BUCKETS];
static outcome outcomes[OUTCOMES];
static char causes[OUTCOMES][GF_MESSAGE_MAX];
static uint64_t outcome_count;
static summary recent[RECENT];

/* Sorted by index, with room for every operation in flight to fail. */
static failed_group *failed;
static size_t failed_count;
static size_t failed_capacity;
static size_t in_flight_count;

static uint64_t serial_of(ferry_ticket ticket)
{
    return LOW_BITS(ticket, SERIAL_BITS);
}

/* Any one flipped bit changes it. Our own address makes it differ between processes. */
static ferry_ticket with_check(uint64_t body)
{
    uint64_t check = 0;
    for (uint64_t rest = body ^ (uintptr_t)&lock; rest; rest >>= CHECK_BITS)
        check ^= LOW_BITS(rest, CHECK_BITS);
    return check << (SERIAL_BITS + ID_BITS) | body;
}

unsigned gf_ticket_table_context_id(ferry_ticket ticket)
{
    return (unsigned)LOW_BITS(ticket >> SERIAL_BITS, ID_BITS);
}

bool gf_ticket_table_issued(ferry_ticket ticket)
{
    return ticket == with_check(LOW_BITS(ticket, SERIAL_BITS + ID_BITS)) &&
           gf_ticket_table_context_id(ticket) != 0 && serial_of(ticket) != 0 &&
           serial_of(ticket) <= last_serial;
}

static ferry_status check_issued(ferry_ticket ticket)
{
    if (!gf_ticket_table_issued(ticket))
        return gf_fail(FERRY_ERROR_INVALID,
                       "0x%" PRIx64 " is not a ticket that this process issued", ticket);
    return FERRY_OK;
}

/* The pointer to the ticket's operation, or the NULL at the end of its bucket. */
static gf_op **slot_of(ferry_ticket ticket)
{
    gf_op **slot = &in_flight[serial_of(ticket) % BUCKETS];
    while (*slot && (*slot)->ticket != ticket)
        slot = &(*slot)->table_next;
    return slot;
}

static ferry_ticket_info info_of(const gf_op *op)
{
    return (ferry_ticket_info){
        .status = op->status,
        .route = op->transfer.route,
        .route_reason = op->transfer.route_reason,
        .bytes = op->transfer.host.size,
    };
}

static ferry_status reserve_failure(void)
{
    if (failed_count + in_flight_count < failed_capacity)
        return FERRY_OK;
    size_t capacity = GF_MAX(2 * failed_capacity, 256);
    failed_group *larger = gf_pages_alloc(capacity * sizeof *failed, -1);
    if (!larger)
        return gf_out_of_memory("a ticket");
    if (failed) {
        memcpy(larger, failed, failed_count * sizeof *failed);
        gf_pages_free(failed, failed_capacity * sizeof *failed);
    }
    failed = larger;
    failed_capacity = capacity;
    return FERRY_OK;
}

ferry_status gf_ticket_table_admit(gf_op *op)
{
    GF_ASSERT_LOCKED(&op->context->lock);
    gf_lock(&lock);
    ferry_status status = reserve_failure();
    if (status == FERRY_OK) {
        op->ticket = with_check((uint64_t)op->context->id << SERIAL_BITS | ++last_serial);
        *slot_of(op->ticket) = op;
        in_flight_count++;
    }
    gf_unlock(&lock);
    return status;
}

/* The serial's group, or the place where it belongs. */
static size_t group_position(uint64_t serial)
{
    size_t low = 0;
    for (size_t high = failed_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (failed[middle].index < serial / 64)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_failed(uint64_t serial)
{
    size_t at = group_position(serial);
    return at < failed_count && failed[at].index == serial / 64 &&
           (failed[at].bits >> serial % 64 & 1);
}

static void mark_failed(uint64_t serial)
{
    size_t at = group_position(serial);
    if (at == failed_count || failed[at].index != serial / 64) {
        memmove(failed + at + 1, failed + at, (failed_count++ - at) * sizeof *failed);
        failed[at] = (failed_group){.index = serial / 64};
    }
    failed[at].bits |= UINT64_C(1) << serial % 64;
}

static void log_outcome(const gf_op *op, const char *cause)
{
    uint64_t serial = serial_of(op->ticket);
    size_t index = (outcome_count + OUTCOMES - 1) % OUTCOMES;
    outcome *entry = &outcomes[index];
    bool related = entry->root == op->failure.root || op->failure.status == FERRY_ERROR_CANCELLED ||
                   op->failure.status == FERRY_ERROR_DEVICE_LOST;
    if (related && (serial + 1 == entry->first || serial == entry->last + 1) &&
        entry->status == op->failure.status && strcmp(causes[index], cause) == 0) {
        entry->first = GF_MIN(entry->first, serial);
        entry->last = GF_MAX(entry->last, serial);
        return;
    }
    index = outcome_count++ % OUTCOMES;
    outcomes[index] = (outcome){serial, serial, op->failure.status, op->failure.root, false};
    snprintf(causes[index], sizeof causes[index], "%s", cause);
}

void gf_ticket_table_settle(gf_op *op, const char *cause)
{
    uint64_t serial = serial_of(op->ticket);
    gf_lock(&lock);
    *slot_of(op->ticket) = op->table_next;
    in_flight_count--;
    if (gf_op_failed(op)) {
        mark_failed(serial);
        log_outcome(op, cause);
    }
    op->status = op->failure.status;
    if (last_serial - serial < RECENT)
        recent[serial % RECENT] = (summary){op->ticket, info_of(op)};
    gf_unlock(&lock);
}

void gf_ticket_table_reroute(gf_op *op, ferry_route route, const char *reason)
{
    gf_lock(&lock);
    op->transfer.route = route;
    op->transfer.route_reason = reason;
    gf_unlock(&lock);
}

static bool covers(const outcome *entry, ferry_ticket ticket)
{
    return entry->first <= serial_of(ticket) && serial_of(ticket) <= entry->last;
}

static outcome *entry_of(ferry_ticket ticket)
{
    for (uint64_t age = 1; age <= GF_MIN(outcome_count, OUTCOMES); age++) {
        if (covers(&outcomes[(outcome_count - age) % OUTCOMES], ticket))
            return &outcomes[(outcome_count - age) % OUTCOMES];
    }
    return NULL;
}

static ferry_status outcome_of(ferry_ticket ticket)
{
    if (!has_failed(serial_of(ticket)))
        return FERRY_OK;
    const outcome *entry = entry_of(ticket);
    if (entry)
        return gf_fail(entry->status, "%s", causes[entry - outcomes]);
    return gf_fail(FERRY_ERROR_EXPIRED,
                   "the ticket 0x%" PRIx64
                   " failed, and %d later failures have pushed its cause from the log",
                   ticket, OUTCOMES);
}

void gf_ticket_table_mark_reported(ferry_ticket ticket)
{
    gf_lock(&lock);
    outcome *entry = entry_of(ticket);
    if (entry)
        entry->reported = true;
    gf_unlock(&lock);
}

bool gf_ticket_table_was_reported(ferry_ticket root)
{
    bool reported = false;
    gf_lock(&lock);
    for (size_t i = 0; i < GF_MIN(outcome_count, OUTCOMES) && !reported; i++)
        reported = outcomes[i].reported && (outcomes[i].root == root || covers(&outcomes[i], root));
    gf_unlock(&lock);
    return reported;
}

ferry_ticket gf_ticket_table_unreported_root(ferry_ticket ticket)
{
    gf_lock(&lock);
    const outcome *entry = entry_of(ticket);
    /* A cancellation's entry covers unrelated ones, and its caller knows of it. */
    ferry_ticket root = entry && entry->status != FERRY_ERROR_CANCELLED ? entry->root : 0;
    gf_unlock(&lock);
    return root && !gf_ticket_table_was_reported(root) ? root : 0;
}

ferry_status gf_ticket_table_find(ferry_ticket ticket, gf_op **op)
{
    *op = NULL;
    GF_TRY(check_issued(ticket));
    gf_lock(&lock);
    *op = *slot_of(ticket);
    if (*op)
        (*op)->references++;
    ferry_status status = *op ? FERRY_PENDING : outcome_of(ticket);
    gf_unlock(&lock);
    return status;
}

ferry_status gf_ticket_table_describe(ferry_ticket ticket, ferry_ticket_info *info)
{
    GF_TRY(check_issued(ticket));
    gf_lock(&lock);
    const gf_op *op = *slot_of(ticket);
    const summary *past = &recent[serial_of(ticket) % RECENT];
    bool known = op || past->ticket == ticket;
    *info = op ? info_of(op) : past->info;
    gf_unlock(&lock);
    if (!known)
        return gf_fail(FERRY_ERROR_EXPIRED,
                       "the ticket 0x%" PRIx64
                       " is not among the latest %d, so its details are gone",
                       ticket, RECENT);
    return FERRY_OK;
}
