/* Whether the process may still use drivers: it has not been forked, and is not exiting. */
#ifndef GF_PROCESS_H
#define GF_PROCESS_H

#include "base/error.h"

/* Refuses in a forked child and during exit. */
ferry_status gf_process_check(void);

/* Once true, no library thread starts a driver call or a callback. A thread marks itself as busy
 * and then asks this; exit sets it and then looks for busy threads. */
bool gf_process_exiting(void);

/* Sets that, and tells whether it was set already. */
bool gf_process_begin_exit(void);

#endif
