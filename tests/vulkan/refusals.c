/* Bad input gets an error that names the cause, and touches nothing. */
#include "support/pages.h"
#include "vulkan/scene.h"

#include <gpuferry/share.h>

#define INVALID FERRY_ERROR_INVALID
#define UNSUPPORTED FERRY_ERROR_UNSUPPORTED

#define assert_attach_fails(change, words)                                        \
    do {                                                                          \
        ferry_vulkan_device bad = vulkan;                                         \
        ferry_context *attached = context;                                        \
        (change);                                                                 \
        assert_fails(ferry_vulkan_attach(&bad, NULL, &attached), INVALID, words); \
        assert_null(attached);                                                    \
    } while (0)

TEST(a_bad_device_is_refused)
{
    assert_attach_fails(bad.struct_size = 0, "struct_size");
    assert_attach_fails(bad.instance = NULL, "instance");
    assert_attach_fails(bad.physical_device = NULL, "physical_device");
    assert_attach_fails(bad.device = NULL, "device");
    assert_attach_fails(bad.queue.handle = NULL, "VkQueue");
    assert_attach_fails(bad.transfer_queues[1].family = 99, "family 99");
    assert_attach_fails(bad.features = 1U << 20, "features");
    assert_attach_fails(bad.unlock_queue = NULL, "unlock_queue");
    ferry_context *other = NULL;
    assert_fails(ferry_vulkan_attach(NULL, NULL, &other), INVALID, "device");
    assert_fails(ferry_open(&(ferry_open_options){.struct_size = sizeof(ferry_open_options),
                                                  .device = "vulkan:63"},
                            &other),
                 FERRY_ERROR_NO_DEVICE, "the last Vulkan device");
}

TEST(bad_handles_are_refused)
{
    ferry_queue *queue = NULL;
    ferry_vulkan_queue stranger = {vulkan.queue.handle, 40};
    assert_fails(ferry_vulkan_queue_create(context, stranger, NULL, &queue), INVALID, "family 40");

    ferry_buffer *buffer = NULL;
    ferry_vulkan_buffer bytes = {.struct_size = sizeof bytes, .size = 1};
    assert_fails(ferry_vulkan_buffer_wrap(context, &bytes, &buffer), INVALID, "handle");
    assert_fails(ferry_vulkan_buffer_wrap(context, NULL, &buffer), INVALID, "handle");

    ferry_image *image = NULL;
    ferry_vulkan_image good = new_target(8, READABLE).native;
    ferry_vulkan_image bad = good;
    bad.handle = VK_NULL_HANDLE;
    assert_fails(ferry_vulkan_image_wrap(context, &bad, &image), INVALID, "handle");
    bad = good, bad.format = VK_FORMAT_B5G6R5_UNORM_PACK16;
    assert_fails(ferry_vulkan_image_wrap(context, &bad, &image), UNSUPPORTED, "VkFormat 5");
    bad = good, bad.width = 0;
    assert_fails(ferry_vulkan_image_wrap(context, &bad, &image), INVALID, "");

    ferry_ticket ticket = 0;
    ferry_vulkan_semaphore binary = {vulkan_new_semaphore(VK_SEMAPHORE_TYPE_BINARY), 0};
    assert_fails(ferry_vulkan_ticket_from_fence(context, VK_NULL_HANDLE, &ticket), INVALID, "NULL");
    assert_fails(ferry_vulkan_ticket_from_semaphore(context, binary, &ticket), INVALID, "binary");
    assert_true(!queue && !buffer && !image && !ticket);
    assert_null(ferry_vulkan_buffer_handle(NULL));
    assert_null(ferry_vulkan_image_handle(NULL));
}

static void assert_read_fails(ferry_image *image, const ferry_image_region *region,
                              const ferry_copy_options *options, ferry_status status,
                              const char *words)
{
    unsigned char *host = new_pageable(4 * KIB);
    size_t submissions = vulkan_submissions(0);
    assert_fails(ferry_image_download(host, 4 * KIB, image, region, options, NULL), status, words);
    assert_all(host, 0, 4 * KIB);
    assert_int_equal(vulkan_submissions(0), submissions);
}

