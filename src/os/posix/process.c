#include "os/os.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool forked;

static void note_fork(void)
{
    forked = true;
}

void gf_process_watch_fork(void)
{
    static atomic_bool watching;
    if (!atomic_exchange(&watching, true))
        pthread_atfork(NULL, NULL, note_fork);
}

bool gf_process_forked(void)
{
    return forked;
}

bool gf_process_ending(void)
{
    return false;
}

bool gf_process_at_exit(void (*handler)(void))
{
    return atexit(handler) == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): how C++ destroys thread_local objects */
extern int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library)
    __attribute__((weak));
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static void call_handler(void *handler)
{
    ((void (*)(void))(uintptr_t)handler)();
}

void gf_process_before_exit(void (*handler)(void))
{
    if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit_impl(call_handler, (void *)(uintptr_t)handler, &__dso_handle);
}

unsigned gf_process_id(void)
{
    return (unsigned)getpid();
}

FILE *gf_file_create(const char *path)
{
    return fopen(path, "we");
}
