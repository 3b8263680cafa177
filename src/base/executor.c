#include "base/executor.h"

#include "base/process.h"

#include <string.h>

static _Thread_local const gf_executor *current;

ferry_status gf_start_thread(gf_thread *thread, const char *name, void *(*run)(void *),
                             void *argument)
{
    int error = gf_thread_start(thread, name, run, argument);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    return FERRY_OK;
}

void gf_executor_init(gf_executor *executor)
{
    gf_mutex_init(&executor->lock, GF_LOCK_LEAF);
    gf_list_init(&executor->tasks);
}

bool gf_executor_run(gf_executor *executor)
{
    bool ran = false;
    while (executor->finished != executor->posted && !gf_process_exiting()) {
        gf_lock(&executor->lock);
        gf_link *link = gf_list_take(&executor->tasks);
        gf_unlock(&executor->lock);
        if (!link)
            break;
        gf_task *task = GF_OWNER(link, gf_task, link);
        task->run(task);
        executor->finished++;
        ran = true;
    }
    return ran;
}

static void *serve(void *argument)
{
    gf_executor *executor = argument;
    current = executor;
    for (;;) {
        unsigned epoch = gf_signal_epoch(&executor->signal);
        bool last_round = executor->stopping;
        executor->running = true;
        gf_executor_run(executor);
        executor->running = false;
        if (last_round)
            return NULL;
        gf_signal_wait(&executor->signal, epoch, GF_NEVER);
    }
}

ferry_status gf_executor_start(gf_executor *executor, const char *name)
{
    GF_TRY(gf_start_thread(&executor->thread, name, serve, executor));
    executor->has_thread = true;
    return FERRY_OK;
}

void gf_executor_stop(gf_executor *executor)
{
    if (!executor->has_thread) {
        gf_executor_run(executor);
        return;
    }
    executor->stopping = true;
    gf_signal_wake_all(&executor->signal);
    gf_thread_join(executor->thread);
}

void gf_executor_destroy(gf_executor *executor)
{
    gf_mutex_destroy(&executor->lock);
}

void gf_executor_post(gf_executor *executor, gf_task *task, void (*run)(gf_task *))
{
    task->run = run;
    gf_lock(&executor->lock);
    gf_list_append(&executor->tasks, &task->link);
    executor->posted++;
    gf_unlock(&executor->lock);
    gf_signal_wake(&executor->signal, 1);
}

void gf_executor_flush(gf_executor *executor)
{
    if (!executor->has_thread) {
        gf_executor_run(executor);
        return;
    }
    size_t posted = executor->posted;
    while (executor->finished < posted && !gf_process_exiting())
        gf_sleep(100 * GF_US);
}

bool gf_executor_is_quiet(const gf_executor *executor)
{
    return !executor->running || current == executor;
}
