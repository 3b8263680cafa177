/* What `gpuferry run` shares with every process under it. */
#ifndef PRELOAD_TALLY_H
#define PRELOAD_TALLY_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

/* Holds "MODE LEAST_SIZE TOKEN PATH". The settings are here and not in the tally, so that they
 * still reach a process that cannot open PATH, such as another user's. */
#define RUN_VARIABLE "GPUFERRY_RUN"

typedef enum run_mode {
    MODE_WHERE_FASTER = 'f',
    MODE_ALWAYS = 'a',
    MODE_REPORT_ONLY = 'r'
} run_mode;

/* What became of a copy. */
typedef enum outcome {
    OUTCOME_DOWNLOAD, /* these two were taken over, or could have been under MODE_REPORT_ONLY */
    OUTCOME_UPLOAD,
    OUTCOME_SMALL, /* the rest went to the driver, for this reason */
    OUTCOME_PINNED,
    OUTCOME_NOT_PAGEABLE,
    OUTCOME_CAPTURED,
    OUTCOME_UNUSUAL,
    OUTCOME_SMALL_PIECES,
    OUTCOME_ONE_CPU,
    OUTCOME_UNIFIED,
    OUTCOME_TOO_LITTLE,
    OUTCOME_TIMED,
    OUTCOME_DRIVER_AS_FAST,
    OUTCOME_DRIVER_RETURNS_EARLY,
    OUTCOME_BUSY,
    OUTCOME_PENDING_ERROR,
    OUTCOME_SHARED_QUEUES,
    OUTCOME_INTERCEPTED,
    OUTCOME_SANITIZER,
    OUTCOME_OLD_DRIVER,
    OUTCOME_FORKED,
    OUTCOME_FAILED,
    OUTCOME_COUNT
} outcome;

typedef struct tally {
    uint64_t token;  /* tells this run's tally from whatever else PATH may come to name */
    int64_t program; /* its process ID */
    sem_t report_wanted;
    sem_t report_written;
    atomic_int_least64_t saved_nanoseconds;
    atomic_flag has_failure;
    char failure[256]; /* the first cause of OUTCOME_FAILED */
    struct tally_row {
        _Alignas(64) atomic_uint_least64_t copies;
        atomic_uint_least64_t bytes;
        atomic_uint_least64_t nanoseconds;
    } rows[OUTCOME_COUNT];
} tally;

#endif
