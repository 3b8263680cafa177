/* A library whose constructor has the plug-in COPYING_PLUGIN make its round trips. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

__attribute__((constructor)) static void copy(void)
{
    const char *words[] = {"", "linked", "round-trips", "12"};
    void *plugin = dlopen(getenv("COPYING_PLUGIN"), RTLD_NOW);
    int (*run)(int, const char **) = (int (*)(int, const char **))(uintptr_t)dlsym(plugin, "main");
    if (!plugin || run(4, words) != 0)
        abort();
}
