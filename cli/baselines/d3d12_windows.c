/* Everything is on the direct queue, as in most programs. */
#include "baselines/d3d.h"

#include <d3d12.h>
#include <gpuferry/d3d12.h>

#define LISTS (4 * FRAMES_IN_FLIGHT)

static ID3D12CommandQueue *queue;
static ID3D12Resource *target;
static ID3D12DescriptorHeap *views;
static D3D12_CPU_DESCRIPTOR_HANDLE view;
static D3D12_PLACED_SUBRESOURCE_FOOTPRINT footprint;
static ID3D12CommandAllocator *allocators[LISTS];
static ID3D12GraphicsCommandList *list;
static ID3D12Fence *fence;
static HANDLE passed;
static UINT64 executed;

static struct {
    ID3D12Resource *buffer;
    UINT64 value;
} slots[FRAMES_IN_FLIGHT];

static void wait_for(UINT64 value)
{
    COM_MUST(SetEventOnCompletion, fence, value, passed);
    WaitForSingleObject(passed, INFINITE);
}

static void create_readback_buffers(ID3D12Device *device)
{
    D3D12_RESOURCE_DESC shape;
    UINT64 size = 0;
    COM(GetCopyableFootprints, device, COM(GetDesc, target, &shape), 0, 1, 0, &footprint, NULL,
        NULL, &size);
    shape = (D3D12_RESOURCE_DESC){
        D3D12_RESOURCE_DIMENSION_BUFFER,         0, size, 1, 1, 1, .SampleDesc.Count = 1,
        .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_READBACK};
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        COM_MUST(CreateCommittedResource, device, &heap, D3D12_HEAP_FLAG_NONE, &shape,
                 D3D12_RESOURCE_STATE_COPY_DEST, NULL, &IID_ID3D12Resource,
                 (void **)&slots[slot].buffer);
}

static void open_slots(ferry_context *context, ferry_image *image, uint32_t width, uint32_t height)
{
    (void)width, (void)height;
    ID3D12Device *device = ferry_d3d12_device_handle(context);
    queue = ferry_d3d12_queue_handle(context);
    target = ferry_d3d12_image_handle(image);
    D3D12_DESCRIPTOR_HEAP_DESC one = {D3D12_DESCRIPTOR_HEAP_TYPE_RTV, .NumDescriptors = 1};
    COM_MUST(CreateDescriptorHeap, device, &one, &IID_ID3D12DescriptorHeap, (void **)&views);
    COM(GetCPUDescriptorHandleForHeapStart, views, &view);
    COM(CreateRenderTargetView, device, target, NULL, view);
    for (int i = 0; i < LISTS; i++)
        COM_MUST(CreateCommandAllocator, device, D3D12_COMMAND_LIST_TYPE_DIRECT,
                 &IID_ID3D12CommandAllocator, (void **)&allocators[i]);
    COM_MUST(CreateCommandList, device, 0, D3D12_COMMAND_LIST_TYPE_DIRECT, *allocators, NULL,
             &IID_ID3D12GraphicsCommandList, (void **)&list);
    COM_MUST(Close, list);
    COM_MUST(CreateFence, device, executed, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence,
             (void **)&fence);
    passed = CreateEventW(NULL, FALSE, FALSE, NULL);
    create_readback_buffers(device);
}

static void close_slots(void)
{
    wait_for(executed);
    for (int slot = 0; slot < FRAMES_IN_FLIGHT; slot++)
        d3d_release(slots[slot].buffer);
    d3d_release(list);
    for (int i = 0; i < LISTS; i++)
        d3d_release(allocators[i]);
    d3d_release(views);
    d3d_release(fence);
    CloseHandle(passed);
}

static void transition(D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after)
{
    D3D12_RESOURCE_BARRIER barrier = {.Transition = {target, 0, before, after}};
    COM(ResourceBarrier, list, 1, &barrier);
}

/* The target is in `state` between these two, and otherwise COMMON. */
static void begin(D3D12_RESOURCE_STATES state)
{
    ID3D12CommandAllocator *allocator = allocators[executed % LISTS];
    if (COM(GetCompletedValue, fence) + LISTS <= executed)
        wait_for(executed + 1 - LISTS);
    COM_MUST(Reset, allocator);
    COM_MUST(Reset, list, allocator, NULL);
    transition(D3D12_RESOURCE_STATE_COMMON, state);
}

static void execute(D3D12_RESOURCE_STATES state)
{
    transition(state, D3D12_RESOURCE_STATE_COMMON);
    COM_MUST(Close, list);
    COM(ExecuteCommandLists, queue, 1, (ID3D12CommandList **)&list);
    executed++;
    COM_MUST(Signal, queue, fence, executed);
}

static void draw(uint32_t colour)
{
    float channels[4];
    d3d_split_colour(colour, channels);
    begin(D3D12_RESOURCE_STATE_RENDER_TARGET);
    COM(ClearRenderTargetView, list, view, channels, 0, NULL);
    execute(D3D12_RESOURCE_STATE_RENDER_TARGET);
}

static void start_reading(int slot)
{
    D3D12_TEXTURE_COPY_LOCATION from = {.pResource = target};
    D3D12_TEXTURE_COPY_LOCATION to = {slots[slot].buffer, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
                                      .PlacedFootprint = footprint};
    begin(D3D12_RESOURCE_STATE_COPY_SOURCE);
    COM(CopyTextureRegion, list, &to, 0, 0, 0, &from, NULL);
    execute(D3D12_RESOURCE_STATE_COPY_SOURCE);
    slots[slot].value = executed;
}

static const unsigned char *map(int slot, size_t *row_pitch)
{
    void *pixels = NULL;
    wait_for(slots[slot].value);
    COM_MUST(Map, slots[slot].buffer, 0, NULL, &pixels);
    *row_pitch = footprint.Footprint.RowPitch;
    return pixels;
}

static void unmap(int slot)
{
    COM(Unmap, slots[slot].buffer, 0, &(D3D12_RANGE){0});
}

static const d3d_version version = {FERRY_FORMAT_RGBA8, open_slots, close_slots, draw,
                                    start_reading,      map,        unmap};
D3D_NATIVE_API(d3d12, version);
