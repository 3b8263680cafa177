#include "native.h"

static PyObject *error_type;
static PyObject *device_error_type;

PyObject *raise_failure(ferry_status status)
{
    bool is_misuse = status == FERRY_ERROR_INVALID || status == FERRY_ERROR_OUT_OF_RANGE;
    PyErr_Format(status == FERRY_ERROR_NO_MEMORY   ? PyExc_MemoryError
                 : status == FERRY_ERROR_NO_DEVICE ? device_error_type
                 : is_misuse                       ? PyExc_ValueError
                                                   : error_type,
                 "%s", ferry_last_error());
    return NULL;
}

int read_pointer(PyObject *number, void *pointer)
{
    *(void **)pointer = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

void *buffer_handle(ferry_buffer *buffer)
{
    void *handle = ferry_cuda_buffer_handle(buffer);
    handle = handle ? handle : ferry_hip_buffer_handle(buffer);
    return handle ? handle : ferry_opencl_buffer_handle(buffer);
}

static bool is_hip(ferry_context *context)
{
    return ferry_hip_device_handle(context) >= 0;
}

ferry_status wrap_address(ferry_context *context, void *address, size_t size, ferry_buffer **buffer)
{
    return is_hip(context) ? ferry_hip_buffer_wrap(context, address, size, buffer)
                           : ferry_cuda_buffer_wrap(context, address, size, buffer);
}

bool note_ticket(PyObject *tickets, ferry_ticket ticket)
{
    PyObject *number = PyLong_FromUnsignedLongLong(ticket);
    bool noted = number && PyList_Append(tickets, number) == 0;
    if (!noted)
        ferry_wait(ticket, FERRY_FOREVER); /* nobody else could keep its memory alive */
    Py_XDECREF(number);
    return noted;
}

static PyObject *describe(ferry_context *context)
{
    ferry_device_info info = {.struct_size = sizeof info};
    ferry_context_describe(context, &info);
    void *handle = is_hip(context) ? (void *)(intptr_t)ferry_hip_device_handle(context)
                                   : ferry_cuda_context_handle(context);
    handle = handle ? handle : ferry_opencl_context_handle(context);
    return Py_BuildValue("NsN", PyLong_FromVoidPtr(context), info.id, PyLong_FromVoidPtr(handle));
}

static PyObject *open_device(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_open_options options = {.struct_size = sizeof options};
    ferry_context *context = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &options.device))
        return NULL;
    CALL(ferry_open(&options, &context));
    return describe(context);
}

static PyObject *attach_opencl(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    struct _cl_command_queue *queue = NULL;
    ferry_context *context = NULL;
    if (!read_pointer(number, &queue))
        return NULL;
    CALL(ferry_opencl_attach(queue, NULL, &context));
    return describe(context);
}

/* Every transfer had a ticket, so the status has nothing to add. */
static PyObject *close_device(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_context *context = NULL;
    if (!read_pointer(number, &context))
        return NULL;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_close(context);
    PyEval_RestoreThread(saved);
    Py_RETURN_NONE;
}

static PyObject *parse_size(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *text = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(arguments, "s", &text))
        return NULL;
    ferry_status status = ferry_parse_size(text, &size);
    return status == FERRY_OK ? PyLong_FromSize_t(size) : raise_failure(status);
}

static PyObject *pinned_bytes(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    ferry_context_stats stats = {.struct_size = sizeof stats};
    if (!read_pointer(number, &context))
        return NULL;
    CALL(ferry_context_read_stats(context, &stats));
    return PyLong_FromUnsignedLongLong(stats.staging_bytes + stats.pinned_bytes);
}

static void release_queue(PyObject *capsule)
{
    ferry_queue_release(PyCapsule_GetPointer(capsule, "ferry_queue"));
}

static PyObject *create_queue(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    void *stream = NULL;
    int is_inline = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&p", read_pointer, &context, read_pointer, &stream,
                          &is_inline))
        return NULL;
    ferry_queue *queue = NULL;
    ferry_queue_options options = {.struct_size = sizeof options,
                                   .flags = is_inline ? FERRY_QUEUE_INLINE : 0};
    CALL(ferry_cuda_context_handle(context)
             ? ferry_cuda_queue_create(context, stream, &options, &queue)
         : is_hip(context) ? ferry_hip_queue_create(context, stream, &options, &queue)
         : stream          ? ferry_opencl_queue_create(context, stream, &options, &queue)
                           : ferry_queue_create(context, &options, &queue));
    PyObject *capsule = PyCapsule_New(queue, "ferry_queue", release_queue);
    if (!capsule)
        ferry_queue_release(queue);
    return capsule;
}

