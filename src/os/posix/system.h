/* The types and names that os.h takes from a POSIX system. */
#ifndef GF_POSIX_SYSTEM_H
#define GF_POSIX_SYSTEM_H

#include <pthread.h>

typedef pthread_t gf_thread;
typedef pthread_mutex_t gf_native_mutex;
#define GF_NATIVE_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

typedef int gf_waitable;

#define GF_PRINTF_STYLE printf

#define GF_CUDA_LIBRARY "libcuda.so.1"
#define GF_OPENCL_LIBRARY "libOpenCL.so.1"
#define GF_VULKAN_LIBRARY "libvulkan.so.1"

#endif
