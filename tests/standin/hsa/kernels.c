/* Kernels are known by their names, and run as C: the runtime's own, gpuferry's and the command's.
 * Each argument here takes eight bytes, but where two of four share them. */
#include "state.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct kernel {
    const char *name;
    bool (*run)(const uint64_t *arguments);
    int major; /* of the runtime, where its arguments have changed */
    void (*run_items)(const uint64_t *arguments, uint32_t work_items); /* in place of `run` */
} kernel;

/* A pointer to 32 bits, one to 64 bits, and the value. */
static bool write_value(const uint64_t *arguments)
{
    if (arguments[0])
        *(_Atomic uint32_t *)bytes_at(arguments[0]) = (uint32_t)arguments[2];
    else
        *(_Atomic uint64_t *)bytes_at(arguments[1]) = arguments[2];
    return true;
}

/* Then the comparison, which does not wrap, and a mask. */
static bool wait_value(const uint64_t *arguments)
{
    uint64_t found = arguments[0] ? *(_Atomic uint32_t *)bytes_at(arguments[0])
                                  : *(_Atomic uint64_t *)bytes_at(arguments[1]);
    if (arguments[3] > 1)
        unsupported("such comparison");
    found &= arguments[4];
    return arguments[3] == 0 ? found >= arguments[2] : found == arguments[2];
}

static bool copy(uint64_t dst, uint64_t src, size_t size)
{
    memmove(bytes_at(dst), bytes_at(src), size);
    return true;
}

/* The source and the destination, their offsets, words and one, and the bytes after those. */
static bool copy_5(const uint64_t *arguments)
{
    return copy(arguments[1] + arguments[3], arguments[0] + arguments[2],
                (arguments[4] - 1) * 4 + (uint32_t)arguments[5]);
}

static bool copy_6(const uint64_t *arguments)
{
    return copy(arguments[1], arguments[0], arguments[2]);
}

static bool copy_aligned(const uint64_t *arguments)
{
    uint32_t unit = (uint32_t)arguments[5];
    return copy(arguments[1] + arguments[3] * unit, arguments[0] + arguments[2] * unit,
                arguments[4] * unit);
}

/* Each side has two pitches and an offset. All count units. */
static bool copy_units_of_rectangle(const uint64_t *arguments, size_t unit)
{
    const uint64_t *from = arguments + 4;
    const uint64_t *to = arguments + 8;
    const uint64_t *extent = arguments + 12;
    for (size_t slice = 0; slice < extent[2]; slice++) {
        for (size_t row = 0; row < extent[1]; row++)
            copy(arguments[1] + (row * to[0] + slice * to[1] + to[2]) * unit,
                 arguments[0] + (row * from[0] + slice * from[1] + from[2]) * unit,
                 extent[0] * unit);
    }
    return true;
}

static bool copy_rectangle(const uint64_t *arguments)
{
    return copy_units_of_rectangle(arguments, 1);
}

static bool copy_aligned_rectangle(const uint64_t *arguments)
{
    return copy_units_of_rectangle(arguments, arguments[15]);
}

static bool fill(uint64_t dst, size_t size, uint64_t pattern, size_t pattern_size)
{
    copy(dst, pattern, pattern_size < size ? pattern_size : size);
    for (size_t done = pattern_size; done < size; done *= 2)
        copy(dst + done, dst, size - done < done ? size - done : done);
    return true;
}

/* One of four pointers, to units of 1 to 8 bytes; the pattern and its units; an offset; a count. */
static bool fill_5(const uint64_t *arguments)
{
    unsigned shift = 3;
    while (!arguments[shift])
        shift--;
    size_t pattern_size = (size_t)(uint32_t)arguments[5] << shift;
    return fill(arguments[shift] + (arguments[6] << shift), arguments[7] * pattern_size,
                arguments[4], pattern_size);
}

