/* A card's side of docs/ring-protocol.md, with each write made by the user's library. */
#include "stream/stream.h"
#include "support/failure.h"
#include "support/timing.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct card {
    ferry_ring *ring;
    ferry_ring_info info;
    bool waits;
    uint64_t sent;
    void *bytes;
} card;

static void (*card_write)(uint64_t bus_address, const void *bytes, size_t size);
static _Atomic uint32_t credit;

void card_load(const char *library)
{
    if (!native_find(library, "card_write", &card_write))
        refuse("--directgma: \"%s\" gives no card_write(): %s", library, library_error());
}

void card_note_credit(uint32_t marker, void *unused)
{
    (void)unused;
    credit = marker;
}

static ferry_bus_addresses next_addresses(const card *self)
{
    ferry_bus_addresses at = {.struct_size = sizeof at};
    must(ferry_ring_bus_addresses(self->ring, (uint32_t)(self->sent % self->info.slots), &at));
    return at;
}

static ferry_status acquire(void *argument, void **slot, size_t *size)
{
    const card *self = argument;
    while (self->waits && (uint32_t)self->sent - credit >= self->info.slots) {
        if (ferry_poll(self->info.end) != FERRY_PENDING)
            return FERRY_ERROR_CLOSED;
        pause_for(50e-6);
    }
    *slot = self->bytes;
    *size = self->info.slot_bytes;
    return FERRY_OK;
}

static void write_record(const ferry_bus_addresses *at, size_t offset, uint32_t word)
{
    if (at->record)
        card_write(at->record + offset, &word, sizeof word);
}

static ferry_status publish(void *argument, size_t size)
{
    card *self = argument;
    ferry_bus_addresses at = next_addresses(self);
    uint32_t marker = (uint32_t)++self->sent;
    write_record(&at, 0, marker);
    card_write(at.data, self->bytes, size);
    write_record(&at, 4, (uint32_t)size);
    card_write(at.marker, &marker, sizeof marker);
    write_record(&at, 8, marker);
    return FERRY_OK;
}

static void close_card(void *argument, bool finished)
{
    card *self = argument;
    (void)finished; /* the feed's report has any failure */
    must(ferry_ring_end_after(self->ring, self->sent));
    free(self->bytes);
    free(self);
}

feed_sink card_sink(ferry_ring *ring, const ferry_ring_options *options)
{
    card *self = allocate(1, sizeof *self);
    *self = (card){.ring = ring,
                   .info.struct_size = sizeof self->info,
                   .waits = !(options->flags & FERRY_RING_LOSSY)};
    must(ferry_ring_describe(ring, &self->info));
    self->bytes = allocate(self->info.slot_bytes, 1);
    credit = 0;
    return (feed_sink){self, acquire, publish, close_card};
}
