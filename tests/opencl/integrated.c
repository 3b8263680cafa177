/* PoCL as Intel's Xe2: a GPU with unified memory, whose writes read their source in the call. */
#include "rigs/opencl.h"
#include "support/fixture.h"

#include <pthread.h>
#include <string.h>

static gf_opencl_driver genuine;
static unsigned char sent[64 * KIB];
static pthread_t writer;

static cl_int device_info(cl_device_id id, cl_device_info name, size_t size, void *value,
                          size_t *used)
{
    cl_int code = genuine.GetDeviceInfo(id, name, size, value, used);
    if (code == CL_SUCCESS && name == CL_DEVICE_TYPE && value)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return code;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, cl_uint count, const cl_event *waits,
                           cl_event *event)
{
    writer = pthread_self();
    return genuine.EnqueueWriteBuffer(queue, buffer, blocking, offset, size,
                                      memcpy(sent, host, size), count, waits, event);
}

static void become_integrated(void)
{
    if (device.kind != FERRY_DEVICE_CPU)
        skip_because("it disguises PoCL");
    close_context();
    genuine = gf_cl;
    gf_cl.GetDeviceInfo = device_info;
    gf_cl.EnqueueWriteBuffer = write_buffer;
    reopen((ferry_open_options){0});
}

static void become_itself(void)
{
    close_context();
    gf_cl = genuine;
}

static void *release_later(void *unused)
{
    sleep_ms(50);
    app->release(1);
    return unused;
}

TEST(an_integrated_gpu_uploads_what_the_download_before_it_brings)
{
    become_integrated();
    const unsigned char *contents = new_random_host(sizeof sent, 1);
    unsigned char *host = new_pageable(sizeof sent);
    ferry_buffer *from = new_buffer_holding(contents, sizeof sent);
    ferry_buffer *to = new_buffer(sizeof sent);
    const ferry_copy_options *on_stream = OPTIONS(.queue = new_inline_queue(1));
    pthread_t thread;
    app->hold(1);
    assert_int_equal(pthread_create(&thread, NULL, release_later, NULL), 0);
    download(host, from, 0, sizeof sent, on_stream);
    assert_lands(upload(to, 0, host, sizeof sent, on_stream));
    pthread_join(thread, NULL);
    assert_same(contents_of(to), contents, sizeof sent);
    become_itself();
}

TEST(an_integrated_gpu_copies_unstaged_and_not_on_the_callers_thread)
{
    become_integrated();
    const unsigned char *contents = new_random_host(sizeof sent, 1);
    ferry_buffer *buffer = new_buffer(sizeof sent);
    ferry_ticket ticket = upload(buffer, 0, contents, sizeof sent, OPTIONS(.queue = new_queue()));
    assert_lands(ticket);
    assert_int_equal(info_of(ticket).route, FERRY_ROUTE_DRIVER);
    assert_false(pthread_equal(writer, pthread_self()));
    assert_same(contents_of(buffer), contents, sizeof sent);
    become_itself();
}
