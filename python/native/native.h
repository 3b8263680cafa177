/* gpuferry._native: the C library with handles as integers. _native.pyi describes each function. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gpuferry/cuda.h>
#include <gpuferry/opencl.h>

#include <stdbool.h>

/* Raises the exception that suits a failure, with ferry_last_error(), and gives NULL. */
PyObject *raise_failure(ferry_status status);

/* For "O&". */
int read_pointer(PyObject *number, void *pointer);

PyObject *submit_pieces(PyObject *module, PyObject *arguments);
PyObject *submit_view(PyObject *module, PyObject *arguments);
PyObject *submit_blocks(PyObject *module, PyObject *arguments);
PyObject *submit_marker(PyObject *module, PyObject *tuple);
PyObject *advise_huge_pages(PyObject *module, PyObject *arguments);
PyObject *is_resident(PyObject *module, PyObject *number);
PyObject *dlpack_import(PyObject *module, PyObject *capsule);
PyObject *dlpack_export(PyObject *module, PyObject *arguments);

#endif
