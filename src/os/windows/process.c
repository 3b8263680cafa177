#include "os/windows/win32.h"

#include <errno.h>

typedef BOOLEAN NTAPI shutdown_query(void);

static _Atomic(shutdown_query *) is_shutting_down;

void gf_process_watch_fork(void)
{
    if (!is_shutting_down)
        is_shutting_down =
            (shutdown_query *)gf_loaded_function("ntdll.dll", "RtlDllShutdownInProgress");
}

bool gf_process_ending(void)
{
    shutdown_query *ask = is_shutting_down;
    return ask && ask();
}

bool gf_process_forked(void)
{
    return gf_process_ending();
}

/* A DLL's own atexit() handlers run only after Windows has killed the other threads. Those of the
 * C runtime that the program uses run before. */
bool gf_process_at_exit(void (*handler)(void))
{
    static const char *const runtimes[][2] = {{"ucrtbase.dll", "_crt_atexit"},
                                              {"msvcrt.dll", "atexit"}};
    gf_stay_loaded();
    bool registered = false;
    for (size_t i = 0; i < GF_COUNT(runtimes); i++) {
        typedef int registrar(void (*)(void));
        registrar *add = (registrar *)gf_loaded_function(runtimes[i][0], runtimes[i][1]);
        registered |= add && add(handler) == 0;
    }
    return registered;
}

int gf_last_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return ENOENT;
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES:
        return ENOMEM;
    default:
        return EINVAL;
    }
}

void gf_process_before_exit(void (*handler)(void))
{
    (void)handler;
}

unsigned gf_process_id(void)
{
    return GetCurrentProcessId();
}

FILE *gf_file_create(const char *path)
{
    /* UTF-8 if it can be read so, and otherwise the system's code page. */
    wchar_t wide[4096];
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, GF_COUNT(wide)))
        return _wfopen(wide, L"wbN");
    return fopen(path, "wbN");
}
