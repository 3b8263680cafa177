/* The copy engine. Unlike AMD's, it lets a copy pass one that is still waiting. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>

atomic_size_t hsa_standin_copies; /* for tests to find by name */

typedef struct copy_task {
    task base;
    hsa_pitched_ptr_t dst, src;
    size_t width, rows, slices;
    hsa_signal_t completion;
    uint32_t waits_left;
    hsa_signal_t waits[];
} copy_task;

static unsigned char *row_in(const hsa_pitched_ptr_t *side, size_t row, size_t slice)
{
    return bytes_at((uintptr_t)side->base) + row * side->pitch + slice * side->slice;
}

static bool run_copy(task *work)
{
    copy_task *copy = (copy_task *)work;
    for (; copy->waits_left > 0; copy->waits_left--) {
        if (signal_value(copy->waits[copy->waits_left - 1]) != 0)
            return false;
    }
    for (size_t slice = 0; slice < copy->slices; slice++) {
        for (size_t row = 0; row < copy->rows; row++)
            memmove(row_in(&copy->dst, row, slice), row_in(&copy->src, row, slice), copy->width);
    }
    signal_complete(copy->completion);
    return true;
}

static hsa_status_t start(const copy_task *model, const hsa_signal_t *waits)
{
    hsa_standin_copies++;
    if (has_setting("log"))
        fprintf(stderr, "HSA: a copy of %zu x %zu bytes\n", model->rows, model->width);
    copy_task *copy = malloc(sizeof *copy + model->waits_left * sizeof *waits);
    *copy = *model;
    copy->base.step = run_copy;
    for (uint32_t i = 0; i < copy->waits_left; i++)
        signal_watch(copy->waits[i] = waits[i]);
    worker_post(&copy_engine, &copy->base);
    return OK;
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal)
{
    copy_task copy = {.dst.base = dst,
                      .src.base = (void *)src,
                      .width = size,
                      .rows = 1,
                      .slices = 1,
                      .completion = completion_signal,
                      .waits_left = num_dep_signals};
    return start(&copy, dep_signals);
}

/* These two are later than the headers of ROCm 5.2. The first has two more arguments, which choose
 * an engine. */
extern __typeof__(hsa_amd_memory_async_copy)
    standin_copy_on_engine __asm__("hsa_amd_memory_async_copy_on_engine")
        __attribute__((alias("hsa_amd_memory_async_copy")));

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t dst_agent, hsa_agent_t src_agent,
                                               uint32_t *engine_ids_mask)
{
    *engine_ids_mask = 3;
    return OK;
}

static hsa_pitched_ptr_t moved(const hsa_pitched_ptr_t *side, const hsa_dim3_t *offset)
{
    return (hsa_pitched_ptr_t){row_in(side, offset->y, offset->z) + offset->x, side->pitch,
                               side->slice};
}

hsa_status_t
hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                               const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                               const hsa_dim3_t *range, hsa_agent_t copy_agent,
                               hsa_amd_copy_direction_t dir, uint32_t num_dep_signals,
                               const hsa_signal_t *dep_signals, hsa_signal_t completion_signal)
{
    copy_task copy = {.dst = moved(dst, dst_offset),
                      .src = moved(src, src_offset),
                      .width = range->x,
                      .rows = range->y,
                      .slices = range->z,
                      .completion = completion_signal,
                      .waits_left = num_dep_signals};
    return start(&copy, dep_signals);
}

hsa_status_t hsa_memory_copy(void *dst, const void *src, size_t size)
{
    memmove(bytes_at((uintptr_t)dst), bytes_at((uintptr_t)src), size);
    return OK;
}