static void release_buffer(PyObject *capsule)
{
    ferry_buffer_release(PyCapsule_GetPointer(capsule, "ferry_buffer"));
}

static PyObject *create_buffer(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&n", read_pointer, &context, &size))
        return NULL;
    ferry_buffer *buffer = NULL;
    CALL(ferry_buffer_create(context, (size_t)size, &buffer));
    PyObject *capsule = PyCapsule_New(buffer, "ferry_buffer", release_buffer);
    if (!capsule) {
        ferry_buffer_release(buffer);
        return NULL;
    }
    return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(buffer_handle(buffer)));
}

static PyObject *hold_stream(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    PyObject *queue = NULL;
    PyObject *scratch = NULL;
    unsigned long long number = 0;
    if (!PyArg_ParseTuple(arguments, "OOK", &queue, &scratch, &number))
        return NULL;
    ferry_ticket ticket = number;
    ferry_copy_options options = {.struct_size = sizeof options,
                                  .queue = PyCapsule_GetPointer(queue, "ferry_queue"),
                                  .after = &ticket,
                                  .after_count = 1};
    ferry_buffer *buffer = options.queue ? PyCapsule_GetPointer(scratch, "ferry_buffer") : NULL;
    if (!buffer)
        return NULL;
    CALL(ferry_upload(buffer, 0, NULL, 0, &options, NULL));
    Py_RETURN_NONE;
}

static PyObject *wait_for(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    unsigned long long ticket = 0;
    double seconds = 0;
    if (!PyArg_ParseTuple(arguments, "Kd", &ticket, &seconds))
        return NULL;
    CALL(seconds > 0 ? ferry_wait(ticket, (uint64_t)(seconds * 1e9)) : ferry_poll(ticket));
    return PyBool_FromLong(status == FERRY_OK);
}

static PyObject *waitable(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    unsigned long long ticket = 0;
    ferry_waitable descriptor = 0;
    if (!PyArg_ParseTuple(arguments, "K", &ticket))
        return NULL;
    CALL(ferry_ticket_waitable(ticket, &descriptor));
    return PyLong_FromLong(descriptor);
}

static PyMethodDef methods[] = {
    {"open", open_device, METH_VARARGS, NULL},
    {"attach_opencl", attach_opencl, METH_O, NULL},
    {"close", close_device, METH_O, NULL},
    {"pinned_bytes", pinned_bytes, METH_O, NULL},
    {"create_queue", create_queue, METH_VARARGS, NULL},
    {"create_buffer", create_buffer, METH_VARARGS, NULL},
    {"submit_pieces", submit_pieces, METH_VARARGS, NULL},
    {"submit_view", submit_view, METH_VARARGS, NULL},
    {"submit_blocks", submit_blocks, METH_VARARGS, NULL},
    {"submit_marker", submit_marker, METH_O, NULL},
    {"hold_stream", hold_stream, METH_VARARGS, NULL},
    {"wait", wait_for, METH_VARARGS, NULL},
    {"waitable", waitable, METH_VARARGS, NULL},
    {"dlpack_import", dlpack_import, METH_O, NULL},
    {"dlpack_export", dlpack_export, METH_VARARGS, NULL},
    {"address_of", address_of, METH_O, NULL},
    {"advise_huge_pages", advise_huge_pages, METH_VARARGS, NULL},
    {"is_resident", is_resident, METH_O, NULL},
    {"finalize", finalize, METH_VARARGS, NULL},
    {"parse_size", parse_size, METH_VARARGS, NULL},
    {0},
};

static bool add_errors(PyObject *module)
{
    error_type = PyErr_NewExceptionWithDoc("gpuferry.Error", "A driver or the device failed.",
                                           PyExc_RuntimeError, NULL);
    PyObject *bases = error_type ? PyTuple_Pack(2, error_type, PyExc_ValueError) : NULL;
    if (bases)
        device_error_type = PyErr_NewExceptionWithDoc(
            "gpuferry.DeviceError", "There is no such device, or gpuferry cannot use it.", bases,
            NULL);
    Py_XDECREF(bases);
    return device_error_type && PyModule_AddObjectRef(module, "Error", error_type) == 0 &&
           PyModule_AddObjectRef(module, "DeviceError", device_error_type) == 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python looks for this name */
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuferry._native",
                                     .m_size = -1, .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && (!add_errors(module) || PyModule_AddFunctions(module, image_methods) < 0 ||
                   PyModule_AddFunctions(module, ring_methods) < 0 ||
                   PyModule_AddFunctions(module, share_methods) < 0 ||
                   PyModule_AddStringConstant(module, "version", ferry_version()) < 0))
        Py_CLEAR(module);
    return module;
}
