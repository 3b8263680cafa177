/* Both ends of a ring. */
#include "native.h"

#include <gpuferry/ring.h>

static PyObject *create_ring(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    ferry_ring_options options = {.struct_size = sizeof options};
    int lossy = 0;
    if (!PyArg_ParseTuple(arguments, "O&kIkkkpz", read_pointer, &context, &options.slot_bytes,
                          &options.slots, &options.window_bytes, &options.timeout_ns,
                          &options.first_timeout_ns, &lossy, &options.path))
        return NULL;
    options.flags = lossy ? FERRY_RING_LOSSY : 0;
    ferry_ring *ring = NULL;
    CALL(ferry_ring_create(context, &options, &ring));
    ferry_ring_info info = {.struct_size = sizeof info};
    ferry_ring_describe(ring, &info);
    PyObject *result = Py_BuildValue("NskIK", PyLong_FromVoidPtr(ring), info.path, info.slot_bytes,
                                     info.slots, info.end);
    if (!result)
        ferry_ring_destroy(ring);
    return result;
}

static PyObject *destroy_ring(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_ring *ring = NULL;
    if (!read_pointer(number, &ring))
        return NULL;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_ring_destroy(ring);
    PyEval_RestoreThread(saved);
    Py_RETURN_NONE;
}

static PyObject *extend_ring(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_ring *ring = NULL;
    ferry_context *context = NULL;
    void *memory = NULL;
    void *address = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&k", read_pointer, &ring, read_pointer, &context,
                          read_pointer, &memory, read_pointer, &address, &size))
        return NULL;
    ferry_buffer *buffer = NULL;
    CALL(memory ? ferry_opencl_buffer_wrap(context, memory, &buffer)
                : wrap_address(context, address, size, &buffer));
    if (memory && (address || ferry_buffer_size(buffer) != size)) {
        ferry_buffer_release(buffer);
        return PyErr_Format(PyExc_ValueError,
                            "on OpenCL a ring fills whole buffers, and this array is part of one");
    }
    PyThreadState *saved = PyEval_SaveThread();
    status = ferry_ring_extend(ring, buffer);
    PyEval_RestoreThread(saved);
    PyObject *result = status == FERRY_OK ? Py_NewRef(Py_None) : raise_failure(status);
    ferry_buffer_release(buffer);
    return result;
}

static PyObject *slot_ticket(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_ring *ring = NULL;
    unsigned long long sequence = 0;
    ferry_ticket ticket = 0;
    if (!PyArg_ParseTuple(arguments, "O&K", read_pointer, &ring, &sequence))
        return NULL;
    CALL(ferry_ring_slot_ticket(ring, sequence, &ticket));
    return PyLong_FromUnsignedLongLong(ticket);
}

static PyObject *describe_slot(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_ring *ring = NULL;
    unsigned long long sequence = 0;
    ferry_slot_info info = {.struct_size = sizeof info};
    if (!PyArg_ParseTuple(arguments, "O&K", read_pointer, &ring, &sequence))
        return NULL;
    ferry_status status = ferry_ring_slot_describe(ring, sequence, &info);
    if (status == FERRY_ERROR_OVERRUN)
        Py_RETURN_NONE;
    if (status == FERRY_ERROR_END_OF_STREAM)
        return PyErr_Format(PyExc_EOFError, "%s", ferry_last_error());
    if (status == FERRY_PENDING)
        return PyErr_Format(PyExc_BlockingIOError, "slot %llu has not landed", sequence);
    if (status != FERRY_OK)
        return raise_failure(status);
    return Py_BuildValue("KkK", info.position, info.size, info.time_ns);
}

static PyObject *ring_stats(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_ring *ring = NULL;
    ferry_ring_stats stats = {.struct_size = sizeof stats};
    if (!read_pointer(number, &ring))
        return NULL;
    CALL(ferry_ring_read_stats(ring, &stats));
    return Py_BuildValue("KKKKKIId", stats.good_slots, stats.good_bytes, stats.lost_slots,
                         stats.producer_stalls, stats.destination_stalls, stats.occupancy,
                         stats.peak_occupancy, stats.bytes_per_second);
}

static int read_producer(PyObject *capsule, void *producer)
{
    return (*(void **)producer = PyCapsule_GetPointer(capsule, "ferry_producer")) != NULL;
}

static void close_producer(PyObject *capsule)
{
    ferry_producer_close(PyCapsule_GetPointer(capsule, "ferry_producer"));
}

static PyObject *open_producer(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    const char *path = NULL;
    ferry_producer *producer = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &path))
        return NULL;
    CALL(ferry_producer_open(path, &producer));
    PyObject *capsule = PyCapsule_New(producer, "ferry_producer", close_producer);
    if (!capsule)
        ferry_producer_close(producer);
    return capsule;
}

static PyObject *acquire_slot(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_producer *producer = NULL;
    double seconds = 0;
    void *slot = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&d", read_producer, &producer, &seconds))
        return NULL;
    CALL(ferry_producer_acquire(producer, (uint64_t)(seconds * 1e9), &slot, &size));
    if (status == FERRY_PENDING)
        Py_RETURN_NONE;
    return Py_BuildValue("Nk", PyLong_FromVoidPtr(slot), size);
}

static PyObject *publish_slot(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_producer *producer = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&k", read_producer, &producer, &size))
        return NULL;
    CALL(ferry_producer_publish(producer, size));
    Py_RETURN_NONE;
}

static PyObject *finish_producer(PyObject *module, PyObject *capsule)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_producer *producer = NULL;
    if (!read_producer(capsule, &producer))
        return NULL;
    CALL(ferry_producer_finish(producer));
    Py_RETURN_NONE;
}

PyMethodDef ring_methods[] = {
    {"create_ring", create_ring, METH_VARARGS, NULL},
    {"destroy_ring", destroy_ring, METH_O, NULL},
    {"extend_ring", extend_ring, METH_VARARGS, NULL},
    {"slot_ticket", slot_ticket, METH_VARARGS, NULL},
    {"describe_slot", describe_slot, METH_VARARGS, NULL},
    {"ring_stats", ring_stats, METH_O, NULL},
    {"open_producer", open_producer, METH_VARARGS, NULL},
    {"acquire_slot", acquire_slot, METH_VARARGS, NULL},
    {"publish_slot", publish_slot, METH_VARARGS, NULL},
    {"finish_producer", finish_producer, METH_O, NULL},
    {0},
};
