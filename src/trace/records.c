#include "trace/records.h"

#include <string.h>

/* Kept for the ends of spans whose beginnings are recorded. */
#define RESERVE (64 * GF_KIB)

atomic_bool gf_tracing;
gf_signal gf_trace_recorded;

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF);
static gf_trace_page page;
static atomic_uint generation;
static atomic_uint rows;
static _Thread_local gf_track this_thread;

gf_trace_page gf_trace_swap(unsigned char *empty)
{
    gf_lock(&lock);
    gf_trace_page filled = page;
    generation += empty && !filled.bytes;
    page = (gf_trace_page){.bytes = empty};
    gf_tracing = empty != NULL;
    gf_unlock(&lock);
    return filled;
}

static bool append(gf_record record, const char *label)
{
    record.label_bytes = label ? (uint16_t)strnlen(label, GF_LONGEST_LABEL) : 0;
    size_t size = gf_record_bytes(&record);
    gf_lock(&lock);
    size_t before = page.used;
    bool fits = page.bytes && before + size <= GF_TRACE_PAGE - (record.phase == 'E' ? 0 : RESERVE);
    if (fits) {
        memcpy(page.bytes + before, &record, sizeof record);
        if (label)
            memcpy(page.bytes + before + sizeof record, label, record.label_bytes);
        page.used += size;
    }
    page.dropped += !fits;
    gf_unlock(&lock);
    if (fits && (before == 0 || (before < GF_TRACE_PAGE / 2 && before + size >= GF_TRACE_PAGE / 2)))
        gf_signal_wake(&gf_trace_recorded, 1);
    return fits;
}

/* With no title, the row is this thread's. */
static uint32_t row_of(gf_track *track, const char *title)
{
    if (track->generation != generation) {
        char name[16];
        track->id = track->id ? track->id : ++rows;
        gf_record naming = {.row = track->id, .phase = 'M'};
        if (append(naming, title ? title : gf_thread_name(name)))
            track->generation = generation;
    }
    return track->id;
}

void gf_trace_record(gf_trace_span span)
{
    append((gf_record){span, gf_now(), row_of(&this_thread, NULL), 0, 'X'}, NULL);
}

void gf_trace_record_on(gf_track *track, const char *title, gf_trace_span span)
{
    if (!span.start)
        return;
    span.start = GF_MAX(span.start, track->last_end);
    track->last_end = gf_now();
    append((gf_record){span, track->last_end, row_of(track, title), 0, 'X'}, NULL);
}

bool gf_trace_mark(char phase, const char *label)
{
    uint64_t now = gf_now();
    return append((gf_record){{.start = now}, now, row_of(&this_thread, NULL), 0, phase}, label);
}
