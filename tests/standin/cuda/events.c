/* Events, and waits on memory. */
#include "state.h"

#include <stdatomic.h>
#include <stdlib.h>

/* One recording. Waits hold on to it when the event is recorded again or destroyed. */
typedef struct mark {
    atomic_bool reached;
    size_t references;
} mark;

struct CUevent_st {
    gf_link link;
    mark *latest;
};

typedef struct mark_command {
    command base;
    mark *point;
} mark_command;

typedef struct value_command {
    command base;
    _Atomic uint32_t *address;
    uint32_t value;
} value_command;

static gf_link events = GF_LIST_INIT(events);

static void drop(mark *point)
{
    if (point && --point->references == 0)
        free(point);
}

static void retire_mark(command *work)
{
    drop(((mark_command *)work)->point);
}

static CUresult enqueue_mark(CUstream stream, mark *point, bool (*step)(command *))
{
    mark_command *work = new_command(sizeof *work, step);
    work->base.retire = retire_mark;
    work->point = point;
    point->references++;
    return enqueue(stream, &work->base);
}

static void destroy(CUevent event)
{
    drop(event->latest);
    gf_list_remove(&event->link);
    free(event);
    standin.live_objects--;
}

void free_all_events(void)
{
    GF_EACH (link, &events)
        destroy(GF_OWNER(link, struct CUevent_st, link));
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    BEGIN(CALL_IN_CONTEXT);
    *event = calloc(1, sizeof **event);
    gf_list_append(&events, &(*event)->link);
    standin.live_objects++;
    return end_call(CUDA_SUCCESS);
}

CUresult cuEventDestroy_v2(CUevent event)
{
    BEGIN(CALL_CLEANUP);
    destroy(event);
    return end_call(CUDA_SUCCESS);
}

static bool reach(command *work)
{
    ((mark_command *)work)->point->reached = true;
    return true;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    BEGIN(CALL_IN_CONTEXT);
    drop(event->latest);
    event->latest = calloc(1, sizeof(mark));
    event->latest->references = 1;
    return end_call(enqueue_mark(stream, event->latest, reach));
}

CUresult cuEventQuery(CUevent event)
{
    BEGIN(CALL_IN_CONTEXT);
    check_no_capture_is_spoilt();
    return end_call(!event->latest || event->latest->reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
}

static bool await_value(command *work)
{
    value_command *wait = (value_command *)work;
    return (int32_t)(*wait->address - wait->value) >= 0;
}

static CUresult enqueue_value(CUstream stream, CUdeviceptr address, uint32_t value,
                              bool (*step)(command *))
{
    if (!range_at((void *)(uintptr_t)address))
        return CUDA_ERROR_INVALID_VALUE;
    value_command *work = new_command(sizeof *work, step);
    work->address = (_Atomic uint32_t *)(uintptr_t)address;
    work->value = value;
    return enqueue(stream, &work->base);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, uint32_t value,
                                unsigned flags)
{
    (void)flags;
    BEGIN(CALL_IN_CONTEXT);
    return end_call(enqueue_value(stream, address, value, await_value));
}

typedef struct batch_command {
    command base;
    unsigned done;
    unsigned count;
    CUstreamBatchMemOpParams steps[];
} batch_command;

static bool run_batch(command *work)
{
    for (batch_command *batch = (batch_command *)work; batch->done < batch->count; batch->done++) {
        const CUstreamBatchMemOpParams *step = &batch->steps[batch->done];
        _Atomic uint32_t *word = (_Atomic uint32_t *)(uintptr_t)step->waitValue.address;
        if (step->writeValue.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
            *word = step->writeValue.value;
        else if ((int32_t)(*word - step->waitValue.value) < 0)
            return false;
    }
    return true;
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams *steps,
                               unsigned flags)
{
    (void)flags;
    BEGIN(CALL_IN_CONTEXT);
    if (profile()->refuses_memory_operations)
        return end_call(CUDA_ERROR_NOT_SUPPORTED);
    batch_command *batch = new_command(sizeof *batch + count * sizeof *steps, run_batch);
    for (; batch->count < count; batch->count++)
        batch->steps[batch->count] = steps[batch->count];
    return end_call(enqueue(stream, &batch->base));
}

static bool await_mark(command *work)
{
    return ((mark_command *)work)->point->reached;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    BEGIN(CALL_IN_CONTEXT);
    return end_call(event->latest ? enqueue_mark(stream, event->latest, await_mark) : CUDA_SUCCESS);
}
