#include "base/process.h"

static atomic_bool exiting;

bool gf_process_begin_exit(void)
{
    return atomic_exchange(&exiting, true);
}

bool gf_process_exiting(void)
{
    return exiting;
}

ferry_status gf_process_check(void)
{
    gf_process_watch_fork();
    if (gf_process_forked() && !gf_process_ending())
        return gf_fail(FERRY_ERROR_FORKED,
                       "this process was forked after gpuferry loaded a driver, and drivers do not "
                       "survive a fork; fork earlier, or start the child with exec or spawn");
    if (exiting || gf_process_ending())
        return gf_fail(FERRY_ERROR_CLOSED, "the process is exiting");
    return FERRY_OK;
}