TEST(bad_synchronisation_is_refused)
{
    const ferry_vulkan_semaphore none[FERRY_VULKAN_MAX_SEMAPHORES + 1] = {{0}};
    const struct {
        const ferry_extension *sync;
        const char *words;
    } cases[] = {
        {SYNC(.flags = 1U << 9), "flags"},
        {SYNC(.flags = FERRY_VULKAN_DISCARD), "for uploads"},
        {SYNC(.final_layout = VK_IMAGE_LAYOUT_PREINITIALIZED), "final_layout"},
        {SYNC(.flags = FERRY_VULKAN_ACQUIRE, .acquire_from = 50), "family 50"},
        {SYNC(.flags = FERRY_VULKAN_RELEASE, .release_to = 51), "family 51"},
        {SYNC(.wait_count = 1), "waits[0]"},
        {SYNC(.signal_count = 1, .signals = none), "signals[0]"},
        {SYNC(.wait_count = COUNT(none), .waits = none), "the most is"},
    };
    ferry_image *image = new_target(8, READABLE).image;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_read_fails(image, NULL, OPTIONS(.next = cases[i].sync), INVALID, cases[i].words);
    assert_read_fails(new_target(8, VK_IMAGE_LAYOUT_UNDEFINED).image, NULL, NULL, INVALID,
                      "layout is unknown");
    image = new_image((ferry_image_info){.format = FERRY_FORMAT_R8, .width = 8});
    assert_read_fails(image, NULL, OPTIONS(.next = SYNC(.flags = FERRY_VULKAN_RELEASE)), INVALID,
                      "none can own it");
}

TEST(an_image_without_the_usage_is_refused)
{
    ferry_vulkan_image native = new_target(8, READABLE).native;
    native.usage = VK_IMAGE_USAGE_SAMPLED_BIT;
    target screen = wrap_target(native);
    assert_read_fails(screen.image, NULL, NULL, UNSUPPORTED, "TRANSFER_SRC_BIT");
    assert_fails(
        ferry_image_upload(screen.image, NULL, new_host(screen.size), screen.size, NULL, NULL),
        UNSUPPORTED, "TRANSFER_DST_BIT");
}

TEST(what_a_transfer_queue_cannot_copy_is_refused)
{
    if (vulkan.queue.family == vulkan.transfer_queues[0].family)
        skip_because("the device has one queue family");
    const ferry_copy_options *options = OPTIONS(.queue = new_tied_queue(VULKAN_UPLOAD_QUEUE, 0));
    ferry_image *depth = new_image((ferry_image_info){.format = FERRY_FORMAT_D16, .width = 8});
    assert_read_fails(depth, NULL, options, UNSUPPORTED, "graphics queue");
    if (vulkan_is_disguised)
        assert_read_fails(new_target(16, READABLE).image, REGION(.x = 3), options, UNSUPPORTED,
                          "multiples of 8x8x8");
}

TEST(a_pin_that_the_driver_refuses_spoils_no_later_allocation)
{
    if (!rig_is_hardware && !(vulkan_is_disguised && (vulkan.features & FERRY_VULKAN_HOST_IMPORT)))
        skip_because("this device imports any address, or none");
    size_t size = 3 * MIB;
    const unsigned char *mapping = map_read_only_file(new_host(size), size);
    assert_fails(ferry_pin(context, mapping, size, FERRY_PIN_READ_ONLY), UNSUPPORTED, "write");
    if (ferry_pin(context, mapping, size, 0) == FERRY_OK) {
        assert_ok(ferry_unpin(context, mapping));
        print_message("The driver imports read-only memory.\n");
    }
    for (int i = 0; i < 3; i++)
        assert_non_null(new_buffer(size));
    unmap_file(mapping, size);
}

TEST(a_device_that_cannot_import_mirrors_a_share_and_names_the_remedy)
{
    if (vulkan.features & FERRY_VULKAN_HOST_IMPORT)
        skip_because("this device can import");
    unsigned char *host = new_random_host(MIB, 6);
    ferry_share *share = NULL;
    ferry_share_options strict = {.struct_size = sizeof strict,
                                  .policy = FERRY_SHARE_REQUIRE_IN_PLACE};
    assert_fails(ferry_share_create(context, host, MIB, &strict, &share), FERRY_ERROR_UNSUPPORTED,
                 "FERRY_VULKAN_HOST_IMPORT");
    assert_ok(ferry_share_create(context, host, MIB, NULL, &share));
    ferry_share_info info = {.struct_size = sizeof info};
    assert_ok(ferry_share_describe(share, &info));
    assert_int_equal(info.verdict, FERRY_VERDICT_MIRRORED);
    assert_same(contents_of(info.buffer), host, MIB);
    assert_ok(ferry_share_destroy(share));
}
