/* The trace's buffer, between the threads that fill it and the one that writes it out. */
#ifndef GF_TRACE_RECORDS_H
#define GF_TRACE_RECORDS_H

#include "trace/trace.h"

#define GF_TRACE_PAGE (2 * GF_MIB)
#define GF_LONGEST_LABEL 240

/* Followed by its label, padded to a multiple of 8 bytes. */
typedef struct gf_record {
    gf_trace_span span;
    uint64_t end;
    uint32_t row;
    uint16_t label_bytes;
    char phase; /* Chrome's: X for a whole span, B and E for its ends, M for a row's name */
} gf_record;

static inline size_t gf_record_bytes(const gf_record *record)
{
    return sizeof *record + gf_round_up(record->label_bytes, 8);
}

typedef struct gf_trace_page {
    unsigned char *bytes;
    size_t used;
    uint64_t dropped; /* records that found it full */
} gf_trace_page;

/* Raised when the page gets its first record, and when it is half full. */
extern gf_signal gf_trace_recorded;

/* Puts in an empty page, or NULL to stop recording, and gives back the one that was being filled.
 */
gf_trace_page gf_trace_swap(unsigned char *empty);

/* Adds a label to the thread's row, with phase B, or ends the last with E. False if it was dropped.
 */
bool gf_trace_mark(char phase, const char *label);

#endif
