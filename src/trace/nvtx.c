#include "trace/trace.h"

#ifdef GF_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxInitialize(reserved)
#define nvtxRangePushA(label) (void)(label)
#define nvtxRangePop()
#endif

/* NVTX would set itself up in its first call, while other threads read its table. */
static void initialise(void)
{
    static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_LEAF);
    static atomic_bool done;
    if (done)
        return;
    gf_lock(&lock);
    nvtxInitialize(NULL);
    done = true;
    gf_unlock(&lock);
}

void gf_nvtx_push(const char *label)
{
    initialise();
    nvtxRangePushA(label);
}

void gf_nvtx_pop(void)
{
    initialise();
    nvtxRangePop();
}
