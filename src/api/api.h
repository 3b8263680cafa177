/* What the public functions share, those of each GPU API included. */
#ifndef GF_API_H
#define GF_API_H

#include "engine/scheduler.h"
#include "image/handle.h"

#include <gpuferry/pieces.h>

/* Takes over the device and `stream`, which may be NULL, even when it fails. */
ferry_status gf_context_create(gf_device *device, gf_stream *stream,
                               const ferry_open_options *options, ferry_context **context);

/* gf_queue_adopt(), and whatever a queue of that kind needs in the context. May block. */
ferry_status gf_queue_create(gf_call *call, gf_stream *stream, const ferry_queue_options *options,
                             ferry_queue **queue);

/* For the application. NULL if the buffer is NULL, closed or another API's. */
gf_memory *gf_buffer_memory(ferry_buffer *buffer, const gf_backend *backend);

/* A ticket that ends when the fence passes. Takes the fence over, even when it fails. */
static inline ferry_status gf_ticket_adopt(gf_call *call, gf_fence *fence, ferry_ticket *ticket)
{
    return gf_submit_join(call, NULL, fence, ticket);
}

ferry_status gf_settings_read(const ferry_open_options *options, gf_settings *settings);

/* Starts the trace that GPUFERRY_TRACE asks for, once for the process. */
ferry_status gf_tracing_from_environment(void);

/* Refuses a batch in which two destinations overlap. Takes linear time. */
ferry_status gf_check_disjoint(const gf_device *device, gf_direction direction,
                               const ferry_piece *pieces, size_t count);

#endif
