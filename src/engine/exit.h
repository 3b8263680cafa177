/* What the whole process shares: the list of contexts, and what happens at exit and fork. */
#ifndef GF_PROCESS_H
#define GF_PROCESS_H

#include "backend/backend.h"

#define GF_MAX_CONTEXTS 1023

/* Gives the context an id that no other open one has. */
ferry_status gf_process_enlist(ferry_context *context);
void gf_process_discharge(ferry_context *context);

/* Once true, no library thread starts a driver call or a callback. */
bool gf_process_exiting(void);

#endif
