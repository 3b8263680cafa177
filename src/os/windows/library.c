#include "os/windows/win32.h"

static _Thread_local char cause[160];

void *gf_library_open(const char *name)
{
    /* No dialog box for a broken driver, and no DLL from the working directory. */
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (!library && error == ERROR_MOD_NOT_FOUND)
        snprintf(cause, sizeof cause, "%s was not found", name);
    else if (!library)
        snprintf(cause, sizeof cause, "%s does not load: Windows error %lu", name, error);
    return library;
}

bool gf_library_is_loaded(const char *name)
{
    return GetModuleHandleA(name);
}

const char *gf_library_error(void)
{
    return cause;
}

gf_function gf_library_symbol(void *library, const char *name)
{
    return (gf_function)GetProcAddress(library, name);
}

gf_function gf_loaded_function(const char *library, const char *name)
{
    HMODULE module = GetModuleHandleA(library);
    return module ? gf_library_symbol(module, name) : NULL;
}

void gf_stay_loaded(void)
{
    static const char inside = 0;
    HMODULE module = NULL;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &inside, &module);
}
