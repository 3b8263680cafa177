#include "takeover.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_PART (4 * KIB)
/* A sample grows with its copy, or a slow wake-up would be multiplied too often. */
#define LEAST_SAMPLE (4 * MIB)
#define SAMPLES_IN_A_COPY 64
/* Attaching pins about this much, which takes longer than the driver does to copy less. */
#define WORTH_ATTACHING (64 * MIB)

/* An asynchronous call may stand behind work that the program lets go only after the call. So it
 * waits briefly until the driver has been seen to wait too, and never for good. */
#define BRIEF_WAIT MILLISECOND
#define LONG_WAIT (250 * MILLISECOND)
#define WAITS_TO_SEE 2
#define SPIN_FOR_SAMPLE (200 * MICROSECOND)

#define LONGEST_WAIT_AT_EXIT (5000 * MILLISECOND)

/* Set while the next library has a call, since that may lead to another of our entry points. */
static _Thread_local bool is_in_call;

static atomic_bool is_exiting;
static atomic_uint transfers; /* that are under way */
static _Thread_local bool is_transferring;

/* One copy that could be taken over. */
typedef struct attempt {
    copy *call;
    attachment *attached;
    gf_history *past;
    blocking_habit *habit;
    bool always;
    int code;         /* for the program */
    int64_t overhead; /* time that the program would not have spent alone */
} attempt;

static outcome direction_of(const copy *call)
{
    return call->is_upload ? OUTCOME_UPLOAD : OUTCOME_DOWNLOAD;
}

static outcome leave(attempt *run, outcome reason)
{
    run->code = run->call->steps->pass_on(run->call);
    return reason;
}

/* A driver may have room to buffer some sizes, and block in larger ones. */
static bool driver_returns_early(const attempt *run)
{
    return run->call->is_asynchronous && run->call->bytes / 2 < run->habit->returned_early;
}

/* Page faults slow both ways of copying, but not alike. */
static bool is_untouched(const void *address)
{
    unsigned char resident = 1;
    uintptr_t page = (uintptr_t)address - (uintptr_t)address % (uintptr_t)getpagesize();
    mincore((void *)page, 1, &resident);
    return !(resident & 1);
}

static gf_history *history_of(attachment *attached, const copy *call)
{
    size_t size_class = 0;
    for (size_t limit = 128 * KIB; call->bytes >= limit && size_class < SIZE_CLASSES - 1;
         limit *= 4)
        size_class++;
    return &attached->histories[call->is_upload][call->is_flat][is_untouched(call->host_middle)]
                               [size_class];
}

/* Gives OUTCOME_DOWNLOAD if nothing about the host or the device rules out a gain. */
static outcome judge_machine(const attempt *run)
{
    ferry_host_info host = {.struct_size = sizeof host};
    if (run->always)
        return OUTCOME_DOWNLOAD;
    if (run->call->steps->is_unified(run->call))
        return OUTCOME_UNIFIED;
    bool has_one_cpu = ferry_host_describe(&host) == FERRY_OK && host.usable_cpus < 2;
    return has_one_cpu ? OUTCOME_ONE_CPU : OUTCOME_DOWNLOAD;
}

/* Gives OUTCOME_DOWNLOAD, or why no copy like this one is tried. */
static outcome screen(const attempt *run)
{
    attachment *attached = run->attached;
    int unknown = 0;
    if (!attached->verdict)
        atomic_compare_exchange_strong(&attached->verdict, &unknown, 1 + (int)judge_machine(run));
    outcome verdict = (outcome)(attached->verdict - 1);
    if (verdict != OUTCOME_DOWNLOAD)
        return verdict;
    if (settings()->mode == MODE_REPORT_ONLY)
        return OUTCOME_DOWNLOAD;
    if (driver_returns_early(run))
        return OUTCOME_DRIVER_RETURNS_EARLY;
    attached->bytes_so_far += run->call->bytes;
    bool is_enough = attached->bytes_so_far >= WORTH_ATTACHING;
    return is_enough || run->always ? OUTCOME_DOWNLOAD : OUTCOME_TOO_LITTLE;
}

/* It keeps its core for `spin`, where a yield would spoil a timing. */
static progress poll_for(copy *call, int64_t spin, int64_t longest)
{
    progress state = PROGRESS_PENDING;
    for (int64_t start = now(); (state = call->steps->poll_part(call)) == PROGRESS_PENDING;) {
        int64_t waited = now() - start;
        if (waited >= longest)
            break;
        if (waited < spin)
            continue;
        if (waited < 2 * MILLISECOND)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 20 * MICROSECOND}, NULL);
    }
    return state;
}

