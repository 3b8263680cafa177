/* gpuferry._native: the C library with handles as integers. _native.pyi describes each function. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gpuferry/cuda.h>
#include <gpuferry/hip.h>
#include <gpuferry/opencl.h>

#include <stdbool.h>

/* Raises the exception that suits a failure, with ferry_last_error(), and gives NULL. */
PyObject *raise_failure(ferry_status status);

/* Calls the library while other Python threads run, and returns from the caller if that fails. */
#define CALL(call)                                  \
    do {                                            \
        PyThreadState *saved = PyEval_SaveThread(); \
        status = (call);                            \
        PyEval_RestoreThread(saved);                \
        if (status < 0)                             \
            return raise_failure(status);           \
    } while (0)

/* For "O&". */
int read_pointer(PyObject *number, void *pointer);

/* A buffer's address on CUDA or HIP, or its cl_mem. */
void *buffer_handle(ferry_buffer *buffer);

/* On CUDA or HIP, whichever the context is of. */
ferry_status wrap_address(ferry_context *context, void *address, size_t size,
                          ferry_buffer **buffer);

/* Adds the ticket to a list, since Ctrl-C could lose a result. If that fails, waits for it. */
bool note_ticket(PyObject *tickets, ferry_ticket ticket);

/* A buffer that holds the `size` bytes at a device address, and their offset in it. The library
 * wraps only device memory, so for host memory that is shared in place this lends the share's
 * buffer. Neither of these two needs the GIL. */
ferry_status take_buffer(ferry_context *context, size_t address, size_t size, ferry_buffer **buffer,
                         size_t *offset);
/* For the above, and for any other buffer. */
void give_back_buffer(ferry_buffer *buffer);

extern PyMethodDef image_methods[];
extern PyMethodDef ring_methods[];
extern PyMethodDef share_methods[];

PyObject *submit_pieces(PyObject *module, PyObject *arguments);
PyObject *submit_view(PyObject *module, PyObject *arguments);
PyObject *submit_blocks(PyObject *module, PyObject *arguments);
PyObject *submit_marker(PyObject *module, PyObject *tuple);
PyObject *address_of(PyObject *module, PyObject *array);
PyObject *advise_huge_pages(PyObject *module, PyObject *arguments);
PyObject *is_resident(PyObject *module, PyObject *number);
PyObject *finalize(PyObject *module, PyObject *arguments);
PyObject *dlpack_import(PyObject *module, PyObject *capsule);
PyObject *dlpack_export(PyObject *module, PyObject *arguments);

#endif
