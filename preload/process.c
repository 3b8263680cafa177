#include "process.h"

#include "lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_REPORT_SECONDS 2

static run_settings given;
static tally *shared;
static atomic_bool has_locked;
static atomic_bool is_forked;
static void (*next_exit)(int);

static tally *open_tally(const char *path, uint64_t token)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size != sizeof(tally))
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    tally *found = mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (found == MAP_FAILED)
        return NULL;
    if (found->token == token)
        return found;
    munmap(found, sizeof *found);
    return NULL;
}

static void note_fork(void)
{
    is_forked = has_locked;
}

static void join_run(void)
{
    char *text = getenv(RUN_VARIABLE);
    if (!text || !*text)
        return;
    int error = errno;
    given.mode = (run_mode)*text;
    given.least_size = strtoull(text + 1, &text, 10);
    uint64_t token = strtoull(text, &text, 10);
    shared = *text ? open_tally(text + 1, token) : NULL;
    pthread_atfork(NULL, NULL, note_fork);
    errno = error;
}

const run_settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_run); /* another library's constructor may copy before ours has run */
    return given.least_size ? &given : NULL;
}

bool may_lock(void)
{
    has_locked = true;
    return !is_forked;
}

void count_copy(outcome result, size_t bytes, int64_t nanoseconds)
{
    if (!shared)
        return;
    shared->rows[result].copies++;
    shared->rows[result].bytes += bytes;
    shared->rows[result].nanoseconds += (uint64_t)nanoseconds;
}

void count_saving(int64_t nanoseconds)
{
    if (shared)
        shared->saved_nanoseconds += nanoseconds;
}

void note_failure(const char *cause)
{
    if (shared && !atomic_flag_test_and_set(&shared->has_failure))
        snprintf(shared->failure, sizeof shared->failure, "%s", cause);
}

int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

struct timespec wall_clock_after(time_t seconds)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec += seconds;
    return time;
}

static bool is_the_program(void)
{
    return shared && shared->program == getpid();
}

/* So that the report is whole when the command returns. This is safe in a signal handler. */
static void await_report(void)
{
    struct timespec deadline = wall_clock_after(LONGEST_REPORT_SECONDS);
    int cancelling = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    sem_post(&shared->report_wanted);
    while (sem_timedwait(&shared->report_written, &deadline) != 0 && errno == EINTR)
        continue;
    sem_post(&shared->report_written); /* for another thread that exits too */
}

static void after_exit_handlers(int status, void *unused)
{
    (void)status, (void)unused;
    if (!is_the_program())
        return;
    /* In glibc this is the very flush that exit() does next, in the same order, and closes nothing.
     * Done now, it keeps the report out of the middle of a line. */
    fcloseall();
    await_report();
}

__attribute__((constructor)) static void start(void)
{
    next_exit = (void (*)(int))next_definition("_exit");
    /* Unlike atexit()'s, a handler that is registered this early runs after all destructors. */
    if (settings() && is_the_program())
        on_exit(after_exit_handlers, NULL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are the C library's and the sanitizers' */

/* Shells end this way. */
EXPORTED void _exit(int status)
{
    if (is_the_program())
        await_report();
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* AddressSanitizer refuses to start behind another library, in case that one replaces malloc().
 * This serves where a script has overwritten the command's ASAN_OPTIONS. */
EXPORTED const char *__asan_default_options(void);
__attribute__((no_sanitize_address)) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

extern void __tsan_init(void) __attribute__((weak));

bool has_thread_sanitizer(void)
{
    return __tsan_init != NULL;
}

/* NOLINTEND(bugprone-reserved-identifier) */
