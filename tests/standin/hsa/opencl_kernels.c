/* gpuferry's OpenCL kernels, built from their own source to run one work item at a time. */
#include "state.h"

#include <sys/types.h>

typedef unsigned char uchar;

static _Thread_local uint item;
static _Thread_local uint items;

#define kernel static
#define global
#define get_global_id(axis) item
#define get_global_size(axis) items
#include "backends/opencl/kernels.cl"

void opencl_move(const uint64_t *arguments, uint32_t work_items)
{
    const table *given = (const table *)(arguments + 3);
    items = given->axis_count > 0 ? work_items : 1; /* one can take all the runs */
    for (item = 0; item < items; item++)
        move(bytes_at(arguments[0]), bytes_at(arguments[1]), (int)arguments[2], *given);
}

void opencl_probe(const uint64_t *arguments, uint32_t work_items)
{
    for (item = 0; item < work_items; item++)
        probe(bytes_at(arguments[0]), bytes_at(arguments[1]), arguments[2]);
}
