/* What the launcher asks of AMD's HIP runtime. */
#ifndef PRELOAD_HIP_RUNTIME_H
#define PRELOAD_HIP_RUNTIME_H

#include "cuda/driver.h"
#include "hip/declarations.h"

extern cuda_vendor amd;

/* ROCm's major version, once amd.examine_stream() has succeeded. */
int hip_major(void);

/* Call these before the runtime resets the current device, and before it makes a stream. */
void hip_note_reset(void *runtime);
void hip_note_priority(int priority);

#endif
