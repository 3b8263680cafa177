/* What a program does without gpuferry: the driver's own calls, which the commands compare against.
 * Each API has one device open at a time. A failed call dies with the driver's code. */
#ifndef CLI_NATIVE_H
#define CLI_NATIVE_H

#include <gpuferry/pieces.h>

#include <stdbool.h>

typedef enum direction {
    DOWNLOAD,
    UPLOAD
} direction;

typedef struct native_copy {
    direction direction;
    ferry_buffer *buffer;
    size_t offset;
    void *host;
    size_t size;
} native_copy;

typedef struct native_api {
    const char *name;
    void (*attach)(ferry_context *context);
    void (*detach)(void);

    void *(*pinned_alloc)(size_t size);
    void (*pinned_free)(void *memory);
    bool pins_are_private; /* gpuferry cannot adopt that memory, and needs its own */

    /* The API's "asynchronous" copy, and the wait for it. */
    void (*start)(const native_copy *copy);
    void (*finish)(void);

    /* Optional. Pins the host memory, copies, waits and unpins. */
    void (*copy_registered)(const native_copy *copy);

    /* Optional. Like start(), for rows that have no gaps on the host. */
    void (*start_rows)(const native_copy *row, size_t rows, size_t buffer_pitch);
    /* Optional. The same for many pieces in one call. False if this driver has no such call. */
    bool (*start_batch)(direction way, const ferry_piece *pieces, size_t count);

    /* Optional together. The API's own way to let kernels use host memory, giving their handle. */
    void *(*wrap_host)(void *host, size_t size);
    void (*unwrap_host)(void *wrapped);
    /* Optional. Maps it for writing and unmaps it, on a stream. */
    void (*remap_host)(void *wrapped, size_t size, bool discards, void *stream);

    const struct native_frames *frames;   /* optional */
    const struct native_kernels *kernels; /* optional */
} native_api;

/* NULL if this build has none. */
const native_api *native_named(const char *api);

typedef struct session {
    ferry_context *context;
    ferry_device_info info;
    const native_api *native;
} session;

/* `device` may be NULL. Where the first gives false, with ferry_last_error(), the second dies. */
bool session_try(const char *device, session *open);
session session_open(const char *device);
session session_open_any(const char *device); /* also of an API that has only `frames` */
void session_close(session *open);

/* The largest size that has room on the device, and `host_copies` times on the host. */
size_t session_largest_size(const session *open, size_t host_copies);
/* Refuses a size that has none, and turns 0 into one that suits the device. */
size_t session_fit_size(const session *open, const char *option, size_t size, size_t host_copies);

/* For the APIs' own files. */
extern const native_api native_cuda;
extern const native_api native_hip;
extern const native_api native_opencl;
extern const native_api native_opengl;
extern const native_api native_vulkan;
extern const native_api native_d3d9, native_d3d10, native_d3d11, native_d3d12;
bool native_find(const char *library, const char *symbol, void *function_pointer);
void native_load(const char *library, const char *symbol, void *function_pointer);

#endif
