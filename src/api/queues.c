#include "api/api.h"

ferry_status gf_queue_create(gf_call *call, gf_stream *stream, const ferry_queue_options *options,
                             ferry_queue **queue)
{
    GF_TRY(gf_queue_adopt(call, stream, options, queue));
    if ((*queue)->kind == GF_QUEUE_INLINE)
        gf_feeder_prepare(call->context);
    return FERRY_OK;
}

ferry_status ferry_queue_create(ferry_context *context, const ferry_queue_options *options,
                                ferry_queue **queue)
{
    GF_REQUIRE(queue);
    *queue = NULL;
    gf_call call;
    GF_TRY(gf_call_begin(&call, context, NULL));
    return gf_call_end(&call, gf_queue_create(&call, NULL, options, queue));
}

void ferry_queue_release(ferry_queue *queue)
{
    gf_queue_release(queue);
}
