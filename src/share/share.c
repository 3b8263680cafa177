#include "share/window.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *ferry_verdict_name(ferry_verdict verdict)
{
    static const char *const names[] = {"unproven", "coherent", "in-place", "mirrored"};
    return (size_t)verdict < GF_COUNT(names) ? names[verdict] : "unknown";
}

const char *ferry_memory_kind_name(ferry_memory_kind kind)
{
    static const char *const names[] = {"other",       "heap",         "posix-shared", "system-v",
                                        "shared-file", "private-file", "shareable"};
    return (size_t)kind < GF_COUNT(names) ? names[kind] : "unknown";
}

/* A window is still open here only at ferry_close(), which has undone the pins, or on a lost
 * device.
 */
static void dispose(gf_resource *resource)
{
    ferry_share *share = (ferry_share *)resource;
    if (share->shared.memory)
        resource->context->backend->shares->detach(resource->context->device, &share->shared);
    if (share->own_pages)
        gf_pages_free(share->own_pages, share->size);
}

static ferry_status read_options(size_t size, const ferry_share_options *given,
                                 ferry_share_options *options)
{
    GF_TRY(GF_READ_STRUCT(ferry_share_options, options, given));
    GF_TRY(gf_check_no_extension(options->next, "ferry_share_options"));
    GF_TRY(gf_check_flags(options->flags, FERRY_SHARE_READ_ONLY, "ferry_share_options.flags"));
    if ((unsigned)options->policy > FERRY_SHARE_REQUIRE_MIRROR)
        return gf_fail(FERRY_ERROR_INVALID, "ferry_share_options.policy is %d, which is no policy",
                       (int)options->policy);
    if (size == 0)
        return gf_fail(FERRY_ERROR_INVALID, "cannot share 0 bytes");
    if (options->window_bytes % FERRY_SHARE_WINDOW_ALIGNMENT != 0)
        return gf_fail(FERRY_ERROR_INVALID,
                       "ferry_share_options.window_bytes is %zu, which is no multiple of %d",
                       options->window_bytes, FERRY_SHARE_WINDOW_ALIGNMENT);
    return FERRY_OK;
}

static ferry_status open_existing(gf_call *call, ferry_share *share)
{
    const void *hole = NULL;
    GF_TRY(gf_check_host_range(share->memory, share->size));
    int error = gf_mapping_describe(share->memory, share->size, &share->mapping, &hole);
    if (error == EFAULT)
        return gf_fail(FERRY_ERROR_INVALID,
                       "cannot share %zu bytes at %p: nothing readable is mapped at %p",
                       share->size, (void *)share->memory, hole);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "cannot tell what is mapped at %p: %s",
                       (void *)share->memory, strerror(error));
    if (!share->mapping.writable && !(share->options.flags & FERRY_SHARE_READ_ONLY))
        return gf_fail(FERRY_ERROR_INVALID,
                       "the memory at %p is mapped read-only; share it with FERRY_SHARE_READ_ONLY",
                       (void *)share->memory);
    return gf_window_open(call, share, 0);
}

static ferry_status open_new(gf_call *call, ferry_share *share)
{
    if (share->options.window_bytes < share->size)
        return gf_fail(FERRY_ERROR_NO_MEMORY,
                       "%zu bytes do not fit one window of %zu; use ferry_share_create()",
                       share->size, share->options.window_bytes);
    ferry_status status = gf_window_allocate(call, share);
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST)
        return status;
    share->memory = share->own_pages = gf_pages_alloc(share->size, call->device->numa_node);
    if (!share->memory)
        return gf_out_of_memory("shareable memory");
    share->mapping = (gf_mapping){.kind = FERRY_MEMORY_HEAP, .writable = true};
    return gf_window_open(call, share, 0);
}

static ferry_status create_with(gf_call *call, const void *memory, size_t size,
                                ferry_share_options options, ferry_share **share)
{
    ferry_share *created = malloc(sizeof *created);
    if (!created)
        return gf_out_of_memory("a share");
    *created = (ferry_share){.memory = (unsigned char *)memory, .size = size, .options = options};
    gf_resource_init(&created->resource, call->context, dispose);
    ferry_status status = memory ? open_existing(call, created) : open_new(call, created);
    if (status == FERRY_OK)
        *share = created;
    else
        gf_resource_release(&created->resource);
    return status;
}

static size_t window_within(size_t size, size_t limit)
{
    return size <= limit ? size : limit - limit % FERRY_SHARE_WINDOW_ALIGNMENT;
}

/* What a GPU that lives in the host's memory calls its own says nothing of how much it can reach.
 */
static size_t largest_window_in_place(const gf_device *device, size_t size)
{
    uint64_t kinds = FERRY_CAPABILITY_INTEGRATED | FERRY_CAPABILITY_UNIFIED_MEMORY;
    const gf_share_table *table = device->backend->shares;
    if (!table || device->info.kind != FERRY_DEVICE_GPU || !(device->info.capabilities & kinds))
        return 0;
    return table->needs_pin ? size : window_within(size, device->info.max_buffer_bytes);
}

static ferry_status create(gf_call *call, const void *memory, size_t size,
                           const ferry_share_options *given, ferry_share **share)
{
    const ferry_device_info *info = &call->device->info;
    ferry_share_options options;
    GF_TRY(read_options(size, given, &options));
    if (options.window_bytes > 0)
        return create_with(call, memory, size, options, share);
    ferry_share_options whole = options;
    whole.window_bytes = largest_window_in_place(call->device, size);
    whole.policy = GF_MAX(options.policy, FERRY_SHARE_REQUIRE_IN_PLACE);
    options.window_bytes =
        window_within(size, GF_MIN(info->max_buffer_bytes,
                                   info->memory_bytes ? info->memory_bytes / 2 : SIZE_MAX));
    if (whole.window_bytes > options.window_bytes && options.policy != FERRY_SHARE_REQUIRE_MIRROR &&
        create_with(call, memory, size, whole, share) == FERRY_OK)
        return FERRY_OK;
    return create_with(call, memory, size, options, share);
}

