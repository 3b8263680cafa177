/* A share's buffer: the memory itself where the proof and the policy allow, or else a mirror. */
#include "share/window.h"
#include "share/attach.h"

#include <string.h>

static bool satisfies(ferry_share_policy policy, ferry_verdict verdict)
{
    return verdict == FERRY_VERDICT_COHERENT ||
           (verdict == FERRY_VERDICT_IN_PLACE && policy != FERRY_SHARE_REQUIRE_COHERENT) ||
           (verdict == FERRY_VERDICT_UNPROVEN && policy == FERRY_SHARE_ALLOW_MIRROR);
}

static ferry_status open_in_place(gf_call *call, ferry_share *share, const gf_mapping *mapping)
{
    gf_shared *shared = &share->shared;
    GF_TRY(gf_prove(call, mapping, shared, &share->finding));
    if (!satisfies(share->options.policy, share->finding.verdict))
        return gf_fail(FERRY_ERROR_UNSUPPORTED, "%s", share->finding.reason);
    ferry_status status = mapping->kind == FERRY_MEMORY_SHAREABLE
                              ? call->device->backend->shares->allocate(call->device, shared)
                              : gf_shared_attach(call, shared);
    if (status == FERRY_OK) {
        status = gf_buffer_adopt(call, shared->memory, shared->size, false, &share->buffer);
        if (status != FERRY_OK)
            gf_shared_detach(call, shared);
    }
    if (status != FERRY_OK)
        shared->memory = NULL;
    return status;
}

/* On a queue of its own, since the application's may be held. */
static ferry_status fill_mirror(gf_call *call, const ferry_share *share)
{
    ferry_copy_options options = {.struct_size = sizeof options};
    ferry_ticket ticket = 0;
    GF_TRY(gf_own_queue_adopt(call, NULL, &options.queue));
    ferry_status status = gf_submit_span(
        call, gf_flat_request(GF_UPLOAD, share->buffer, 0, share->shared.host, share->shared.size),
        &options, &ticket);
    gf_queue_release(options.queue);
    return status == FERRY_OK ? gf_wait(ticket, FERRY_FOREVER) : status;
}

static ferry_status open_mirror(gf_call *call, ferry_share *share, const char *reason)
{
    share->finding.verdict = FERRY_VERDICT_MIRRORED;
    snprintf(share->finding.reason, sizeof share->finding.reason, "%s", reason);
    GF_TRY(gf_buffer_create(call, share->shared.size, &share->buffer));
    ferry_status status = fill_mirror(call, share);
    if (status != FERRY_OK) {
        gf_buffer_release(share->buffer);
        share->buffer = NULL;
    }
    return status;
}

static const char *remedy_for(const ferry_share *share, ferry_status status)
{
    if (status == FERRY_ERROR_UNSUPPORTED && share->finding.verdict == FERRY_VERDICT_IN_PLACE)
        return "require only in-place use, and make the hand-over calls";
    if (share->mapping.kind == FERRY_MEMORY_SHARED_FILE && status != FERRY_ERROR_NO_MEMORY &&
        !share->shared.read_only)
        return "map the file privately, move it to /dev/shm, or allow a mirror";
    if (share->own_pages)
        return "allow a mirror, or use another API";
    return "use ferry_share_allocate(), or allow a mirror";
}

ferry_status gf_window_open(gf_call *call, ferry_share *share, size_t offset)
{
    ferry_share_policy policy = share->options.policy;
    share->shared = (gf_shared){.host = share->memory + offset,
                                .size = GF_MIN(share->options.window_bytes, share->size - offset),
                                .read_only = share->options.flags & FERRY_SHARE_READ_ONLY};
    share->finding.verdict = FERRY_VERDICT_UNPROVEN;
    if (policy == FERRY_SHARE_REQUIRE_MIRROR)
        return open_mirror(call, share, "a mirror was asked for");
    ferry_status status =
        call->device->backend->shares
            ? open_in_place(call, share, &share->mapping)
            : gf_fail(FERRY_ERROR_UNSUPPORTED, "%s cannot use host memory in place",
                      call->device->info.api);
    if (status == FERRY_OK || status == FERRY_ERROR_DEVICE_LOST)
        return status;
    if (policy == FERRY_SHARE_ALLOW_MIRROR)
        return open_mirror(call, share, ferry_last_error());
    return gf_fail(status, "not %s: %s; %s",
                   policy == FERRY_SHARE_REQUIRE_COHERENT ? "coherent" : "in place",
                   ferry_last_error(), remedy_for(share, status));
}

ferry_status gf_window_allocate(gf_call *call, ferry_share *share)
{
    const gf_share_table *table = call->device->backend->shares;
    if (!table || !table->allocate || share->options.policy == FERRY_SHARE_REQUIRE_MIRROR)
        return FERRY_ERROR_UNSUPPORTED;
    share->shared = (gf_shared){.size = share->size};
    GF_TRY(open_in_place(call, share,
                         &(gf_mapping){.kind = FERRY_MEMORY_SHAREABLE, .writable = true}));
    share->memory = memset(share->shared.host, 0, share->size);
    return FERRY_OK;
}

ferry_status gf_window_close(gf_call *call, ferry_share *share)
{
    if (!share->buffer)
        return FERRY_OK;
    size_t users = share->buffer->resource.references - 1;
    if (users > 0)
        return gf_fail(FERRY_ERROR_BUSY, "%zu transfers are using the share's buffer", users);
    if (share->shared.memory)
        GF_TRY(gf_shared_detach(call, &share->shared));
    gf_buffer_release(share->buffer);
    share->buffer = NULL;
    return FERRY_OK;
}
