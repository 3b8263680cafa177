/* On Windows the command's producer is a thread, so nothing calls the next three. */
#include "stream/stream.h"
#include "support/timing.h"

#include <windows.h>

#include <io.h>
#include <psapi.h>

bool producer_process_start(void)
{
    return false;
}

void producer_process_order(const feed_order *order)
{
    (void)order;
}

feed_report producer_process_report(void)
{
    return (feed_report){.failure = "the producer has no process of its own on Windows"};
}

void producer_process_stop(void)
{
}

/* A pipe cannot be waited for, and a console cannot say whether it has a whole line. */
bool await_input(int input, double seconds)
{
    HANDLE handle = (HANDLE)_get_osfhandle(input);
    if (GetFileType(handle) != FILE_TYPE_PIPE)
        return GetFileType(handle) == FILE_TYPE_DISK;
    double start = wall_clock();
    for (DWORD ready = 0; PeekNamedPipe(handle, NULL, 0, NULL, &ready, NULL) && ready == 0;) {
        double waited = wall_clock() - start;
        if (waited >= seconds)
            return false;
        Sleep(waited < 1e-3 ? 0 : 1); /* a fast writer is back sooner than a sleep ends */
    }
    return true;
}

size_t resident_bytes(void)
{
    PROCESS_MEMORY_COUNTERS counters = {0};
    K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.WorkingSetSize;
}
