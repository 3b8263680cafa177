/* What the command's HIP files share. */
#ifndef CLI_NATIVE_HIP_H
#define CLI_NATIVE_HIP_H

#include "baselines/kernels.h"

#include "hip_api.h"

#include <gpuferry/hip.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define HIP_MEMBER(name, parameters, arguments) hipError_t(*name) parameters;
extern struct hip_functions {
    GF_HIP_FUNCTIONS(HIP_MEMBER)
    const char *(*GetErrorName)(hipError_t);
} hip;
extern const char *hip_library;

void hip_check(hipError_t result, const char *function);
#define HIP(name, ...) hip_check(hip.name(__VA_ARGS__), "hip" #name)

extern const native_kernels hip_kernels;
void hip_kernels_unload(void);

#endif
