#ifndef GF_TRACING_H
#define GF_TRACING_H

#include "base/error.h"

/* Starts the trace that GPUFERRY_TRACE asks for, once for the process. */
ferry_status gf_tracing_from_environment(void);

#endif
