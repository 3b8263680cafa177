#include "rings/card.h"

#include "rigs/opencl.h"
#include "rings/directgma.h"

#include <dlfcn.h>
#include <stdlib.h>

void (*card_write)(uint64_t bus_address, const void *bytes, size_t size);

bool card_plug_in(void)
{
    if (card_write || !opencl_context)
        return card_write;
    if (!rig_is_hardware) {
        directgma_add(&gf_cl);
        card_write = directgma_write;
        return true;
    }
    const char *path = getenv("DIRECTGMA_CARD");
    if (!path)
        return false;
    void *library = dlopen(path, RTLD_NOW);
    card_write = library ? (__typeof__(card_write))(uintptr_t)dlsym(library, "card_write") : NULL;
    if (!card_write)
        fail_msg("DIRECTGMA_CARD: %s", dlerror());
    return true;
}
