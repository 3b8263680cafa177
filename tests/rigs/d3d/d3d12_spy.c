#include "rigs/d3d/d3d12.h"

#include <stdlib.h>

atomic_size_t d3d12_link_copies_elsewhere;

static SRWLOCK submitting = SRWLOCK_INIT;
static atomic_bool frozen;
static ID3D12CommandQueue *copy_queues[2]; /* of the context that was attached last */

static ID3D12Resource *_Atomic followed;
static atomic_uint followed_state;

MAKER(resource,
      (void *self, const void *heap, UINT flags, const void *shape, UINT state, const void *clear,
       REFIID id, void **made),
      (self, heap, flags, shape, state, clear, id, made))
MAKER(queue, (void *self, const void *shape, REFIID id, void **made), (self, shape, id, made))
MAKER(fence, (void *self, UINT64 value, UINT flags, REFIID id, void **made),
      (self, value, flags, id, made))
MAKER(allocator, (void *self, UINT type, REFIID id, void **made), (self, type, id, made))
MAKER(list,
      (void *self, UINT node, UINT type, void *allocator, void *state, REFIID id, void **made),
      (self, node, type, allocator, state, id, made))
MAKER(signature, (void *self, UINT node, const void *code, SIZE_T size, REFIID id, void **made),
      (self, node, code, size, id, made))
MAKER(pipeline, (void *self, const void *shape, REFIID id, void **made), (self, shape, id, made))
FALLIBLE(reset, (void *self, void *allocator, void *state), (self, allocator, state))
FALLIBLE(close, (void *self), (self))
FALLIBLE(map, (void *self, UINT level, const void *range, void **data), (self, level, range, data))

/* ---- Waits, and a device that is removed ---- */

static HRESULT(WINAPI *real_reason)(void *);
static HRESULT WINAPI spy_reason(void *self)
{
    return spy.lost ? DXGI_ERROR_DEVICE_HUNG : real_reason(self);
}

static UINT64(WINAPI *real_value)(void *);
static UINT64 WINAPI spy_value(void *self)
{
    UINT64 value = real_value(self);
    return spy.lost ? UINT64_MAX : frozen ? 0 : value;
}

static HRESULT(WINAPI *real_notify)(void *, UINT64, HANDLE);
static HRESULT WINAPI spy_notify(void *self, UINT64 value, HANDLE event)
{
    spy.waits++;
    return real_notify(self, value, event);
}

static void(WINAPI *real_execute)(void *, UINT, void *);
static void WINAPI spy_execute(ID3D12CommandQueue *self, UINT count, void *lists)
{
    D3D12_COMMAND_QUEUE_DESC shape;
    AcquireSRWLockExclusive(&submitting);
    if (GF_COM(GetDesc, self, &shape)->Type == D3D12_COMMAND_LIST_TYPE_COPY)
        copy_queues[copy_queues[0] && copy_queues[0] != self] = self;
    if (!frozen)
        real_execute(self, count, lists);
    ReleaseSRWLockExclusive(&submitting);
}

static HRESULT(WINAPI *real_signal)(void *, void *, UINT64);
static HRESULT WINAPI spy_signal(void *self, void *fence, UINT64 value)
{
    AcquireSRWLockExclusive(&submitting);
    HRESULT result = frozen ? S_OK : real_signal(self, fence, value);
    ReleaseSRWLockExclusive(&submitting);
    return result;
}

void d3d12_signal(ID3D12CommandQueue *queue, ID3D12Fence *fence, UINT64 value)
{
    assert_int_equal(real_signal(queue, fence, value), S_OK);
}

bool d3d12_has_reached(ID3D12Fence *fence, UINT64 value)
{
    return real_value(fence) >= value;
}

void d3d12_spy_forget_queues(void)
{
    copy_queues[0] = copy_queues[1] = NULL;
}

void d3d12_spy_freeze(void)
{
    AcquireSRWLockExclusive(&submitting);
    frozen = true;
    ReleaseSRWLockExclusive(&submitting);
}

/* A device that is really lost touches no memory, so the real one has to finish first. */
void d3d12_spy_lose(void)
{
    ID3D12Fence *fence = NULL;
    CALL(CreateFence, d3d12_device, 0, 0, &IID_ID3D12Fence, (void **)&fence);
    keep(fence);
    for (UINT64 i = 0; i < COUNT(copy_queues) && copy_queues[i]; i++) {
        d3d12_signal(copy_queues[i], fence, i + 1);
        await(d3d12_has_reached(fence, i + 1));
    }
    spy.lost = true;
}

