#include "os/windows/win32.h"

#include <errno.h>
#include <process.h>
#include <stdlib.h>

#define SECOND (1000 * GF_MS)

_Static_assert(sizeof(gf_native_mutex) == sizeof(SRWLOCK), "a gf_mutex holds an SRWLOCK");

uint64_t gf_now(void)
{
    LARGE_INTEGER count;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart;
    uint64_t rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * SECOND + ticks % rate * SECOND / rate;
}

void gf_relax(void)
{
    YieldProcessor();
}

void gf_yield(void)
{
    SwitchToThread();
}

void gf_thread_never_preempt(void)
{
    SetThreadPriorityBoost(GetCurrentThread(), TRUE);
}

/* Windows boosts a thread that wakes unasked. */
bool gf_thread_preempt_briefly(uint64_t turn_ns)
{
    (void)turn_ns;
    return false;
}

typedef struct launch {
    const char *name;
    void *(*run)(void *);
    void *argument;
} launch;

static _Thread_local const char *own_name;

/* For debuggers and profilers, from Windows 10 1607 on. */
static void publish_name(HANDLE thread, const char *name)
{
    typedef HRESULT WINAPI setter(HANDLE, PCWSTR);
    setter *set = (setter *)gf_loaded_function("kernelbase.dll", "SetThreadDescription");
    wchar_t wide[32];
    if (set && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, GF_COUNT(wide)))
        set(thread, wide);
}

static unsigned __stdcall begin(void *argument)
{
    launch start = *(launch *)argument;
    free(argument);
    own_name = start.name;
    start.run(start.argument);
    return 0;
}

int gf_thread_start(gf_thread *thread, const char *name, void *(*run)(void *), void *argument)
{
    launch *start = malloc(sizeof *start);
    if (!start)
        return ENOMEM;
    *start = (launch){name, run, argument};
    gf_stay_loaded();
    unsigned id = 0;
    HANDLE handle = (HANDLE)_beginthreadex(NULL, 0, begin, start, 0, &id);
    if (!handle) {
        free(start);
        return EAGAIN;
    }
    *thread = (gf_thread){handle, id};
    publish_name(handle, name);
    return 0;
}

void gf_thread_join(gf_thread thread)
{
    WaitForSingleObject(thread.handle, INFINITE);
    CloseHandle(thread.handle);
}

gf_thread gf_thread_self(void)
{
    return (gf_thread){.id = GetCurrentThreadId()};
}

bool gf_thread_is_current(gf_thread thread)
{
    return thread.id == GetCurrentThreadId();
}

const char *gf_thread_name(char name[16])
{
    if (own_name)
        return own_name;
    snprintf(name, 16, "thread %lu", GetCurrentThreadId());
    return name;
}

void gf_mutex_init(gf_mutex *mutex, gf_lock_rank rank)
{
    InitializeSRWLock((SRWLOCK *)mutex);
    mutex->rank = rank;
}

void gf_mutex_destroy(gf_mutex *mutex)
{
    (void)mutex;
}

void gf_lock(gf_mutex *mutex)
{
    gf_note_locking(mutex, true);
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool gf_try_lock(gf_mutex *mutex)
{
    if (!TryAcquireSRWLockExclusive((SRWLOCK *)mutex))
        return false;
    gf_note_locking(mutex, false);
    return true;
}

void gf_unlock(gf_mutex *mutex)
{
    gf_note_unlocking(mutex);
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}