/* The start, the pattern, its units and their size, and the end. */
static bool fill_6(const uint64_t *arguments)
{
    return fill(arguments[0], arguments[3] - arguments[0], arguments[1],
                (uint32_t)arguments[2] * (arguments[2] >> 32));
}

static bool probe(const uint64_t *arguments)
{
    return copy(arguments[0], arguments[1], arguments[2]);
}

/* Its turns take time, so that a command can fit its load. */
static bool compute(const uint64_t *arguments)
{
    uint32_t *out = (uint32_t *)bytes_at(arguments[0]);
    const uint32_t *in = (const uint32_t *)bytes_at(arguments[1]);
    bell_sleep(&(bell){0}, 0, (uint32_t)arguments[3]);
    for (size_t i = 0; i < arguments[2]; i++)
        out[i] = in[i] + 1;
    return true;
}

static bool stream(const uint64_t *arguments)
{
    return copy(arguments[0], arguments[1], 16 * arguments[2]);
}

static const kernel kernels[] = {
    {"__amd_rocclr_streamOpsWrite.kd", .run = write_value},
    {"__amd_rocclr_streamOpsWait.kd", .run = wait_value},
    {"__amd_rocclr_copyBuffer.kd", .run = copy_5, .major = 5},
    {"__amd_rocclr_copyBuffer.kd", .run = copy_6, .major = 6},
    {"__amd_rocclr_copyBufferAligned.kd", .run = copy_aligned},
    {"__amd_rocclr_copyBufferRect.kd", .run = copy_rectangle},
    {"__amd_rocclr_copyBufferRectAligned.kd", .run = copy_aligned_rectangle},
    {"__amd_rocclr_fillBufferAligned.kd", .run = fill_5, .major = 5},
    {"__amd_rocclr_fillBufferAligned.kd", .run = fill_6, .major = 6},
    {"gf_probe.kd", .run = probe},
    {"move.kd", .run_items = opencl_move},
    {"probe.kd", .run_items = opencl_probe},
    {"compute.kd", .run = compute},
    {"stream.kd", .run = stream},
};

/* What the runtime takes for a kernel's descriptor. */
typedef struct symbol {
    char descriptor[256];
    const kernel *known;
    char name[128];
} symbol_state;

bool kernel_run(const hsa_kernel_dispatch_packet_t *dispatch)
{
    const symbol_state *launched = (const symbol_state *)(uintptr_t)dispatch->kernel_object;
    if (!launched->known)
        unsupported(launched->name);
    if (launched->known->run_items)
        launched->known->run_items(dispatch->kernarg_address, dispatch->grid_size_x);
    bool done = !launched->known->run || launched->known->run(dispatch->kernarg_address);
    if (done && has_setting("log"))
        fprintf(stderr, "HSA: the kernel %s\n", launched->name);
    return done;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol)
{
    int major = dlopen("libamdhip64.so.5", RTLD_LAZY | RTLD_NOLOAD) ? 5 : 6;
    symbol_state *found = calloc(1, sizeof *found);
    snprintf(found->name, sizeof found->name, "%s", symbol_name);
    for (const kernel *each = kernels; each < kernels + sizeof kernels / sizeof *each; each++) {
        if (strcmp(each->name, symbol_name) == 0 && (!each->major || each->major == major))
            found->known = each;
    }
    symbol->handle = (uintptr_t)found;
    return OK;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value)
{
    if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT)
        return ANSWER(uint64_t, executable_symbol.handle);
    if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK)
        return ANSWER(bool, false);
    return ANSWER(uint32_t, 0);
}

hsa_status_t
hsa_executable_create_alt(hsa_profile_t profile,
                          hsa_default_float_rounding_mode_t default_float_rounding_mode,
                          const char *options, hsa_executable_t *executable)
{
    executable->handle = 1;
    return OK;
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void *code_object, size_t size,
                                                       hsa_code_object_reader_t *code_object_reader)
{
    code_object_reader->handle = 1;
    return OK;
}