static progress await_earlier_work(const attempt *run)
{
    if (!run->call->is_asynchronous)
        return run->call->steps->wait_for_part(run->call);
    bool is_patient = run->always || run->habit->waits_for_queue >= WAITS_TO_SEE;
    return poll_for(run->call, 0, is_patient ? LONG_WAIT : BRIEF_WAIT);
}

/* The driver gets a call whose latest part is still waiting, which shows whether it waits too. */
static outcome leave_behind_earlier_work(attempt *run)
{
    leave(run, OUTCOME_BUSY);
    if (run->code == 0 && run->call->steps->poll_part(run->call) == PROGRESS_PENDING)
        run->habit->returned_early = run->call->bytes;
    else
        run->habit->waits_for_queue++;
    return driver_returns_early(run) ? OUTCOME_DRIVER_RETURNS_EARLY : OUTCOME_BUSY;
}

typedef struct sample {
    size_t bytes; /* 0 unless it has landed */
    bool is_pending;
    int64_t in_call;
    int64_t until_landed;
} sample;

static sample take_sample(copy *call)
{
    sample taken = {.bytes = call->bytes};
    if (call->bytes >= 2 * LEAST_SAMPLE)
        taken.bytes = MAX(call->bytes / SAMPLES_IN_A_COPY, LEAST_SAMPLE);
    int64_t start = now();
    if (call->steps->start_part(call, &taken.bytes) != 0)
        return (sample){0};
    taken.in_call = MAX(now() - start, 1);
    /* Another thread may have added work since the first part, which waits for the program. */
    progress state = call->is_asynchronous ? poll_for(call, SPIN_FOR_SAMPLE, LONG_WAIT)
                                           : call->steps->wait_for_part(call);
    if (state != PROGRESS_LANDED)
        return (sample){.is_pending = state == PROGRESS_PENDING};
    taken.until_landed = now() - start;
    return taken;
}

static bool returned_early(sample taken)
{
    return taken.in_call < taken.until_landed / 4;
}

/* Only the time in the call counts, since that is what the program would have lost. Gives the last
 * sample that it took. */
static sample time_driver(attempt *run)
{
    copy *call = run->call;
    int64_t start = now();
    sample taken = take_sample(call);
    if (taken.bytes == 0)
        return taken;
    /* Twice, since this thread may just have lost its core while it waited. */
    sample last = taken;
    if (call->is_asynchronous && !run->always && returned_early(taken)) {
        last = take_sample(call);
        if (returned_early(last))
            run->habit->returned_early = run->call->bytes;
    }
    pthread_mutex_lock(&run->attached->lock);
    gf_history_add_sample(run->past, taken.bytes, taken.in_call);
    pthread_mutex_unlock(&run->attached->lock);
    bool is_the_copy = taken.bytes == call->bytes && !run->always;
    run->overhead += now() - start - (is_the_copy ? taken.in_call : 0);
    return last;
}

/* gpuferry's own exit handler abandons transfers, whose chunks could then land on top of later
 * work. So this one runs before it. A signal handler may have called exit() during a transfer. */
