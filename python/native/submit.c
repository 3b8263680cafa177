/* Submitting pieces, views and blocks. */
#include "native.h"

#include <gpuferry/pieces.h>

#include <stdlib.h>

#define MOST_DIMENSIONS 64 /* as in NumPy and PyTorch */

/* Frameworks cut small arrays from allocations of at least this size and alignment. */
#define SEGMENT ((size_t)2 << 20)

/* Where transfers go: _native.pyi's Lane. */
typedef struct lane {
    ferry_context *context;
    ferry_copy_options options;
    ferry_cuda_event_request request; /* HIP's has the same type and layout */
    int upload;
    PyObject *tickets;
} lane;

static int read_lane(PyObject *tuple, void *address)
{
    lane *to = address;
    *to = (lane){.options.struct_size = sizeof to->options,
                 .request.head.type = FERRY_CUDA_EVENT_REQUEST};
    PyObject *queue = NULL;
    if (!PyArg_ParseTuple(tuple, "O&OpO&O!", read_pointer, &to->context, &queue, &to->upload,
                          read_pointer, &to->request.event, &PyList_Type, &to->tickets))
        return 0;
    to->options.next = to->request.event ? &to->request.head : NULL;
    to->options.queue = queue == Py_None ? NULL : PyCapsule_GetPointer(queue, "ferry_queue");
    return !PyErr_Occurred();
}

static PyObject *finish(const lane *to, ferry_status status, ferry_ticket ticket)
{
    if (ticket)
        note_ticket(to->tickets, ticket);
    if (PyErr_Occurred())
        return NULL;
    return status == FERRY_OK ? Py_NewRef(Py_None) : raise_failure(status);
}

/* Gives `place` a buffer for the bytes from `below` under its offset to `above` over it. Without a
 * cl_mem the offset is a device address, and becomes an offset in that buffer. */
static ferry_status wrap(ferry_context *context, void *memory, size_t below, size_t above,
                         ferry_piece *place)
{
    if (memory)
        return ferry_opencl_buffer_wrap(context, memory, &place->buffer);
    size_t start = 0;
    ferry_status status =
        take_buffer(context, place->offset - below, below + above, &place->buffer, &start);
    if (status == FERRY_OK)
        place->offset = start + below;
    return status;
}

static bool lies_in_segment(const ferry_piece *piece, size_t start)
{
    return piece->offset >= start && piece->offset + piece->size <= start + SEGMENT;
}

/* Gives the pieces one buffer, for a range that holds them all, if that can be wrapped. */
static bool wrap_as_one(ferry_context *context, void *memory, size_t start, size_t size,
                        ferry_piece *pieces, size_t count)
{
    ferry_piece whole = {.offset = start};
    if (count < 2 || wrap(context, memory, 0, size, &whole) != FERRY_OK)
        return false;
    for (size_t i = 0; i < count; i++) {
        pieces[i].buffer = whole.buffer;
        pieces[i].offset -= start - whole.offset;
    }
    return true;
}

/* False unless the pieces are all at addresses within one allocation, as a cache's blocks are. */
static bool wrap_together(ferry_context *context, void *const *memories, ferry_piece *pieces,
                          size_t count)
{
    size_t low = SIZE_MAX;
    size_t high = 0;
    for (size_t i = 0; i < count; i++) {
        if (memories[i])
            return false;
        low = pieces[i].offset < low ? pieces[i].offset : low;
        high = pieces[i].offset + pieces[i].size > high ? pieces[i].offset + pieces[i].size : high;
    }
    return wrap_as_one(context, NULL, low, high - low, pieces, count);
}

/* Wrapping takes a driver call, so neighbours in one cl_mem or one segment share a buffer.
 * `taken` gets each buffer that is to be given back, and has room for `count`. */
static ferry_status wrap_pieces(ferry_context *context, void *const *memories, ferry_piece *pieces,
                                size_t count, ferry_buffer **taken)
{
    if (wrap_together(context, memories, pieces, count)) {
        *taken = pieces->buffer;
        return FERRY_OK;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        void *memory = memories[first];
        size_t start = memory ? 0 : pieces[first].offset / SEGMENT * SEGMENT;
        while (end < count && memories[end] == memory &&
               (memory || lies_in_segment(&pieces[end], start)))
            end++;
        end += end == first;
        if (wrap_as_one(context, memory, start, SEGMENT, pieces + first, end - first)) {
            *taken++ = pieces[first].buffer;
            continue;
        }
        for (ferry_piece *piece = pieces + first; piece < pieces + end; piece++) {
            ferry_status status = wrap(context, memory, 0, piece->size, piece);
            if (status != FERRY_OK)
                return status;
            *taken++ = piece->buffer;
        }
    }
    return FERRY_OK;
}

static ferry_status start_pieces(const lane *to, const ferry_piece *at, size_t count,
                                 ferry_ticket *ticket)
{
    if (count > 1)
        return (to->upload ? ferry_upload_batch : ferry_download_batch)(to->context, at, count,
                                                                        &to->options, ticket);
    return to->upload
               ? ferry_upload(at->buffer, at->offset, at->host, at->size, &to->options, ticket)
               : ferry_download(at->host, at->buffer, at->offset, at->size, &to->options, ticket);
}

static bool read_piece(PyObject *item, void **memory, ferry_piece *piece)
{
    size_t fields[4];
    for (Py_ssize_t i = 0; i < 4; i++) {
        PyObject *number = PyTuple_GetItem(item, i);
        if (!number)
            return false;
        fields[i] = PyLong_AsSize_t(number);
    }
    *memory = (void *)fields[0];
    *piece = (ferry_piece){.offset = fields[1], .host = (void *)fields[2], .size = fields[3]};
    return !PyErr_Occurred();
}

