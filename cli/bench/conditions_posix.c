/* `gpuferry bench --conditions`: gpuferry against the driver on hosts that are small or busy. */
#include "baselines/kernels.h"
#include "bench/comparison.h"
#include "support/failure.h"
#include "support/timing.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define REST_SECONDS 0.02

/* One lost turn on a core would otherwise decide the median of a few short copies. */
#define LARGEST_SHORT_COPY ((size_t)4 << 20)
#define SHORT_COPIES_IN_ROUND 7

typedef struct condition {
    const char *name;
    const char *title;
    int cpus; /* that the main thread keeps; 0 for all */
    bool rests;
    bool openmp;
    bool crowded;
} condition;

static const condition conditions[] = {
    {"idle", "All cores idle", .cpus = 0},
    {"rested", "After 20 ms of rest", .rests = true},
    {"4_cores", "4 cores", .cpus = 4},
    {"2_cores", "2 cores", .cpus = 2},
    {"1_core", "1 core", .cpus = 1},
    {"openmp", "Bound as by OpenMP", .cpus = 1, .openmp = true},
    {"crowded", "Every core busy", .crowded = true},
};

static atomic_bool neighbours_stop;

static void *keep_busy(void *unused)
{
    while (!neighbours_stop)
        continue;
    return unused;
}

static void keep_cpus(cpu_set_t cpus, int count)
{
    for (size_t cpu = CPU_SETSIZE; count > 0 && CPU_COUNT(&cpus) > count;) {
        cpu--;
        CPU_CLR(cpu, &cpus);
    }
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        die("cannot choose this thread's CPUs");
}

static void rest(timed_method *self)
{
    (void)self;
    pause_for(REST_SECONDS);
}

static void measure_size(comparisons *all, const condition *host, size_t size)
{
    const session *open = all->open;
    bool has_inline = open->native->kernels && open->info.capabilities & FERRY_CAPABILITY_STREAMS;
    test_data *load = test_data_create_flat(open, size, HOST_PAGEABLE, DOWNLOAD);
    for (direction way = DOWNLOAD; way <= UPLOAD; way++) {
        if (way != load->direction)
            test_data_turn(load, way);
        ferry_queue *queue = has_inline ? session_kernels(open, "--conditions")
                                              ->queue(open->context, (int)way, FERRY_QUEUE_INLINE)
                                        : NULL;
        timed_method methods[] = {{"gpuferry", .start = start_by_gpuferry, .test_data = load},
                                  {"driver", .start = start_by_driver, .test_data = load},
                                  inline_method("gpuferry, inline", load, queue)};
        for (size_t i = 0; i < COUNT(methods); i++)
            methods[i].before = host->rests ? rest : NULL;
        compare_methods(all, host->name, direction_name(way), host->title, methods,
                        COUNT(methods) - !has_inline);
        ferry_queue_release(queue);
    }
    test_data_destroy(load);
}

static void measure(comparisons *all, session *open, const condition *host, const cpu_set_t *cpus)
{
    pthread_t neighbours[CPU_SETSIZE];
    int count = host->crowded ? CPU_COUNT(cpus) : 0;
    session_close(open);
    keep_cpus(*cpus, host->cpus);
    setenv("OMP_PROC_BIND", host->openmp ? "true" : "false", true);
    *open = session_open(open->info.id);
    neighbours_stop = false;
    for (int i = 0; i < count; i++) {
        if (pthread_create(&neighbours[i], NULL, keep_busy, NULL) != 0)
            die("cannot start a busy thread");
    }
    size_t rounds = all->rounds;
    for (size_t i = 0; i < all->size_count; i++) {
        bool is_short = !host->rests && all->sizes[i] <= LARGEST_SHORT_COPY;
        all->rounds = is_short ? rounds * SHORT_COPIES_IN_ROUND : rounds;
        measure_size(all, host, all->sizes[i]);
    }
    all->rounds = rounds;
    neighbours_stop = true;
    for (int i = 0; i < count; i++)
        pthread_join(neighbours[i], NULL);
}

void comparisons_conditions(comparisons *all, session *open)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        die("cannot read this thread's CPUs");
    for (size_t i = 0; i < COUNT(conditions); i++) {
        if (conditions[i].cpus < CPU_COUNT(&cpus))
            measure(all, open, &conditions[i], &cpus);
    }
}
