#include "backends/vulkan/device.h"
#include "object/context.h"
#include "support/fixture.h"

TEST(buffers_past_the_devices_count_of_allocations_are_refused)
{
    gf_vulkan_device *vulkan = gf_vulkan(context->device);
    assert_true(vulkan->traits.most_allocations >= 4096);
    uint32_t limit = vulkan->traits.most_allocations;
    vulkan->traits.most_allocations = (uint32_t)vulkan->allocations + 2;
    ferry_buffer *buffers[3] = {new_buffer(KIB)};
    assert_ok(ferry_buffer_create(context, KIB, &buffers[1]));
    assert_fails(ferry_buffer_create(context, KIB, &buffers[2]), FERRY_ERROR_NO_MEMORY,
                 "allocations");
    ferry_buffer_release(buffers[1]);
    await(ferry_buffer_create(context, KIB, &buffers[2]) == FERRY_OK);
    ferry_buffer_release(buffers[2]);
    vulkan->traits.most_allocations = limit;
}