static void finish_transfers(void)
{
    is_exiting = true;
    int64_t deadline = now() + LONGEST_WAIT_AT_EXIT;
    while (may_lock() && !is_transferring && transfers > 0 && now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
}

/* NULL while another thread is attaching: that loads libraries, so waiting could deadlock. */
static ferry_context *context_for(attempt *run)
{
    attachment *attached = run->attached;
    if (!atomic_flag_test_and_set(&attached->attach_begun)) {
        ferry_context *context = NULL;
        int64_t start = now();
        if (run->call->steps->attach(run->call, &context) != FERRY_OK) {
            note_failure(ferry_last_error());
            attached->verdict = 1 + OUTCOME_FAILED;
        } else {
            atexit(finish_transfers); /* each time, since gpuferry may just have added a handler */
        }
        attached->context = context;
        run->overhead += now() - start;
    }
    return attached->context;
}

/* On a queue of its own, so that the program's threads copy side by side. */
static bool transfer(copy *call, ferry_context *context)
{
    ferry_copy_options options = {.struct_size = sizeof options};
    ferry_ticket ticket = 0;
    is_transferring = true;
    transfers++; /* first, so that either exit sees this or we see it */
    bool is_too_late = is_exiting;
    bool copied = !is_too_late && ferry_queue_create(context, NULL, &options.queue) == FERRY_OK &&
                  call->steps->submit(call, context, &options, &ticket) == FERRY_OK &&
                  ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK;
    if (!copied)
        note_failure(is_too_late ? "the process is exiting" : ferry_last_error());
    ferry_queue_release(options.queue);
    transfers--;
    is_transferring = false;
    return copied;
}

/* Whatever goes wrong here, the driver gets the whole call, and gives its own code. */
static outcome take_over(attempt *run, bool samples)
{
    copy *call = run->call;
    size_t bytes = FIRST_PART;
    if ((run->code = call->steps->start_part(call, &bytes)) != 0)
        return OUTCOME_FAILED;
    progress state = await_earlier_work(run);
    if (state != PROGRESS_LANDED)
        return state == PROGRESS_PENDING ? leave_behind_earlier_work(run)
                                         : leave(run, OUTCOME_UNUSUAL);
    call->landed_at = now();
    sample taken = samples ? time_driver(run) : (sample){0};
    if (taken.is_pending)
        return leave_behind_earlier_work(run);
    if (taken.bytes == call->bytes && !run->always)
        return OUTCOME_TIMED;
    if (driver_returns_early(run))
        return leave(run, OUTCOME_DRIVER_RETURNS_EARLY);
    ferry_context *context = context_for(run);
    if (!context)
        return leave(run, run->attached->verdict == 1 + OUTCOME_FAILED ? OUTCOME_FAILED
                                                                       : OUTCOME_TOO_LITTLE);
    int64_t start = now();
    bool copied = transfer(call, context);
    int64_t time = now() - start;

    pthread_mutex_lock(&run->attached->lock);
    int64_t expected = gf_history_driver_time(run->past, call->bytes);
    gf_history_add_copy(run->past, call->bytes, copied ? time : time + expected,
                        !run->attached->has_copied[call->is_upload]);
    run->attached->has_copied[call->is_upload] = true;
    pthread_mutex_unlock(&run->attached->lock);
    run->overhead += copied ? time - expected : time;
    return copied ? direction_of(call) : leave(run, OUTCOME_FAILED);
}

static outcome decide(attempt *run)
{
    copy *call = run->call;
    run->habit = &run->attached->habits[call->is_upload];
    outcome reason = screen(run);
    if (reason != OUTCOME_DOWNLOAD)
        return leave(run, reason);
    if (settings()->mode == MODE_REPORT_ONLY)
        return leave(run, direction_of(call));
    run->past = history_of(run->attached, call);
    pthread_mutex_lock(&run->attached->lock);
    gf_copier chosen = gf_history_choose(run->past, call->bytes, run->always);
    pthread_mutex_unlock(&run->attached->lock);
    return chosen == GF_COPIER_DRIVER ? leave(run, OUTCOME_DRIVER_AS_FAST)
                                      : take_over(run, chosen == GF_COPIER_SAMPLE);
}

static outcome handle_large(attempt *run)
{
    copy *call = run->call;
    if (!call->next.driver)
        return leave(run, OUTCOME_INTERCEPTED);
    if (has_thread_sanitizer())
        return leave(run, OUTCOME_SANITIZER);
    if (!may_lock())
        return leave(run, OUTCOME_FORKED);
    outcome result = call->steps->examine(call);
    if (result != OUTCOME_UPLOAD && result != OUTCOME_DOWNLOAD)
        return leave(run, result);
    if (!(run->attached = attachment_acquire(call->key))) {
        note_failure("out of host memory");
        return leave(run, OUTCOME_FAILED);
    }
    int error = errno;
    int cancelling = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    result = decide(run);
    attachment_release(run->attached);
    count_saving(-run->overhead);
    pthread_setcancelstate(cancelling, &cancelling);
    errno = error;
    return result;
}

int handle_copy(copy *call)
{
    const run_settings *given = settings();
    if (!given || is_in_call)
        return call->steps->pass_on(call);
    attempt run = {.call = call, .always = given->mode == MODE_ALWAYS};
    int64_t start = now();
    is_in_call = true;
    outcome result =
        call->bytes < given->least_size ? leave(&run, OUTCOME_SMALL) : handle_large(&run);
    is_in_call = false;
    if (run.code == 0)
        count_copy(result, call->bytes, now() - start);
    return run.code;
}
