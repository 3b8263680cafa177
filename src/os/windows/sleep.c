/* Sleeping and waking. The timeouts of WaitOnAddress() and Sleep() end on the system's tick, up to
 * 16 ms late, and naps here are shorter than 1 ms. So a sleeper waits on an event and a fine timer.
 */
#include "os/list.h"
#include "os/windows/win32.h"

#define HIGH_RESOLUTION_TIMER 0x2 /* Windows 10 1803 */

/* One thread's while it sleeps, and then kept for the next. */
typedef struct berth {
    gf_link link;
    const gf_signal *signal; /* NULL once it has been woken */
    HANDLE event;
    HANDLE timer;
} berth;

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF);
static gf_link occupied = GF_LIST_INIT(occupied);
static gf_link vacant = GF_LIST_INIT(vacant);

static berth *new_berth(void)
{
    berth *made = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof *made);
    if (!made)
        return NULL;
    made->event = CreateEventW(NULL, FALSE, FALSE, NULL);
    made->timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    if (!made->timer)
        made->timer = CreateWaitableTimerW(NULL, FALSE, NULL);
    if (made->event && made->timer)
        return made;
    if (made->event || made->timer)
        CloseHandle(made->event ? made->event : made->timer);
    HeapFree(GetProcessHeap(), 0, made);
    return NULL;
}

/* An event that was set just after its last sleeper timed out ends this wait early, as waits may.
 */
static void wait_in(const berth *own, uint64_t timeout_ns)
{
    LARGE_INTEGER due = {.QuadPart = -(LONGLONG)(timeout_ns / 100 + 1)};
    if (timeout_ns == GF_NEVER)
        WaitForSingleObject(own->event, INFINITE);
    else if (SetWaitableTimer(own->timer, &due, 0, NULL, NULL, FALSE))
        WaitForMultipleObjects(2, (HANDLE[]){own->event, own->timer}, FALSE, INFINITE);
}

void gf_signal_sleep(gf_signal *signal, unsigned epoch, uint64_t timeout_ns)
{
    gf_lock(&lock);
    gf_link *link = gf_list_take(&vacant);
    berth *own = link ? GF_OWNER(link, berth, link) : new_berth();
    if (own) {
        own->signal = signal;
        gf_list_append(&occupied, &own->link);
    }
    gf_unlock(&lock);
    if (!own) {
        Sleep(1);
        return;
    }
    if (gf_signal_epoch(signal) == epoch)
        wait_in(own, timeout_ns);
    gf_lock(&lock);
    gf_list_remove(&own->link);
    gf_list_append(&vacant, &own->link);
    gf_unlock(&lock);
}

/* Berths are never freed, so the event outlives the lock. */
static HANDLE claim_sleeper(const gf_signal *signal)
{
    HANDLE event = NULL;
    gf_lock(&lock);
    GF_EACH (link, &occupied) {
        berth *other = GF_OWNER(link, berth, link);
        if (other->signal == signal) {
            other->signal = NULL;
            event = other->event;
            break;
        }
    }
    gf_unlock(&lock);
    return event;
}

void gf_signal_wake_sleepers(gf_signal *signal, int threads)
{
    /* One that goes back to sleep meanwhile is last in line, and must not keep us here. */
    unsigned sleepers = signal->sleepers;
    HANDLE event = NULL;
    for (unsigned left = GF_MIN((unsigned)threads, sleepers);
         left > 0 && (event = claim_sleeper(signal)); left--)
        SetEvent(event);
}

void gf_sleep(uint64_t ns)
{
    gf_signal unheard = {0};
    gf_signal_sleep(&unheard, 0, ns);
}
