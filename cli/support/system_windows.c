#include "support/system.h"

#include "support/failure.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <windows.h>

any_function library_function(const char *library, const char *name)
{
    HMODULE module = LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    return module ? (any_function)GetProcAddress(module, name) : NULL;
}

const char *library_error(void)
{
    static char text[32];
    snprintf(text, sizeof text, "Windows error %lu", GetLastError());
    return text;
}

any_function opengl_function(const char *name)
{
    typedef any_function WINAPI finder(const char *);
    any_function own = library_function("opengl32.dll", name);
    finder *find = (finder *)library_function("opengl32.dll", "wglGetProcAddress");
    return own || !find ? own : find(name);
}

size_t host_memory_bytes(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status.ullTotalPhys;
}

size_t host_cpus(void)
{
    return MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

void *map_fresh_pages(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void *pages, size_t size)
{
    (void)size;
    if (!UnmapViewOfFile(pages))
        VirtualFree(pages, 0, MEM_RELEASE);
}

bool stderr_is_terminal(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode = 0;
    return GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* The C runtime reserves them itself. */
void reserve_standard_streams(void)
{
}

FILE *binary_input(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    return stdin;
}

/* tmpfile() wants to write to the root of the drive. "D" deletes the file when it is closed. */
FILE *scratch_file(void)
{
    char *path = _tempnam(NULL, "gpuferry");
    FILE *file = path ? fopen(path, "w+bTD") : NULL;
    free(path);
    return file;
}