ferry_status ferry_share_create(ferry_context *context, const void *memory, size_t size,
                                const ferry_share_options *options, ferry_share **share)
{
    GF_REQUIRE(share);
    *share = NULL;
    GF_REQUIRE(memory);
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, memory, size, options, share));
}

ferry_status ferry_share_allocate(ferry_context *context, size_t size,
                                  const ferry_share_options *options, ferry_share **share)
{
    GF_REQUIRE(share);
    *share = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, create(&call, NULL, size, options, share));
}

ferry_status ferry_share_destroy(ferry_share *share)
{
    if (!share)
        return FERRY_OK;
    gf_call call;
    ferry_status status = gf_call_begin(&call, share->resource.context, NULL);
    if (status == FERRY_OK)
        status = gf_call_end(&call, gf_window_close(&call, share));
    if (status != FERRY_OK && status != FERRY_ERROR_CLOSED && status != FERRY_ERROR_DEVICE_LOST)
        return status;
    gf_buffer_release(share->buffer);
    gf_resource_release(&share->resource);
    return FERRY_OK;
}

static bool is_allocated(const ferry_share *share)
{
    return share->own_pages || share->shared.allocation;
}

ferry_status ferry_share_describe(ferry_share *share, ferry_share_info *info)
{
    GF_REQUIRE(share);
    GF_REQUIRE(info);
    ferry_share_info ours = {
        .memory = share->memory,
        .size = share->size,
        .buffer = share->buffer,
        .window_offset = gf_window_offset(share),
        .window_bytes = share->buffer ? share->shared.size : 0,
        .verdict = share->finding.verdict,
        .kind = is_allocated(share) ? FERRY_MEMORY_SHAREABLE : share->mapping.kind,
    };
    snprintf(ours.reason, sizeof ours.reason, "%s", share->finding.reason);
    return GF_WRITE_STRUCT(ferry_share_info, info, &ours);
}

ferry_status ferry_share_slide(ferry_share *share, size_t offset)
{
    GF_REQUIRE(share);
    if (offset >= share->size)
        return gf_fail(FERRY_ERROR_OUT_OF_RANGE, "offset %zu is past the share's %zu bytes", offset,
                       share->size);
    if (offset % FERRY_SHARE_WINDOW_ALIGNMENT != 0)
        return gf_fail(FERRY_ERROR_INVALID, "a window's offset is a multiple of %d, and %zu is not",
                       FERRY_SHARE_WINDOW_ALIGNMENT, offset);
    if (share->buffer && offset == gf_window_offset(share))
        return FERRY_OK;
    if (is_allocated(share))
        return gf_fail(FERRY_ERROR_INVALID,
                       "memory from ferry_share_allocate() has a single window");
    gf_call call;
    GF_TRY(gf_call_begin(&call, share->resource.context, NULL));
    ferry_status status = gf_window_close(&call, share);
    return gf_call_end(&call, status == FERRY_OK ? gf_window_open(&call, share, offset) : status);
}

static ferry_status hand_over(ferry_share *share, gf_direction direction, size_t offset,
                              size_t size, const ferry_copy_options *given, ferry_ticket *ticket)
{
    size_t start = gf_window_offset(share);
    size_t length = share->buffer ? share->shared.size : 0;
    if (offset < start || offset - start > length || size > length - (offset - start))
        return gf_fail(
            FERRY_ERROR_OUT_OF_RANGE,
            "%zu bytes at offset %zu leave the share's window of %zu bytes at offset %zu", size,
            offset, length, start);
    if (direction == GF_DOWNLOAD && (share->options.flags & FERRY_SHARE_READ_ONLY))
        return gf_fail(FERRY_ERROR_INVALID, "the share is read-only, so nothing goes to the host");
    ferry_copy_options options;
    GF_TRY(GF_READ_STRUCT(ferry_copy_options, &options, given));
    options.struct_size = sizeof options;
    size_t handed_over = size;
    if (share->shared.memory) {
        bool copies = share->finding.verdict != FERRY_VERDICT_COHERENT &&
                      share->resource.context->backend->shares->hands_over_by_copy;
        options.route = FERRY_ROUTE_DRIVER;
        size = copies ? size : 0;
    }
    if (!share->buffer)
        return gf_fail(FERRY_ERROR_INVALID, "the share has no window, since its last slide failed");
    gf_call call;
    GF_TRY(gf_call_begin(&call, share->resource.context, NULL));
    gf_span_request request =
        gf_flat_request(direction, share->buffer, offset - start, share->memory + offset, size);
    request.stands_for = direction == GF_UPLOAD ? handed_over : 0;
    return gf_call_end(&call, gf_submit_span(&call, request, &options, ticket));
}

ferry_status ferry_share_to_device(ferry_share *share, size_t offset, size_t size,
                                   const ferry_copy_options *options, ferry_ticket *ticket)
{
    GF_REQUIRE(share);
    return hand_over(share, GF_UPLOAD, offset, size, options, ticket);
}

ferry_status ferry_share_to_host(ferry_share *share, size_t offset, size_t size,
                                 const ferry_copy_options *options, ferry_ticket *ticket)
{
    GF_REQUIRE(share);
    return hand_over(share, GF_DOWNLOAD, offset, size, options, ticket);
}
