#include "api/api.h"

#include <stdlib.h>

#define DIGIT_BITS 8
#define DIGITS (1U << DIGIT_BITS)

enum {
    START,
    SPACE, /* the memory object, or 0 where addresses are all one space */
    KEYS
};

typedef struct destination {
    uintptr_t keys[KEYS];
    const ferry_piece *piece;
} destination;

static destination destination_of(const gf_device *device, gf_direction direction,
                                  const ferry_piece *piece)
{
    uintptr_t memory = (uintptr_t)piece->buffer->memory;
    if (direction == GF_DOWNLOAD)
        return (destination){{(uintptr_t)piece->host, 0}, piece};
    return device->backend->memory_is_address ? (destination){{memory + piece->offset, 0}, piece}
                                              : (destination){{piece->offset, memory}, piece};
}

static void sort_by_digit(destination *to, const destination *from, size_t count, int key,
                          int shift)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].keys[key] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].keys[key] >> shift) % DIGITS]++] = from[i];
}

/* A radix sort over the bits that differ. qsort() would take as long as copying small pieces does.
 * Gives whichever array holds the result. */
static destination *sort(destination *places, destination *spare, size_t count)
{
    for (int key = START; key < KEYS; key++) {
        uintptr_t differing = 0;
        for (size_t i = 1; i < count; i++)
            differing |= places[i].keys[key] ^ places[0].keys[key];
        while (differing) {
            int shift = __builtin_ctzll(differing);
            destination *sorted = spare;
            sort_by_digit(sorted, places, count, key, shift);
            spare = places;
            places = sorted;
            differing &= ~((uintptr_t)(DIGITS - 1) << shift);
        }
    }
    return places;
}

ferry_status gf_check_disjoint(const gf_device *device, gf_direction direction,
                               const ferry_piece *pieces, size_t count)
{
    destination *room = malloc((2 * count + 1) * sizeof *room);
    if (!room)
        return gf_out_of_memory("a batch");
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        room[used] = destination_of(device, direction, &pieces[i]);
        used += pieces[i].size > 0;
    }
    const destination *places = sort(room, room + count, used);

    ferry_status status = FERRY_OK;
    for (const destination *at = places + 1; at < places + used && status == FERRY_OK; at++) {
        if (at->keys[SPACE] == at[-1].keys[SPACE] &&
            at->keys[START] - at[-1].keys[START] < at[-1].piece->size)
            status = gf_fail(FERRY_ERROR_INVALID, "the destinations of pieces %td and %td overlap",
                             GF_MIN(at->piece, at[-1].piece) - pieces,
                             GF_MAX(at->piece, at[-1].piece) - pieces);
    }
    free(room);
    return status;
}
