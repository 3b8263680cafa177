#include "baselines/load.h"
#include "baselines/test_data.h"
#include "overlap/cpu_loop.h"
#include "overlap/overlap.h"
#include "support/failure.h"
#include "support/progress.h"
#include "support/timing.h"

#include <stdlib.h>

const char *const traffic_names[TRAFFIC_COUNT] = {"download", "upload", "both"};

/* By direction. */
typedef struct stage {
    const native_kernels *kernels;
    test_data *pageable[2];
    test_data *pinned[2];
    ferry_queue *free_queues[2];
    ferry_queue *serial_queues[2]; /* they follow the kernels' stream */
} stage;

typedef struct trial {
    const kernel_load *busy;
    size_t launches;
    traffic traffic;
    test_data *const *loads; /* or NULL, for the kernels alone */
    ferry_queue *const *queues;
} trial;

typedef struct ends {
    double kernel;
    double copy;
} ends;

static bool moves(traffic which, direction way)
{
    return which == TRAFFIC_BOTH || which == (traffic)way;
}

static bool has_landed(ferry_ticket ticket)
{
    ferry_status status = ticket ? ferry_poll(ticket) : FERRY_OK;
    must(status == FERRY_PENDING ? FERRY_OK : status);
    return status == FERRY_OK;
}

static ends run_trial(const trial *plan)
{
    ferry_ticket tickets[2] = {0};
    double start = wall_clock();
    if (plan->launches > 0)
        load_start(plan->busy, plan->launches);
    for (direction way = DOWNLOAD; way <= UPLOAD && plan->loads; way++) {
        if (moves(plan->traffic, way))
            tickets[way] = test_data_submit(plan->loads[way], plan->queues[way]);
    }
    ends found = {0};
    while (found.kernel == 0 || found.copy == 0) {
        pause_for(10e-6);
        if (found.kernel == 0 &&
            (plan->launches == 0 || plan->busy->kernels->reached(KERNEL_STREAM)))
            found.kernel = wall_clock() - start;
        if (found.copy == 0 && has_landed(tickets[DOWNLOAD]) && has_landed(tickets[UPLOAD]))
            found.copy = wall_clock() - start;
    }
    return found;
}

static void check(const trial *plan)
{
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        if (moves(plan->traffic, way))
            test_data_check(plan->loads[way], "gpuferry");
    }
}

enum {
    KERNEL_ALONE,
    COPY_ALONE,
    PINNED_ALONE,
    KERNEL_TOGETHER,
    COPY_TOGETHER,
    TOGETHER,
    CONTROL,
    SERIES
};

static overlap_case measure_case(const stage *set, const kernel_load *busy, traffic which,
                                 size_t rounds)
{
    trial copy = {busy, 0, which, set->pageable, set->free_queues};
    trial pinned = {busy, 0, which, set->pinned, set->free_queues};
    run_trial(&copy); /* the first sets things up */
    size_t launches = load_launches_in(busy, run_trial(&copy).copy);
    trial kernel = {busy, launches, which, NULL, NULL};
    trial together = {busy, launches, which, set->pageable, set->free_queues};
    trial control = {busy, launches, which, set->pageable, set->serial_queues};

    /* Checks leave the workers and the device idle for long, so they stay out of the rounds. */
    check(&copy);
    run_trial(&together);
    check(&together);
    double *series = allocate(SERIES * rounds, sizeof *series);
    for (double *round = series; round < series + rounds; round++) {
        round[KERNEL_ALONE * rounds] = run_trial(&kernel).kernel;
        round[COPY_ALONE * rounds] = run_trial(&copy).copy;
        round[PINNED_ALONE * rounds] = run_trial(&pinned).copy;
        ends found = run_trial(&together);
        round[KERNEL_TOGETHER * rounds] = found.kernel;
        round[COPY_TOGETHER * rounds] = found.copy;
        round[TOGETHER * rounds] = MAX(found.kernel, found.copy);
        found = run_trial(&control);
        round[CONTROL * rounds] = MAX(found.kernel, found.copy);
    }
    check(&control);
    double medians[SERIES];
    for (size_t i = 0; i < SERIES; i++)
        medians[i] = median(series + i * rounds, rounds);
    free(series);
    return (overlap_case){busy->launch.workload,  which,
                          medians[KERNEL_ALONE],  medians[COPY_ALONE],
                          medians[PINNED_ALONE],  medians[KERNEL_TOGETHER],
                          medians[COPY_TOGETHER], medians[TOGETHER],
                          medians[CONTROL]};
}

static stage set_up(const overlap_plan *plan, const session *open)
{
    stage set = {.kernels = session_kernels(open, "overlap")};
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        if (!plan->traffics[way] && !plan->traffics[TRAFFIC_BOTH])
            continue;
        set.pageable[way] = test_data_create_flat(open, plan->size, HOST_PAGEABLE, way);
        set.pinned[way] = test_data_create_flat(open, plan->size, HOST_PINNED_BY_FERRY, way);
        set.serial_queues[way] = set.kernels->queue(open->context, KERNEL_STREAM, 0);
        if (plan->is_inline)
            set.free_queues[way] = set.kernels->queue(open->context, (int)way, FERRY_QUEUE_INLINE);
        else
            must(ferry_queue_create(open->context, NULL, &set.free_queues[way]));
    }
    return set;
}

static void tear_down(stage *set)
{
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        if (!set->pageable[way])
            continue;
        test_data_destroy(set->pageable[way]);
        test_data_destroy(set->pinned[way]);
        ferry_queue_release(set->free_queues[way]);
        ferry_queue_release(set->serial_queues[way]);
    }
}

void overlap_measure(overlap *run, const session *open)
{
    const overlap_plan *plan = &run->plan;
    run->device = open->info;
    progress_show(0, "allocating");
    stage set = set_up(plan, open);
    for (workload kind = 0; kind < WORKLOAD_COUNT; kind++) {
        kernel_load busy;
        if (!plan->workloads[kind] || !load_open(&busy, open, kind))
            continue;
        for (traffic which = 0; which < TRAFFIC_COUNT; which++) {
            progress_show((double)(kind * TRAFFIC_COUNT + which) / (WORKLOAD_COUNT * TRAFFIC_COUNT),
                          "%s kernel, %s", workload_names[kind], traffic_names[which]);
            if (plan->traffics[which])
                run->cases[run->case_count++] = measure_case(&set, &busy, which, plan->rounds);
        }
        load_close(&busy);
    }
    if (plan->with_cpu_loop && set.pageable[DOWNLOAD])
        cpu_loop_measure(set.pinned[DOWNLOAD], set.pageable[DOWNLOAD], run->cpu_loop_speeds);
    tear_down(&set);
    progress_end();
}

double overlap_share(const overlap_case *measured, double total)
{
    double share = (measured->kernel_alone + measured->copy_alone - total) /
                   MIN(measured->kernel_alone, measured->copy_alone);
    return MIN(MAX(share, 0), 1);
}

const char *overlap_verdict(double share)
{
    return share >= 0.7 ? "overlap" : share > NO_OVERLAP ? "partial overlap" : "no overlap";
}
