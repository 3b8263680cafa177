/* What the command needs of the operating system. */
#ifndef CLI_SYSTEM_H
#define CLI_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#ifdef _WIN32
#define PRINTF_LIKE(index) __attribute__((format(__MINGW_PRINTF_FORMAT, index, (index) + 1)))
#define CUDA_LIBRARY "nvcuda.dll"
#define OPENCL_LIBRARY "OpenCL.dll"
#else
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))
#define CUDA_LIBRARY "libcuda.so.1"
#define OPENCL_LIBRARY "libOpenCL.so.1"
#endif

typedef void (*any_function)(void);

/* NULL if the library or its function is missing. The second then gives the cause. */
any_function library_function(const char *library, const char *name);
const char *library_error(void);

/* For the OpenGL context that gpuferry made, which must be current. */
any_function opengl_function(const char *name);

size_t host_memory_bytes(void);
size_t host_cpus(void);

/* Pages that nothing has touched, which malloc() does not promise. NULL if there is no room. */
void *map_fresh_pages(size_t size);
void unmap_pages(void *pages, size_t size); /* a file's too */

/* Whether standard error is a terminal that takes escape sequences. */
bool stderr_is_terminal(void);

/* Keeps what is opened later from taking the place of a standard stream that is closed. Using that
 * stream still fails. */
void reserve_standard_streams(void);

/* Standard input, with no line ends translated. */
FILE *binary_input(void);

/* A file with no name, to write and read back. NULL sets errno. */
FILE *scratch_file(void);

#endif
