#include "attachments.h"

#include "process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#define LONGEST_CLOSE_SECONDS 1

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static attachment *all;

static bool is_same(const context_key *a, const context_key *b)
{
    return a->owner == b->owner && a->handle == b->handle && a->detail == b->detail;
}

attachment *attachment_acquire(context_key key)
{
    pthread_mutex_lock(&lock);
    attachment *found = all;
    while (found && !is_same(&found->key, &key))
        found = found->next;
    if (!found && (found = calloc(1, sizeof *found))) {
        found->next = all;
        found->key = key;
        found->users = 1;
        pthread_mutex_init(&found->lock, NULL);
        all = found;
    }
    if (found)
        found->users++;
    pthread_mutex_unlock(&lock);
    return found;
}

static void *close_context(void *context)
{
    ferry_close(context);
    return NULL;
}

/* An OpenCL program may release its context in a driver's callback, where waiting for the driver
 * would never end. So another thread closes, and this one waits only for a while. */
static void close_on_a_thread(ferry_context *context)
{
    sigset_t blocked;
    sigset_t before;
    pthread_t thread;
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&thread, NULL, close_context, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    struct timespec deadline = wall_clock_after(LONGEST_CLOSE_SECONDS);
    if (!error && pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

void attachment_release(attachment *attached)
{
    pthread_mutex_lock(&lock);
    bool is_last = --attached->users == 0;
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    int error = errno;
    int cancelling = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    if (attached->context && attached->key.owner == API_OPENCL)
        close_on_a_thread(attached->context);
    else
        ferry_close(attached->context);
    pthread_mutex_destroy(&attached->lock);
    free(attached);
    pthread_setcancelstate(cancelling, &cancelling);
    errno = error;
}

void attachments_drop(api owner, bool (*is_gone)(const context_key *key, void *argument),
                      void *argument)
{
    if (!may_lock())
        return;
    attachment *dropped = NULL;
    pthread_mutex_lock(&lock);
    for (attachment **link = &all, *entry = NULL; (entry = *link);) {
        if (entry->key.owner == owner && is_gone(&entry->key, argument)) {
            *link = entry->next;
            entry->next = dropped;
            dropped = entry;
        } else {
            link = &entry->next;
        }
    }
    pthread_mutex_unlock(&lock);
    for (attachment *next = NULL; dropped; dropped = next) {
        next = dropped->next;
        attachment_release(dropped);
    }
}

static bool has_handle(const context_key *key, void *handle)
{
    return key->handle == handle;
}

void attachments_drop_context(api owner, void *handle)
{
    attachments_drop(owner, has_handle, handle);
}
