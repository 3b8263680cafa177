/* What the command's CUDA files share. */
#ifndef CLI_NATIVE_CUDA_H
#define CLI_NATIVE_CUDA_H

#include "baselines/kernels.h"

#include "cuda_api.h"

#include <gpuferry/cuda.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define CUDA_MEMBER(name, suffix, parameters) CUresult(*name) parameters;
extern struct cuda_functions {
    GF_CUDA_FUNCTIONS(CUDA_MEMBER)
    GF_CUDA_CLIENT_FUNCTIONS(CUDA_MEMBER)
} cu;

void cuda_check(CUresult result, const char *function);
#define CU(name, ...) cuda_check(cu.name(__VA_ARGS__), "cu" #name)

extern const native_kernels cuda_kernels;
void cuda_kernels_unload(void);

#endif
