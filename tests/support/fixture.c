#include "object/context.h" /* before the fixture's globals, which its parameters would shadow */

#include "support/fixture.h"
#include "support/pages.h"
#include "support/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const rig *app;
ferry_route route;
static const char *mode = "auto"; /* the route's argument */
ferry_context *context;
ferry_device_info device = {.struct_size = sizeof device};

static struct made {
    ferry_buffer *buffer;
    ferry_queue *queue;
    ferry_image *image;
    unsigned char *pageable;
    size_t size;
} made[1024];
static size_t made_count;

static struct {
    const char *name;
    void (*function)(void);
} children[16];
static size_t child_count;

static void remember(struct made object)
{
    assert_true(made_count < COUNT(made));
    made[made_count++] = object;
}

size_t scaled(size_t size)
{
    return rig_is_hardware ? size : size / 16;
}

void close_context(void)
{
    ferry_context *closing = context;
    context = NULL;
    assert_ok(ferry_close(closing));
}

static void clean_up(void)
{
    for (int stream = 0; stream < RIG_STREAMS && app->release; stream++)
        app->release(stream);
    close_context();
    for (; made_count > 0; made_count--) {
        const struct made *object = &made[made_count - 1];
        ferry_buffer_release(object->buffer);
        ferry_queue_release(object->queue);
        ferry_image_release(object->image);
        if (object->pageable)
            guarded_free(object->pageable, object->size);
    }
}

ferry_status attach_for_test(const ferry_open_options *options, ferry_context **attached)
{
    ferry_status status = app->attach(options, attached);
    if (status == FERRY_OK && strstr(mode, "+following"))
        (*attached)->default_queue->kind = GF_QUEUE_ORDERED;
    return status;
}

void reclaim_kept_memory(void)
{
    gf_resources_reclaim(context);
}

bool default_queue_is_inline(void)
{
    return context->default_queue->kind == GF_QUEUE_ATTACHED;
}

void reopen(ferry_open_options options)
{
    if (context)
        clean_up();
    options.struct_size = sizeof options;
    options.route = options.route ? options.route : route;
    assert_ok(attach_for_test(&options, &context));
    assert_ok(ferry_context_describe(context, &device));
}

static void open_default(void)
{
    reopen((ferry_open_options){.threads = rig_is_hardware ? 0 : 3});
}

void restart(void)
{
    clean_up();
    app->stop();
    assert_null(app->start());
    open_default();
}

unsigned char *new_pageable(size_t size)
{
    remember((struct made){.pageable = guarded_alloc(size), .size = size});
    return made[made_count - 1].pageable;
}

unsigned char *new_host(size_t size)
{
    if (route != FERRY_ROUTE_DIRECT)
        return new_pageable(size);
    void *memory = NULL;
    assert_ok(ferry_host_alloc(context, size, &memory));
    return memset(memory, 0, size);
}

unsigned char *new_random_host(size_t size, uint64_t seed)
{
    unsigned char *memory = new_host(size);
    fill_randomly(memory, size, seed);
    return memory;
}

ferry_buffer *new_buffer(size_t size)
{
    ferry_buffer *buffer = NULL;
    assert_ok(ferry_buffer_create(context, size, &buffer));
    remember((struct made){.buffer = buffer});
    return buffer;
}

ferry_buffer *new_buffer_holding(const void *contents, size_t size)
{
    ferry_buffer *buffer = new_buffer(size);
    app->write(buffer, 0, contents, size);
    return buffer;
}

ferry_image *try_new_image(ferry_image_info info)
{
    NEEDS(write_image);
    ferry_image *image = NULL;
    info.struct_size = sizeof info;
    ferry_status status = ferry_image_create(context, &info, &image);
    if (status != FERRY_ERROR_UNSUPPORTED)
        assert_ok(status);
    remember((struct made){.image = image});
    return image;
}

ferry_image *new_image(ferry_image_info info)
{
    ferry_image *image = try_new_image(info);
    if (!image)
        skip_because(ferry_last_error());
    return image;
}

