/* Host memory that kernels use in place. */
#include "native.h"

#include <gpuferry/share.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define RETRY_MICROSECONDS 1000

typedef struct record {
    struct record *next;
    ferry_context *context; /* NULL once it is being destroyed */
    ferry_share *share;
    ferry_buffer *buffer;
    size_t loans; /* of `buffer` */
} record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *records;

ferry_status take_buffer(ferry_context *context, size_t address, size_t size, ferry_buffer **buffer,
                         size_t *offset)
{
    ferry_status status = wrap_address(context, (void *)address, size, buffer);
    *offset = 0;
    if (status != FERRY_ERROR_INVALID)
        return status;
    pthread_mutex_lock(&lock);
    for (record *each = records; each && status != FERRY_OK; each = each->next) {
        size_t start = (size_t)buffer_handle(each->buffer);
        if (each->context == context && address >= start &&
            address + size <= start + ferry_buffer_size(each->buffer)) {
            each->loans++;
            *buffer = each->buffer;
            *offset = address - start;
            status = FERRY_OK;
        }
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void give_back_buffer(ferry_buffer *buffer)
{
    if (!buffer)
        return;
    pthread_mutex_lock(&lock);
    record *lender = records;
    while (lender && lender->buffer != buffer)
        lender = lender->next;
    if (lender)
        lender->loans--;
    pthread_mutex_unlock(&lock);
    if (!lender)
        ferry_buffer_release(buffer);
}

static bool try_unlink(record *ending)
{
    pthread_mutex_lock(&lock);
    ending->context = NULL;
    bool is_free = ending->loans == 0;
    record **link = &records;
    while (*link != ending)
        link = &(*link)->next;
    if (is_free)
        *link = ending->next;
    pthread_mutex_unlock(&lock);
    return is_free;
}

/* A transfer of another share's array may be using this one, if they cover the same memory. */
static ferry_status destroy(record *ending)
{
    while (!try_unlink(ending))
        usleep(RETRY_MICROSECONDS);
    ferry_status status = FERRY_OK;
    while ((status = ferry_share_destroy(ending->share)) == FERRY_ERROR_BUSY)
        usleep(RETRY_MICROSECONDS);
    free(ending);
    return status;
}

static PyObject *create_share(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    void *memory = NULL;
    size_t size = 0;
    int policy = 0;
    int read_only = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&kip", read_pointer, &context, read_pointer, &memory,
                          &size, &policy, &read_only))
        return NULL;
    ferry_share_options options = {.struct_size = sizeof options,
                                   .policy = (ferry_share_policy)policy,
                                   .flags = read_only ? FERRY_SHARE_READ_ONLY : 0};
    ferry_share *share = NULL;
    CALL(memory ? ferry_share_create(context, memory, size, &options, &share)
                : ferry_share_allocate(context, size, &options, &share));
    ferry_share_info info = {.struct_size = sizeof info};
    ferry_share_describe(share, &info);
    if (info.window_bytes < size) {
        ferry_share_destroy(share);
        return PyErr_Format(
            PyExc_MemoryError,
            "the device takes %zu of these %zu bytes at once; share a slice at a time",
            info.window_bytes, size);
    }
    record *made = malloc(sizeof *made);
    PyObject *result =
        made ? Py_BuildValue("NNNss", PyLong_FromVoidPtr(made), PyLong_FromVoidPtr(info.memory),
                             PyLong_FromVoidPtr(buffer_handle(info.buffer)),
                             ferry_verdict_name(info.verdict), info.reason)
             : PyErr_NoMemory();
    if (!made || !result) {
        ferry_share_destroy(share);
        free(made);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    *made = (record){.next = records, .context = context, .share = share, .buffer = info.buffer};
    records = made;
    pthread_mutex_unlock(&lock);
    return result;
}

static PyObject *destroy_share(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    record *share = NULL;
    if (!read_pointer(number, &share))
        return NULL;
    CALL(destroy(share));
    Py_RETURN_NONE;
}

static PyObject *hand_over(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    record *share = NULL;
    int to_device = 0;
    size_t offset = 0;
    size_t size = 0;
    PyObject *queue = NULL;
    PyObject *tickets = NULL;
    if (!PyArg_ParseTuple(arguments, "O&pkkOO!", read_pointer, &share, &to_device, &offset, &size,
                          &queue, &PyList_Type, &tickets))
        return NULL;
    ferry_copy_options options = {.struct_size = sizeof options,
                                  .queue = PyCapsule_GetPointer(queue, "ferry_queue")};
    if (!options.queue)
        return NULL;
    ferry_ticket ticket = 0;
    CALL((to_device ? ferry_share_to_device : ferry_share_to_host)(share->share, offset, size,
                                                                   &options, &ticket));
    return note_ticket(tickets, ticket) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef share_methods[] = {
    {"create_share", create_share, METH_VARARGS, NULL},
    {"destroy_share", destroy_share, METH_O, NULL},
    {"hand_over", hand_over, METH_VARARGS, NULL},
    {0},
};
