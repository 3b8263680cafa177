/* A rig plays the application on one API, with the API's own calls, so that one suite can run on
 * all of them. The application has RIG_STREAMS streams; contexts attach to stream 0. */
#ifndef TEST_RIG_H
#define TEST_RIG_H

#include "support/test.h"

#include <gpuferry/image.h>

#define RIG_STREAMS 66

typedef struct rig {
    const char *name;
    /* Gives NULL, or why this machine cannot run the rig. Sets `rig_is_hardware`. */
    const char *(*start)(void);
    void (*stop)(void);
    ferry_status (*attach)(const ferry_open_options *options, ferry_context **context);

    /* Blocking copies, which wait for no stream. */
    void (*write)(ferry_buffer *buffer, size_t offset, const void *src, size_t size);
    void (*read)(void *dst, ferry_buffer *buffer, size_t offset, size_t size);

    /* Enqueues the application's own work, which sets bytes, and waits for all of it. */
    void (*fill)(int stream, ferry_buffer *buffer, size_t offset, size_t size, unsigned char value);
    void (*finish)(int stream);

    /* The rest are NULL where the API has no such thing. */

    /* Wraps memory that the application allocates, and that stop() frees. */
    ferry_status (*wrap_new)(ferry_context *context, size_t size, ferry_buffer **buffer);

    /* Stops a stream here, like a kernel that runs until release(). Any thread may release, and a
     * stream that is not held may be released too. */
    void (*hold)(int stream);
    void (*release)(int stream);

    ferry_status (*queue_create)(ferry_context *context, int stream,
                                 const ferry_queue_options *options, ferry_queue **queue);
    /* A ticket from a native event that follows the stream's work so far. */
    ferry_status (*ticket_after)(ferry_context *context, int stream, ferry_ticket *ticket);

    /* For launches: enqueues out[i] = in[i] + 1 over 32-bit words on a native stream, and gives the
     * driver's code. The handles are native too, and `handle_of` gives a buffer's. */
    int (*increment)(void *stream, void *out, void *in, size_t words);
    void *(*handle_of)(ferry_buffer *buffer);

    /* The same kernel on stream 0, over gpuferry's buffers. It waits, and maps nothing. */
    void (*increment_now)(ferry_buffer *out, ferry_buffer *in, size_t words);

    /* Gives the extension that asks for a native event, and has a stream wait for that event. */
    const ferry_extension *(*request_event)(void);
    void (*wait_for_event)(int stream);

    /* Memory that the application pins, and that stop() frees. */
    void *(*pinned_alloc)(size_t size);

    /* For images from ferry_image_create(). The first writes a whole level, all its slices or
     * layers and with no gaps, by the API's own upload, and waits. The second enqueues on stream 0
     * what a renderer would: it colours a rectangle of level 0 of an RGBA8 image, multisampled or
     * not. */
    void (*write_image)(ferry_image *image, uint32_t level, const void *texels);
    void (*paint)(ferry_image *image, const ferry_image_region *rectangle, const uint8_t rgba[4]);

    /* Asks `fires` before each driver call that can fail, until it is set to NULL. */
    void (*set_fault_source)(bool (*fires)(void));
    size_t (*live_objects)(void); /* of the driver's, counted while there is a fault source */
    void (*lose_device)(void);    /* until stop() */
} rig;

extern bool rig_is_hardware;
extern bool rig_imports_only_heap;
extern bool rig_lacks_pump; /* the kernel that stages inline transfers past the first two streams */

/* Makes the rig known by its name. */
#define RIG(table)                                             \
    __attribute__((constructor)) static void add_##table(void) \
    {                                                          \
        add_rig(&(table));                                     \
    }
void add_rig(const rig *table);

/* Starts the named rig, or exits: as skipped, unless REQUIRE_RIG is set. */
const rig *start_rig(const char *name);

#endif
