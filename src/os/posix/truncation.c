#include "os/posix/truncation.h"

#include "os/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

/* The handler can take no lock, so an entry's size is set before its start. */
static struct {
    atomic_size_t size;
    void *_Atomic start;
} guarded[1024];

static struct sigaction previous;

static bool replace_with_zeros(uintptr_t address)
{
    for (size_t i = 0; i < GF_COUNT(guarded); i++) {
        void *start = guarded[i].start;
        size_t size = guarded[i].size;
        if (start && address - (uintptr_t)start < size)
            return mmap(start, size, PROT_READ | PROT_WRITE,
                        MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == start;
    }
    return false;
}

static void on_bus_error(int number, siginfo_t *info, void *machine)
{
    bool is_fault = info->si_code > 0; /* and not from kill() */
    if (is_fault && replace_with_zeros((uintptr_t)info->si_addr))
        return;
    if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, machine);
    } else if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
        previous.sa_handler(number);
    } else if (is_fault || previous.sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void install(void)
{
    struct sigaction ours = {.sa_sigaction = on_bus_error,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGBUS, &ours, &previous);
}

int gf_truncation_guard(void *pages, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    for (size_t i = 0; i < GF_COUNT(guarded); i++) {
        size_t vacant = 0;
        if (atomic_compare_exchange_strong(&guarded[i].size, &vacant, size)) {
            guarded[i].start = pages;
            return 0;
        }
    }
    return EMFILE;
}

void gf_truncation_unguard(void *pages)
{
    for (size_t i = 0; i < GF_COUNT(guarded); i++) {
        if (guarded[i].start == pages) {
            guarded[i].start = NULL;
            guarded[i].size = 0;
        }
    }
}