PyObject *submit_pieces(PyObject *module, PyObject *arguments)
{
    (void)module;
    lane to;
    PyObject *list = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!", read_lane, &to, &PyList_Type, &list))
        return NULL;
    size_t count = (size_t)PyList_Size(list);
    if (count == 0)
        Py_RETURN_NONE;
    ferry_piece *pieces = PyMem_Calloc(count, sizeof *pieces + 2 * sizeof(void *));
    if (!pieces)
        return PyErr_NoMemory();
    void **memories = (void **)(pieces + count);
    ferry_buffer **taken = (ferry_buffer **)(memories + count);
    for (size_t i = 0; i < count; i++) {
        if (!read_piece(PyList_GetItem(list, (Py_ssize_t)i), &memories[i], &pieces[i])) {
            PyMem_Free(pieces);
            return NULL;
        }
    }

    ferry_ticket ticket = 0;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = wrap_pieces(to.context, memories, pieces, count, taken);
    if (status == FERRY_OK)
        status = start_pieces(&to, pieces, count, &ticket);
    for (size_t i = 0; i < count && taken[i]; i++)
        give_back_buffer(taken[i]);
    PyEval_RestoreThread(saved);
    PyMem_Free(pieces);
    return finish(&to, status, ticket);
}

static int read_place(PyObject *tuple, void **memory, ferry_piece *place)
{
    return PyArg_ParseTuple(tuple, "O&kO&", read_pointer, memory, &place->offset, read_pointer,
                            &place->host);
}

PyObject *submit_view(PyObject *module, PyObject *arguments)
{
    (void)module;
    lane to;
    size_t shape[MOST_DIMENSIONS];
    ptrdiff_t host_strides[MOST_DIMENSIONS];
    ptrdiff_t buffer_strides[MOST_DIMENSIONS];
    ferry_view view = {.struct_size = sizeof view,
                       .shape = shape,
                       .host_strides = host_strides,
                       .buffer_strides = buffer_strides};
    PyObject *where = NULL;
    PyObject *dimensions = NULL;
    void *memory = NULL;
    ferry_piece at = {0};
    if (!PyArg_ParseTuple(arguments, "O&OkO!", read_lane, &to, &where, &view.element_size,
                          &PyList_Type, &dimensions) ||
        !read_place(where, &memory, &at))
        return NULL;
    view.dimensions = (size_t)PyList_Size(dimensions);
    if (view.dimensions > MOST_DIMENSIONS)
        return PyErr_Format(PyExc_ValueError, "the array has %zu dimensions; the most is %d",
                            view.dimensions, MOST_DIMENSIONS);
    size_t below = 0;
    size_t above = view.element_size;
    for (size_t i = 0; i < view.dimensions; i++) {
        if (!PyArg_ParseTuple(PyList_GetItem(dimensions, (Py_ssize_t)i), "knn", &shape[i],
                              &host_strides[i], &buffer_strides[i]))
            return NULL;
        size_t reach = (shape[i] - 1) * (size_t)labs(buffer_strides[i]);
        *(buffer_strides[i] < 0 ? &below : &above) += reach;
    }

    ferry_ticket ticket = 0;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = wrap(to.context, memory, below, above, &at);
    if (status == FERRY_OK && to.upload)
        status = ferry_upload_view(at.buffer, at.offset, at.host, &view, &to.options, &ticket);
    else if (status == FERRY_OK)
        status = ferry_download_view(at.host, at.buffer, at.offset, &view, &to.options, &ticket);
    give_back_buffer(at.buffer);
    PyEval_RestoreThread(saved);
    return finish(&to, status, ticket);
}

PyObject *submit_blocks(PyObject *module, PyObject *arguments)
{
    (void)module;
    lane to;
    ferry_blocks blocks = {.struct_size = sizeof blocks};
    PyObject *where = NULL;
    void *memory = NULL;
    ferry_piece at = {0};
    size_t buffer_blocks = 0;
    if (!PyArg_ParseTuple(arguments, "O&Okk(O&kk)(O&kk)", read_lane, &to, &where,
                          &blocks.block_size, &blocks.count, read_pointer, &blocks.host_indices,
                          &blocks.host_pitch, &blocks.host_blocks, read_pointer,
                          &blocks.buffer_indices, &blocks.buffer_pitch, &buffer_blocks) ||
        !read_place(where, &memory, &at))
        return NULL;

    ferry_ticket ticket = 0;
    size_t extent = (buffer_blocks - 1) * blocks.buffer_pitch + blocks.block_size;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = wrap(to.context, memory, 0, extent, &at);
    if (status == FERRY_OK && to.upload)
        status = ferry_upload_blocks(at.buffer, at.offset, at.host, &blocks, &to.options, &ticket);
    else if (status == FERRY_OK)
        status =
            ferry_download_blocks(at.host, at.buffer, at.offset, &blocks, &to.options, &ticket);
    give_back_buffer(at.buffer);
    PyEval_RestoreThread(saved);
    return finish(&to, status, ticket);
}

PyObject *submit_marker(PyObject *module, PyObject *tuple)
{
    (void)module;
    lane to;
    if (!read_lane(tuple, &to))
        return NULL;
    ferry_ticket ticket = 0;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = ferry_join(to.context, &to.options, &ticket);
    PyEval_RestoreThread(saved);
    return finish(&to, status, ticket);
}
