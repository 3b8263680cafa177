/* AMD's HIP runtime, loaded at run time. */
#ifndef GF_HIP_RUNTIME_H
#define GF_HIP_RUNTIME_H

#include "backends/cuda/device.h"
#include "hip_api.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators */
#define GF_HIP_MEMBER(name, parameters, arguments) hipError_t(*name) parameters;
#define GF_HIP_QUESTION(result, name, parameters) result(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
typedef struct gf_hip_runtime {
    void *library;
    int version;
    GF_HIP_FUNCTIONS(GF_HIP_MEMBER)
    GF_HIP_QUESTIONS(GF_HIP_QUESTION)
} gf_hip_runtime;

/* ---- runtime.c ---- */

/* Usable once gf_hip_load() has succeeded. */
extern gf_hip_runtime gf_hip;
ferry_status gf_hip_load(void);

/* Compiles HIP source for the current device. The caller frees the code. May block. */
ferry_status gf_hip_compile(const char *source, char **code);

/* ---- adapter.c ---- */

/* HIP as a CUDA driver. It has no contexts, so a CUcontext is a device's ordinal and one. */
extern const gf_cuda_driver gf_amd;

static inline CUcontext gf_hip_context(int ordinal)
{
    return (CUcontext)((uintptr_t)ordinal + 1);
}

/* ---- backend.c ---- */

extern const gf_backend gf_hip_backend;

/* With that device current. The code lasts as long as the process. May block. */
ferry_status gf_hip_probe_code(int ordinal, const char **code);

#endif
