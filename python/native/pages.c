/* The pages of host memory. */
#include "native.h"

#include <sys/mman.h>
#include <unistd.h>

static uintptr_t page_size(void)
{
    return (uintptr_t)sysconf(_SC_PAGESIZE);
}

PyObject *address_of(PyObject *module, PyObject *array)
{
    (void)module;
    Py_buffer buffer;
    /* With no format, which many dtypes lack. */
    if (PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES) < 0)
        return NULL;
    void *address = buffer.buf;
    PyBuffer_Release(&buffer);
    return PyLong_FromVoidPtr(address);
}

PyObject *advise_huge_pages(PyObject *module, PyObject *arguments)
{
    (void)module;
    unsigned long address = 0;
    unsigned long size = 0;
    if (!PyArg_ParseTuple(arguments, "kk", &address, &size))
        return NULL;
    uintptr_t start = (address + page_size() - 1) & -page_size();
    uintptr_t end = (address + size) & -page_size();
    if (end > start) /* a kernel without them refuses, which costs only speed */
        madvise((void *)start, end - start, MADV_HUGEPAGE);
    Py_RETURN_NONE;
}

PyObject *is_resident(PyObject *module, PyObject *number)
{
    (void)module;
    void *address = NULL;
    if (!read_pointer(number, &address))
        return NULL;
    unsigned char state = 0;
    mincore((void *)((uintptr_t)address & -page_size()), 1, &state);
    return PyBool_FromLong(state & 1);
}
