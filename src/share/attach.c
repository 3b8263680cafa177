#include "share/attach.h"

ferry_status gf_shared_attach(gf_call *call, gf_shared *shared)
{
    const gf_share_table *table = call->device->backend->shares;
    if (table->needs_pin)
        GF_TRY(gf_pins_add(call, shared->host, shared->size,
                           shared->read_only ? FERRY_PIN_READ_ONLY : 0));
    ferry_status status = table->attach(call->device, shared);
    if (status != FERRY_OK && table->needs_pin)
        gf_pins_remove(call, shared->host);
    return table->needs_pin ? status : gf_explain_pinning(status, shared->size);
}

ferry_status gf_shared_detach(gf_call *call, gf_shared *shared)
{
    const gf_share_table *table = call->device->backend->shares;
    if (table->needs_pin)
        GF_TRY(gf_pins_remove(call, shared->host));
    table->detach(call->device, shared);
    shared->memory = NULL;
    return FERRY_OK;
}
