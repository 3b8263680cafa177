/* Set-up that is done once for the process, and tried again for as long as it fails. */
#ifndef GF_ONCE_H
#define GF_ONCE_H

#include "base/error.h"
#include "os/os.h"

typedef struct gf_once {
    gf_mutex lock;
    atomic_bool done; /* publishes what set_up() wrote to those who take no lock */
} gf_once;

#define GF_ONCE_INIT                        \
    {                                       \
        .lock = GF_MUTEX_INIT(GF_LOCK_ONCE) \
    }
#define GF_DISCOVERY_INIT                        \
    {                                            \
        .lock = GF_MUTEX_INIT(GF_LOCK_DISCOVERY) \
    } /* may run the first kind */

static inline ferry_status gf_once_until_ok(gf_once *once, ferry_status (*set_up)(void))
{
    if (once->done)
        return FERRY_OK;
    gf_lock(&once->lock);
    ferry_status status = once->done ? FERRY_OK : set_up();
    once->done = status == FERRY_OK;
    gf_unlock(&once->lock);
    return status;
}

#endif
