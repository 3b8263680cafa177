/* Machines unlike a PCIe card on Linux. Each test takes what the device says of itself. */
#include "backends/cuda/driver.h"
#include "object/context.h"
#include "rigs/cuda.h"
#include "support/fixture.h"

#include <gpuferry/pieces.h>
#include <gpuferry/share.h>

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool is_profile(const char *name)
{
    const char *chosen = getenv("CUDA_STANDIN_PROFILE");
    return cuda_standin_controls && chosen && strcmp(chosen, name) == 0;
}

static ferry_route route_of_round_trip(ferry_queue *queue)
{
    const unsigned char *source = new_random_host(4 * MIB, 1);
    unsigned char *back = new_pageable(4 * MIB);
    ferry_buffer *buffer = new_buffer(4 * MIB);
    upload(buffer, 0, source, 4 * MIB, OPTIONS(.queue = queue));
    ferry_ticket ticket = download(back, buffer, 0, 4 * MIB, OPTIONS(.queue = queue));
    assert_lands(ticket);
    assert_same(back, source, 4 * MIB);
    return info_of(ticket).route;
}

TEST(machine_pageable_memory_is_staged_unless_the_device_reaches_it)
{
    if (cuda_standin_controls) {
        assert_int_equal(has_capability(FERRY_CAPABILITY_UNIFIED_MEMORY), is_profile("grace"));
        assert_int_equal(has_capability(FERRY_CAPABILITY_INTEGRATED), is_profile("jetson"));
    }
    assert_int_equal(route_of_round_trip(new_queue()),
                     has_capability(FERRY_CAPABILITY_UNIFIED_MEMORY) ? FERRY_ROUTE_DRIVER
                                                                     : FERRY_ROUTE_STAGED);
}

/* A driver that refuses memory operations does so first in a transfer, which is then its own. */
TEST(machine_inline_transfers_are_staged_wherever_a_stream_can_wait)
{
    ferry_queue *queue = new_inline_queue(1);
    route_of_round_trip(queue);
    if (cuda_standin_controls)
        assert_int_equal(has_capability(FERRY_CAPABILITY_STAGES_INLINE),
                         !is_profile("confidential"));
    assert_int_equal(route_of_round_trip(queue), has_capability(FERRY_CAPABILITY_STAGES_INLINE)
                                                     ? FERRY_ROUTE_STAGED
                                                     : FERRY_ROUTE_DRIVER);
}

TEST(machine_narrow_rows_and_flat_copies_go_on_whether_or_not_the_kernels_load)
{
    const unsigned char *source = new_random_host(MIB, 1);
    unsigned char *back = new_pageable(MIB);
    ferry_buffer *buffer = new_buffer(2 * MIB);
    ferry_strides rows = {
        .struct_size = sizeof rows, .width = KIB, .height = KIB, .buffer_row_pitch = 2 * KIB};
    ferry_queue *queues[] = {new_inline_queue(1), new_inline_queue(2), new_inline_queue(3)};
    assert_int_equal(context->device->has_kernels, !rig_lacks_pump);
    for (size_t i = 0; i < COUNT(queues); i++) {
        const ferry_copy_options *options = OPTIONS(.queue = queues[i]);
        ferry_ticket ticket = 0;
        assert_ok(ferry_upload_strided(buffer, i, source, &rows, options, NULL));
        assert_ok(ferry_download_strided(memset(back, 0, MIB), buffer, i, &rows, options, &ticket));
        assert_lands(ticket);
        assert_same(back, source, MIB);
    }
    route_of_round_trip(queues[0]); /* which may be the first that the driver refuses */
    assert_int_equal(route_of_round_trip(queues[0]), has_capability(FERRY_CAPABILITY_STAGES_INLINE)
                                                         ? FERRY_ROUTE_STAGED
                                                         : FERRY_ROUTE_DRIVER);
}

TEST(machine_managed_memory_that_the_cpu_may_not_touch_is_left_to_the_driver)
{
    int concurrent = 0;
    CUdeviceptr address = 0;
    CU(DeviceGetAttribute, &concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 0);
    CU(MemAllocManaged, &address, 64 * KIB, 1);
    unsigned char *managed = memset((void *)(uintptr_t)address, 0, 64 * KIB);
    const unsigned char *contents = new_random_host(1600, 1);
    ferry_buffer *buffer = new_buffer_holding(contents, 1600);
    ferry_strides rows = {
        .struct_size = sizeof rows, .width = 16, .height = 100, .host_row_pitch = 64};
    ferry_queue *queues[] = {new_queue(), new_inline_queue(1)};
    for (size_t i = 0; i < COUNT(queues); i++) {
        ferry_ticket ticket = 0;
        assert_ok(ferry_download_strided(managed + 16 * i, buffer, 0, &rows,
                                         OPTIONS(.queue = queues[i]), &ticket));
        assert_lands(ticket);
        assert_true(concurrent || info_of(ticket).route == FERRY_ROUTE_DRIVER);
        for (size_t row = 0; row < 100; row++)
            assert_same(managed + 16 * i + 64 * row, contents + 16 * row, 16);
    }
}

TEST(machine_a_share_may_be_larger_than_an_integrated_devices_memory)
{
    if (rig_is_hardware && device.memory_bytes > 4096 * MIB)
        skip_because("that would pin too much");
    if (!has_capability(FERRY_CAPABILITY_INTEGRATED | FERRY_CAPABILITY_UNIFIED_MEMORY))
        skip_because("this device is discrete");
    size_t size = device.memory_bytes + MIB;
    unsigned char *host = mmap(NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(host != MAP_FAILED);
    ferry_share *share = NULL;
    ferry_share_info info = {.struct_size = sizeof info};
    assert_ok(ferry_share_create(context, host, size, NULL, &share));
    assert_ok(ferry_share_describe(share, &info));
    assert_int_equal(info.window_bytes, size);
    assert_int_equal(info.verdict, FERRY_VERDICT_COHERENT);
    uint32_t *last = (uint32_t *)((char *)native.buffer_handle(info.buffer) + size) - 1;
    assert_int_equal(app->increment(cuda_streams[0], last, last, 1), 0);
    app->finish(0);
    assert_int_equal(host[size - 4], 1);
    assert_ok(ferry_share_destroy(share));
    close_context();
    munmap(host, size);
}

TEST(machine_errors_that_end_a_context_are_a_lost_device)
{
    CUDA_ONLY("HIP has none of these codes");
    const CUresult fatal[] = {226, 721, 810, 911};
    for (size_t i = 0; i < COUNT(fatal); i++)
        assert_status(gf_cuda_check(&gf_nvidia, fatal[i], "a call"), FERRY_ERROR_DEVICE_LOST);
    assert_status(gf_cuda_check(&gf_nvidia, CUDA_ERROR_NOT_SUPPORTED, "a call"),
                  FERRY_ERROR_DRIVER);
}