/* ---- States, and where the link is crossed ---- */

void d3d12_follow_state(ID3D12Resource *texture, UINT state)
{
    followed = texture;
    followed_state = state;
}

UINT d3d12_followed_state(void)
{
    return followed_state;
}

static void require_state(const void *resource, UINT state)
{
    if (resource != followed || followed_state == state)
        return;
    fprintf(stderr, "The texture is in the state 0x%x, and was used as if in 0x%x.\n",
            (UINT)followed_state, state);
    abort();
}

static void(WINAPI *real_barrier)(void *, UINT, const D3D12_RESOURCE_BARRIER *);
static void WINAPI spy_barrier(void *self, UINT count, const D3D12_RESOURCE_BARRIER *barriers)
{
    for (UINT i = 0; i < count; i++) {
        const D3D12_RESOURCE_TRANSITION_BARRIER *change = &barriers[i].Transition;
        require_state(change->pResource, change->StateBefore);
        if (change->pResource == followed)
            followed_state = change->StateAfter;
    }
    real_barrier(self, count, barriers);
}

static void note_link_copy(ID3D12GraphicsCommandList *list, ID3D12Resource *resource)
{
    D3D12_HEAP_PROPERTIES heap = {0};
    D3D12_HEAP_FLAGS flags = 0;
    GF_COM(GetHeapProperties, resource, &heap, &flags);
    d3d12_link_copies_elsewhere += heap.Type != D3D12_HEAP_TYPE_DEFAULT &&
                                   GF_COM(GetType, list) != D3D12_COMMAND_LIST_TYPE_COPY;
}

typedef const D3D12_TEXTURE_COPY_LOCATION location;
static void(WINAPI *real_texels)(void *, location *, UINT, UINT, UINT, location *, const void *);
static void WINAPI spy_texels(void *self, location *to, UINT x, UINT y, UINT z, location *from,
                              const void *box)
{
    require_state(to->pResource, D3D12_RESOURCE_STATE_COPY_DEST);
    require_state(from->pResource, D3D12_RESOURCE_STATE_COPY_SOURCE);
    location *buffer = to->Type == D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT ? to : from;
    if (buffer->PlacedFootprint.Offset % D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT != 0 ||
        buffer->PlacedFootprint.Footprint.RowPitch % D3D12_TEXTURE_DATA_PITCH_ALIGNMENT != 0) {
        fputs("A footprint is not aligned.\n", stderr);
        abort();
    }
    note_link_copy(self, buffer->pResource);
    real_texels(self, to, x, y, z, from, box);
}

static void(WINAPI *real_resolve)(void *, void *, UINT, void *, UINT, DXGI_FORMAT);
static void WINAPI spy_resolve(void *self, void *to, UINT level, void *from, UINT from_level,
                               DXGI_FORMAT format)
{
    require_state(from, D3D12_RESOURCE_STATE_RESOLVE_SOURCE);
    real_resolve(self, to, level, from, from_level, format);
}

void d3d12_spy_start(ID3D12CommandQueue *queue, ID3D12Fence *fence, ID3D12GraphicsCommandList *list)
{
    spy_start(d3d12_device);
    frozen = false;
    followed = NULL;
    ID3D12Resource *buffer = keep(d3d12_new_buffer(1, D3D12_HEAP_TYPE_UPLOAD));
    SPY_ON(buffer, Map, map);
    SPY_ON(d3d12_device, CreateCommittedResource, resource);
    SPY_ON(d3d12_device, CreateCommandQueue, queue);
    SPY_ON(d3d12_device, CreateFence, fence);
    SPY_ON(d3d12_device, CreateCommandAllocator, allocator);
    SPY_ON(d3d12_device, CreateCommandList, list);
    SPY_ON(d3d12_device, CreateRootSignature, signature);
    SPY_ON(d3d12_device, CreateComputePipelineState, pipeline);
    SPY_ON(d3d12_device, GetDeviceRemovedReason, reason);
    SPY_ON(fence, GetCompletedValue, value);
    SPY_ON(fence, SetEventOnCompletion, notify);
    SPY_ON(queue, ExecuteCommandLists, execute);
    SPY_ON(queue, Signal, signal);
    SPY_ON(list, Reset, reset);
    SPY_ON(list, Close, close);
    SPY_ON(list, ResourceBarrier, barrier);
    SPY_ON(list, CopyTextureRegion, texels);
    SPY_ON(list, ResolveSubresource, resolve);
}