static ferry_queue *new_untied_queue(uint64_t flags)
{
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    assert_ok(ferry_queue_create(context, &options, &queue));
    remember((struct made){.queue = queue});
    return queue;
}

ferry_queue *new_queue(void)
{
    return new_untied_queue(0);
}

ferry_queue *new_unordered_queue(void)
{
    return new_untied_queue(FERRY_QUEUE_UNORDERED);
}

ferry_queue *new_inline_queue(int stream)
{
    if (!has_capability(FERRY_CAPABILITY_STREAMS))
        skip_because("this API has no inline queues");
    return new_tied_queue(stream, FERRY_QUEUE_INLINE);
}

ferry_queue *new_tied_queue(int stream, uint64_t flags)
{
    NEEDS(queue_create);
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options, .flags = flags};
    assert_ok(app->queue_create(context, stream, &options, &queue));
    remember((struct made){.queue = queue});
    return queue;
}

unsigned char *contents_of(ferry_buffer *buffer)
{
    unsigned char *contents = new_pageable(ferry_buffer_size(buffer));
    app->read(contents, buffer, 0, ferry_buffer_size(buffer));
    return contents;
}

ferry_ticket upload(ferry_buffer *dst, size_t offset, const void *src, size_t size,
                    const ferry_copy_options *options)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_upload(dst, offset, src, size, options, &ticket));
    return ticket;
}

ferry_ticket download(void *dst, ferry_buffer *src, size_t offset, size_t size,
                      const ferry_copy_options *options)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_download(dst, src, offset, size, options, &ticket));
    return ticket;
}

ferry_ticket join(const ferry_copy_options *options)
{
    ferry_ticket ticket = 0;
    assert_ok(ferry_join(context, options, &ticket));
    return ticket;
}

ferry_ticket held_ticket(void)
{
    NEEDS(hold);
    ferry_buffer *buffer = new_buffer(1);
    ferry_queue *following = default_queue_is_inline() ? new_tied_queue(0, 0) : NULL;
    app->hold(0);
    ferry_ticket unseen = following ? join(OPTIONS(.queue = following)) : 0;
    return upload(buffer, 0, NULL, 0, OPTIONS(.after = &unseen, .after_count = 1));
}

ferry_context_stats current_stats(void)
{
    ferry_context_stats stats = {.struct_size = sizeof stats};
    assert_ok(ferry_context_read_stats(context, &stats));
    return stats;
}

ferry_ticket_info info_of(ferry_ticket ticket)
{
    ferry_ticket_info info = {.struct_size = sizeof info};
    assert_ok(ferry_ticket_describe(ticket, &info));
    return info;
}

void record_callback(ferry_ticket ticket, ferry_status status, void *user_data)
{
    callback_record *record = user_data;
    record->ticket = ticket;
    record->status = status;
    snprintf(record->cause, sizeof record->cause, "%s", ferry_last_error());
    record->calls++;
}

void add_child(const char *name, void (*function)(void))
{
    children[child_count].name = name;
    children[child_count++].function = function;
}

int run_in_child(const char *name)
{
    return run_program_again(app->name, mode, name);
}

static int be_child(const char *name)
{
    for (size_t i = 0; i < child_count; i++) {
        if (strcmp(children[i].name, name) == 0) {
            open_default();
            children[i].function();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "Usage: %s RIG [ROUTE[+following]]\n", *argv);
        return EXIT_FAILURE;
    }
    remember_program(*argv);
    mode = argc > 2 ? argv[2] : mode;
    while (strncmp(mode, ferry_route_name(route), strlen(ferry_route_name(route))) != 0) {
        if (++route > FERRY_ROUTE_DRIVER)
            return EXIT_FAILURE;
    }
    app = start_rig(argv[1]);
    if (argc > 3)
        return be_child(argv[3]);
    int status = run_all_tests(app->name, open_default, clean_up);
    app->stop();
    return status;
}
