/* Finalizers that lose no Ctrl-C. _finalizers.py says why. */
#include "native.h"

static int raise_again(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

static PyObject *take_exception(void)
{
    PyObject *type = NULL;
    PyObject *exception = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback); /* which would bring the finalized object back to life */
    return exception;
}

PyObject *finalize(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function = PyTuple_GetItem(arguments, 0);
    PyObject *rest = function ? PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX) : NULL;
    if (!rest)
        return NULL;
    PyObject *result = PyObject_CallObject(function, rest);
    if (!result && !PyErr_ExceptionMatches(PyExc_Exception)) {
        PyObject *interruption = take_exception();
        result = PyObject_CallObject(function, rest);
        if (Py_AddPendingCall(raise_again, interruption) < 0) {
            Py_CLEAR(result);
            raise_again(interruption);
        }
    }
    Py_DECREF(rest);
    return result;
}
