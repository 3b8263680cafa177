/* The types and names that os.h takes from Windows, without the macros of <windows.h>. */
#ifndef GF_WINDOWS_SYSTEM_H
#define GF_WINDOWS_SYSTEM_H

#include <stdio.h>

typedef struct gf_thread {
    void *handle; /* only of a thread that gpuferry started */
    unsigned long id;
} gf_thread;

typedef void *gf_native_mutex; /* an SRWLOCK's state */
#define GF_NATIVE_MUTEX_INIT NULL

typedef void *gf_waitable;

#define GF_PRINTF_STYLE __MINGW_PRINTF_FORMAT

#define GF_CUDA_LIBRARY "nvcuda.dll"
#define GF_OPENCL_LIBRARY "OpenCL.dll"
#define GF_VULKAN_LIBRARY "vulkan-1.dll"

#endif
