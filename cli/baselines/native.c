#include "baselines/native.h"

#include "baselines/kernels.h"
#include "support/failure.h"
#include "support/text.h"
#include "support/timing.h"

#include <string.h>

static const native_api *const apis[] = {
    &native_cuda,   &native_hip,
#ifdef WITH_OPENCL
    &native_opencl,
#endif
#ifdef WITH_OPENGL
    &native_opengl,
#endif
#ifdef WITH_VULKAN
    &native_vulkan,
#endif
#ifdef _WIN32
    &native_d3d9,   &native_d3d10, &native_d3d11, &native_d3d12,
#endif
};

const native_api *native_named(const char *api)
{
    for (size_t i = 0; i < COUNT(apis); i++) {
        if (strcmp(apis[i]->name, api) == 0)
            return apis[i];
    }
    return NULL;
}

bool session_try(const char *device, session *open)
{
    *open = (session){.info.struct_size = sizeof open->info};
    ferry_open_options options = {.struct_size = sizeof options, .device = device};
    if (ferry_open(&options, &open->context) != FERRY_OK)
        return false;
    must(ferry_context_describe(open->context, &open->info));
    open->native = native_named(open->info.api);
    if (!open->native)
        die("this command has nothing to compare with on %s", open->info.api);
    open->native->attach(open->context);
    return true;
}

session session_open_any(const char *device)
{
    session open;
    if (!session_try(device, &open))
        die("%s", ferry_last_error());
    return open;
}

session session_open(const char *device)
{
    session open = session_open_any(device);
    if (!open.native->start)
        die("%s has no copies of its own to compare with; try `gpuferry bench --frames`",
            open.info.api);
    return open;
}

void session_close(session *open)
{
    open->native->detach();
    must(ferry_close(open->context));
}

/* Going past the host's memory would wake the out-of-memory killer, not fail a call. */
size_t session_largest_size(const session *open, size_t host_copies)
{
    bool unified =
        open->info.capabilities & (FERRY_CAPABILITY_UNIFIED_MEMORY | FERRY_CAPABILITY_INTEGRATED);
    return MIN(host_memory_bytes() / 4 * 3 / (host_copies + unified), open->info.max_buffer_bytes);
}

size_t session_fit_size(const session *open, const char *option, size_t size, size_t host_copies)
{
    size_t largest = session_largest_size(open, host_copies);
    if (size > largest)
        refuse("%s: %s is too large; this host and %s have room for %s", option,
               size_text(size).text, open->info.id, size_text(largest).text);
    if (size > 0)
        return size;
    for (size = (size_t)(open->info.kind == FERRY_DEVICE_GPU ? 1024 : 64) << 20;
         size > largest / 8;)
        size /= 2;
    return size;
}

const native_kernels *session_kernels(const session *open, const char *what)
{
    if (!open->native->kernels)
        die("%s needs kernels, which this command cannot run on %s", what, open->info.api);
    open->native->kernels->load(WORKLOAD_COMPUTE);
    return open->native->kernels;
}

void await_stream(const native_kernels *kernels, int index)
{
    if (kernels->mark)
        kernels->mark(index);
    while (!kernels->reached(index))
        pause_for(10e-6);
}

bool native_find(const char *library, const char *symbol, void *function_pointer)
{
    any_function function = library_function(library, symbol);
    memcpy(function_pointer, &function, sizeof function);
    return function;
}

void native_load(const char *library, const char *symbol, void *function_pointer)
{
    if (!native_find(library, symbol, function_pointer))
        die("cannot load %s from %s: %s", symbol, library, library_error());
}
