/* NVIDIA's driver and one kernel, for the benchmarks that play an application. A failed call exits.
 */
#ifndef BENCHMARKS_APPLICATION_H
#define BENCHMARKS_APPLICATION_H

#include "cuda_api.h"

#include <stdbool.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator */
#define MEMBER(name, suffix, parameters) CUresult(*name) parameters;
extern struct cuda_functions {
    GF_CUDA_FUNCTIONS(MEMBER)
} cu;

#define CU(name, ...) must(cu.name(__VA_ARGS__) == CUDA_SUCCESS, "cu" #name)

void must(bool condition, const char *what);

/* Makes the first device's primary context current, and loads the kernel. */
void start_cuda(void);

/* One thread does `turns` steps of arithmetic on a word of device memory. */
void launch_on_word(CUstream stream, CUdeviceptr word, unsigned turns);

#endif
