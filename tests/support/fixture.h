/* What each test on a rig starts with: an attached context, and objects that are freed after it.
 * The program's arguments are the rig's name and, optionally, the route to ask for. With
 * "+following" after that, the default queue only follows its stream, on every API. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include "rigs/rig.h"

#include <stdatomic.h>

extern const rig *app;
extern ferry_route route;
extern ferry_context *context;
extern ferry_device_info device;

#define OPTIONS(...) (&(ferry_copy_options){.struct_size = sizeof(ferry_copy_options), __VA_ARGS__})

#define REGION(...) (&(ferry_image_region){.struct_size = sizeof(ferry_image_region), __VA_ARGS__})

/* Skips the test unless the rig has this slot. */
#define NEEDS(slot) \
    if (!app->slot) \
    skip_because("this rig has no " #slot)

/* A size as a case states it on a GPU, and a sixteenth of that on software. */
size_t scaled(size_t size);

static inline bool has_capability(uint64_t capability)
{
    return device.capabilities & capability;
}

/* The rig's attach(), with the kind of default queue that is under test. */
ferry_status attach_for_test(const ferry_open_options *options, ferry_context **attached);
bool default_queue_is_inline(void);

/* Frees what the context has kept of released memory. */
void reclaim_kept_memory(void);

/* Replace the context, and free what was made in it. The second also restarts the rig. */
void reopen(ferry_open_options options);
void restart(void);

/* Closes the context, and leaves the rest for the end of the test. */
void close_context(void);

/* Zeroed host memory, pinned when the direct route is under test. */
unsigned char *new_host(size_t size);
unsigned char *new_random_host(size_t size, uint64_t seed);
unsigned char *new_pageable(size_t size); /* untouched, and ending at a guard page */

ferry_buffer *new_buffer(size_t size);
ferry_buffer *new_buffer_holding(const void *contents, size_t size);
/* Where the API does not support such an image, one gives NULL and the other skips the test. */
ferry_image *try_new_image(ferry_image_info info);
ferry_image *new_image(ferry_image_info info);
ferry_queue *new_queue(void);
ferry_queue *new_tied_queue(int stream, uint64_t flags);
ferry_queue *new_inline_queue(int stream);
ferry_queue *new_unordered_queue(void);

/* What the application sees in the buffer. */
unsigned char *contents_of(ferry_buffer *buffer);

/* Submits that must be accepted. */
ferry_ticket upload(ferry_buffer *dst, size_t offset, const void *src, size_t size,
                    const ferry_copy_options *options);
ferry_ticket download(void *dst, ferry_buffer *src, size_t offset, size_t size,
                      const ferry_copy_options *options);
ferry_ticket join(const ferry_copy_options *options);

/* Holds stream 0, and gives a ticket on the default queue that stays pending until its release.
 * It waits on the host, as does all that is submitted behind it. */
ferry_ticket held_ticket(void);

ferry_context_stats current_stats(void);
ferry_ticket_info info_of(ferry_ticket ticket);

/* A callback that keeps what it was told in its `user_data`. */
typedef struct callback_record {
    atomic_int calls;
    ferry_ticket ticket;
    ferry_status status;
    char cause[128];
} callback_record;
void record_callback(ferry_ticket ticket, ferry_status status, void *user_data);

/* Work for a process of its own, which run_in_child() starts on the same rig and route, giving its
 * exit status. Returning from it exits with the context open. */
#define CHILD(name)                                           \
    static void name(void);                                   \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        add_child(#name, name);                               \
    }                                                         \
    static void name(void)
void add_child(const char *name, void (*function)(void));
int run_in_child(const char *name);

#endif
