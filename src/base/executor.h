/* Runs tasks one at a time, in order, so that work which may block never holds up the engine. */
#ifndef GF_EXECUTOR_H
#define GF_EXECUTOR_H

#include "base/error.h"
#include "os/list.h"
#include "os/os.h"

typedef struct gf_task {
    gf_link link;
    void (*run)(struct gf_task *task); /* may free the task */
} gf_task;

typedef struct gf_executor {
    gf_mutex lock;
    gf_link tasks;
    atomic_size_t posted;
    atomic_size_t finished; /* raised after a task, so whoever sees it sees what the task did */
    atomic_bool running;    /* set before its thread looks for exit, which then looks at this */
    atomic_bool stopping;
    gf_signal signal;
    atomic_bool has_thread;
    gf_thread thread;
} gf_executor;

/* Until it is started, tasks run only inside gf_executor_run() and gf_executor_flush(). */
void gf_executor_init(gf_executor *executor);
ferry_status gf_executor_start(gf_executor *executor, const char *name);
/* Runs what is left, and ends the thread. */
void gf_executor_stop(gf_executor *executor);
void gf_executor_destroy(gf_executor *executor);

void gf_executor_post(gf_executor *executor, gf_task *task, void (*run)(gf_task *));
/* Runs the posted tasks on this thread. True if there were any. */
bool gf_executor_run(gf_executor *executor);
/* Waits for the tasks posted so far. */
void gf_executor_flush(gf_executor *executor);

static inline bool gf_executor_is_idle(gf_executor *executor)
{
    return executor->finished == executor->posted;
}

/* During exit: whether no other thread is running a task. */
bool gf_executor_is_quiet(const gf_executor *executor);

/* gf_thread_start(), with a ferry_status. */
ferry_status gf_start_thread(gf_thread *thread, const char *name, void *(*run)(void *),
                             void *argument);

#endif
