/* Giving host memory to the driver, for a proof or for a share. Inside a call. */
#ifndef GF_ATTACH_H
#define GF_ATTACH_H

#include "engine/engine.h"

ferry_status gf_shared_attach(gf_call *call, gf_shared *shared);

/* FERRY_ERROR_BUSY, and nothing is undone, while a transfer uses the last pin of the memory. */
ferry_status gf_shared_detach(gf_call *call, gf_shared *shared);

#endif
