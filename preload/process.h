/* This process as a part of the run: its settings, and what it adds to the report. */
#ifndef PRELOAD_PROCESS_H
#define PRELOAD_PROCESS_H

#include "tally.h"

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)

typedef struct run_settings {
    run_mode mode;
    size_t least_size;
} run_settings;

/* NULL outside `gpuferry run`. */
const run_settings *settings(void);

/* Call this before taking a lock. It gives false in a child that was forked after an earlier call,
 * where the lock may be held for good, and where drivers do not work anyway. */
bool may_lock(void);

bool has_thread_sanitizer(void);

void count_copy(outcome result, size_t bytes, int64_t nanoseconds);
void count_saving(int64_t nanoseconds);
void note_failure(const char *cause);

int64_t now(void);

/* For the C library's timed waits. */
struct timespec wall_clock_after(time_t seconds);

#endif
