#include "os/os.h"

#include <dlfcn.h>
#include <string.h>

/* glibc lets a static program load drivers, which then crash. */
static atomic_bool is_static;

void *gf_library_open(const char *name)
{
    is_static = !dlsym(RTLD_DEFAULT, "malloc");
    return is_static ? NULL : dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool gf_library_is_loaded(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    else
        dlerror();
    return library;
}

const char *gf_library_error(void)
{
    if (is_static)
        return "a program that is linked with -static cannot load drivers";
    const char *error = dlerror();
    return error ? error : "no cause given";
}

gf_function gf_library_symbol(void *library, const char *name)
{
    /* Under `gpuferry run`, dlsym() gives hooks that would lead our own copies back to us. */
    void *(*unhooked)(void *, const char *) =
        (void *(*)(void *, const char *))(uintptr_t)dlsym(RTLD_DEFAULT, "ferry_preload_dlsym");
    void *address = (unhooked ? unhooked : dlsym)(library, name);
    gf_function function;
    memcpy(&function, &address, sizeof function); /* ISO C has no cast for this */
    return function;
}
