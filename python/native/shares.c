/* Host memory that kernels use in place. */
#include "native.h"

#include <gpuferry/share.h>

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
    PyObject *result =
        info.window_bytes < size
            ? PyErr_Format(
                  PyExc_MemoryError,
                  "the device takes %zu of these %zu bytes at once; share a slice at a time",
                  info.window_bytes, size)
            : Py_BuildValue("NNNss", PyLong_FromVoidPtr(share), PyLong_FromVoidPtr(info.memory),
                            buffer_handle(info.buffer), ferry_verdict_name(info.verdict),
                            info.reason);
    if (!result)
        ferry_share_destroy(share);
    return result;
}

static PyObject *destroy_share(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_share *share = NULL;
    if (!read_pointer(number, &share))
        return NULL;
    CALL(ferry_share_destroy(share));
    Py_RETURN_NONE;
}

static PyObject *hand_over(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_share *share = NULL;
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
    CALL((to_device ? ferry_share_to_device : ferry_share_to_host)(share, offset, size, &options,
                                                                   &ticket));
    return note_ticket(tickets, ticket) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef share_methods[] = {
    {"create_share", create_share, METH_VARARGS, NULL},
    {"destroy_share", destroy_share, METH_O, NULL},
    {"hand_over", hand_over, METH_VARARGS, NULL},
    {0},
};
