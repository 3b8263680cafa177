#include "backends/opencl/convert.h"

#include <stdlib.h>

extern const char gf_conversion_math[], gf_conversion_kernel[];

static const char dialect[] = "typedef uint gf_word;\n"
                              "#define GF_STRUCT(name) typedef struct name name; struct name\n"
                              "#define GF_FUNCTION __attribute__((always_inline))\n"
                              "#define GF_TO_FLOAT(word) convert_float(word)\n"
                              "#define GF_TO_WORD(number) convert_uint(number)\n"
                              "#define GF_AS_FLOAT(word) as_float(word)\n"
                              "#define GF_AS_WORD(number) as_uint(number)\n"
                              "#define GF_SOURCE global const uint *\n"
                              "#define GF_LOAD(source, index) source[index]\n";

/* A kernel may not write to a frame, which is mapped. So the result follows the source. */
static const char entry[] =
    "kernel void convert_rows(global uint *scratch, uint result_at, gf_recipe recipe)\n"
    "{\n"
    "    uint index = (uint)get_global_id(0);\n"
    "    if (index < recipe.words)\n"
    "        scratch[result_at + index] = gf_result_word(recipe, scratch, index);\n"
    "}\n";

struct gf_converter {
    cl_kernel kernel;
    gf_mutex arguments; /* from setting the kernel's until it is enqueued */
};

static ferry_status build(gf_opencl_device *device, cl_kernel *kernel)
{
    cl_int result = CL_SUCCESS;
    const char *texts[] = {dialect, gf_conversion_math, gf_conversion_kernel, entry};
    cl_program program =
        gf_cl.CreateProgramWithSource(device->context, GF_COUNT(texts), texts, NULL, &result);
    GF_TRY(gf_opencl_check(result, "clCreateProgramWithSource"));
    ferry_status status = GF_CL(BuildProgram, program, 1, &device->id, "", NULL, NULL);
    if (status == FERRY_OK) {
        *kernel = gf_cl.CreateKernel(program, "convert_rows", &result);
        status = gf_opencl_check(result, "clCreateKernel");
    }
    gf_cl.ReleaseProgram(program); /* the kernel keeps it */
    return status;
}

ferry_status gf_opencl_converter_create(gf_device *device, gf_converter **converter)
{
    *converter = malloc(sizeof **converter);
    if (!*converter)
        return gf_out_of_memory("a converter");
    ferry_status status = build(gf_opencl(device), &(*converter)->kernel);
    if (status == FERRY_OK)
        gf_mutex_init(&(*converter)->arguments, GF_LOCK_BACKEND_SETUP);
    else
        free(*converter);
    return status;
}

void gf_opencl_converter_destroy(gf_device *device, gf_converter *converter)
{
    (void)device;
    gf_cl.ReleaseKernel(converter->kernel);
    gf_mutex_destroy(&converter->arguments);
    free(converter);
}

size_t gf_opencl_converter_needs(gf_device *device, gf_converter *converter,
                                 const gf_image_access *access, const gf_recipe *recipe)
{
    (void)converter, (void)access;
    size_t bytes = gf_recipe_source_bytes(recipe) + gf_recipe_result_bytes(recipe);
    return bytes <= device->info.max_buffer_bytes ? bytes : 0;
}

static ferry_status launch(cl_kernel kernel, const gf_recipe *recipe, cl_mem scratch,
                           cl_command_queue queue)
{
    cl_uint result_at = (cl_uint)(gf_recipe_source_bytes(recipe) / sizeof(gf_word));
    size_t items = gf_round_up(recipe->words, GF_GROUP_WORDS);
    GF_TRY(GF_CL(SetKernelArg, kernel, 0, sizeof(cl_mem), &scratch));
    GF_TRY(GF_CL(SetKernelArg, kernel, 1, sizeof result_at, &result_at));
    GF_TRY(GF_CL(SetKernelArg, kernel, 2, sizeof *recipe, recipe));
    return GF_CL(EnqueueNDRangeKernel, queue, kernel, 1, NULL, &items, &(size_t){64}, 0, NULL,
                 NULL);
}

ferry_status gf_opencl_convert_rows(gf_converter *converter, const gf_recipe *recipe,
                                    gf_frame *frame, cl_command_queue queue)
{
    cl_mem scratch = (cl_mem)frame->scratch;
    GF_TRY(gf_opencl_order(queue));
    gf_lock(&converter->arguments);
    ferry_status status = launch(converter->kernel, recipe, scratch, queue);
    gf_unlock(&converter->arguments);
    GF_TRY(status);
    GF_TRY(gf_opencl_order(queue));
    return GF_CL(EnqueueReadBuffer, queue, scratch, CL_FALSE, gf_recipe_source_bytes(recipe),
                 gf_recipe_result_bytes(recipe), frame->pinned.host, 0, NULL, NULL);
}
