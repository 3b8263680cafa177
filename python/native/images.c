/* Reading and capturing OpenGL's images. */
#include "native.h"

#include <gpuferry/opengl.h>

/* _native.pyi's Region. */
typedef struct request {
    ferry_image_region region;
    ferry_conversion conversion;
} request;

static int read_request(PyObject *tuple, void *address)
{
    request *to = address;
    *to = (request){.region.struct_size = sizeof to->region,
                    .conversion.struct_size = sizeof to->conversion};
    ferry_image_region *region = &to->region;
    ferry_conversion *conversion = &to->conversion;
    int format = 0;
    int matrix = 0;
    int range = 0;
    int siting = 0;
    if (!PyArg_ParseTuple(tuple, "I(IIII)(II)Ii(II)iiiIIk", &region->level, &region->x, &region->y,
                          &region->width, &region->height, &region->z, &region->depth,
                          &region->flags, &format, &conversion->width, &conversion->height, &matrix,
                          &range, &siting, &conversion->flags, &conversion->alignment,
                          &conversion->row_pitches[0]))
        return 0;
    conversion->format = (ferry_format)format;
    conversion->matrix = (ferry_matrix)matrix;
    conversion->range = (ferry_range)range;
    conversion->siting = (ferry_siting)siting;
    region->conversion = format ? conversion : NULL;
    region->row_pitch = format ? 0 : conversion->row_pitches[0];
    return 1;
}

static int read_image(PyObject *capsule, void *image)
{
    return (*(void **)image = PyCapsule_GetPointer(capsule, "ferry_image")) != NULL;
}

static int read_capture(PyObject *capsule, void *capture)
{
    return (*(void **)capture = PyCapsule_GetPointer(capsule, "ferry_capture")) != NULL;
}

static PyObject *list_formats(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
#define CODES(name, value, bytes, side) "si"
#define ENTRY(name, value, bytes, side) , #name, value
    return Py_BuildValue("{" FERRY_FORMAT_LIST(CODES) "}" FERRY_FORMAT_LIST(ENTRY));
}

static PyObject *attach_opengl(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    unsigned long loader = 0;
    ferry_context *context = NULL;
    if (!PyArg_ParseTuple(arguments, "k", &loader))
        return NULL;
    CALL(ferry_opengl_attach((ferry_opengl_loader)loader, NULL, &context));
    return PyLong_FromVoidPtr(context);
}

static PyObject *progress(PyObject *module, PyObject *number)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    if (!read_pointer(number, &context))
        return NULL;
    CALL(ferry_progress(context));
    Py_RETURN_NONE;
}

static void release_image(PyObject *capsule)
{
    ferry_image_release(PyCapsule_GetPointer(capsule, "ferry_image"));
}

static PyObject *describe_image(ferry_image *image)
{
    ferry_image_info info = {.struct_size = sizeof info};
    ferry_image_describe(image, &info);
    PyObject *capsule = PyCapsule_New(image, "ferry_image", release_image);
    if (!capsule)
        ferry_image_release(image);
    return Py_BuildValue("Ns(II)", capsule, ferry_format_name(info.format), info.width,
                         info.height);
}

static PyObject *wrap_texture(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    ferry_opengl_texture texture = {.struct_size = sizeof texture};
    ferry_image *image = NULL;
    if (!PyArg_ParseTuple(arguments, "O&II", read_pointer, &context, &texture.name,
                          &texture.target))
        return NULL;
    CALL(ferry_opengl_texture_wrap(context, &texture, &image));
    return describe_image(image);
}

static PyObject *wrap_framebuffer(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    ferry_opengl_framebuffer target = {.struct_size = sizeof target};
    ferry_image *image = NULL;
    if (!PyArg_ParseTuple(arguments, "O&II(II)", read_pointer, &context, &target.name,
                          &target.attachment, &target.width, &target.height))
        return NULL;
    CALL(ferry_opengl_framebuffer_wrap(context, &target, &image));
    return describe_image(image);
}

static PyObject *measure(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_image *image = NULL;
    request asked;
    ferry_image_layout found = {.struct_size = sizeof found};
    if (!PyArg_ParseTuple(arguments, "O&O&", read_image, &image, read_request, &asked))
        return NULL;
    ferry_status status = ferry_image_measure(image, &asked.region, &found);
    if (status != FERRY_OK)
        return raise_failure(status);
    return Py_BuildValue("ks(II)(kkk)(kkk)", found.size, ferry_format_name(found.format),
                         found.width, found.height, found.offsets[0], found.offsets[1],
                         found.offsets[2], found.row_pitches[0], found.row_pitches[1],
                         found.row_pitches[2]);
}

static PyObject *download_image(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_image *image = NULL;
    request asked;
    void *host = NULL;
    size_t size = 0;
    PyObject *tickets = NULL;
    ferry_ticket ticket = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O&kO!", read_image, &image, read_request, &asked,
                          read_pointer, &host, &size, &PyList_Type, &tickets))
        return NULL;
    CALL(ferry_image_download(host, size, image, &asked.region, NULL, &ticket));
    return note_ticket(tickets, ticket) ? Py_NewRef(Py_None) : NULL;
}

static void release_capture(PyObject *capsule)
{
    ferry_capture_release(PyCapsule_GetPointer(capsule, "ferry_capture"));
}

static PyObject *create_capture(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_context *context = NULL;
    ferry_capture_options options = {.struct_size = sizeof options};
    ferry_capture *capture = NULL;
    double seconds = 0;
    if (!PyArg_ParseTuple(arguments, "O&Id", read_pointer, &context, &options.frames, &seconds))
        return NULL;
    options.wait_ns = (uint64_t)(seconds * 1e9);
    CALL(ferry_capture_create(context, &options, &capture));
    PyObject *capsule = PyCapsule_New(capture, "ferry_capture", release_capture);
    if (!capsule)
        ferry_capture_release(capture);
    return capsule;
}

static PyObject *submit_frame(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_capture *capture = NULL;
    ferry_image *image = NULL;
    request asked;
    unsigned long long tag = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O&K", read_capture, &capture, read_image, &image,
                          read_request, &asked, &tag))
        return NULL;
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = ferry_capture_submit(capture, image, &asked.region, NULL, tag);
    PyEval_RestoreThread(saved);
    if (status == FERRY_OK || status == FERRY_ERROR_BUSY)
        return PyBool_FromLong(status == FERRY_OK);
    return raise_failure(status);
}

static void release_frame(PyObject *capsule)
{
    ferry_frame_release(PyCapsule_GetPointer(capsule, "ferry_frame"));
}

static PyObject *next_frame(PyObject *module, PyObject *arguments)
{
    (void)module;
    ferry_capture *capture = NULL;
    double seconds = 0;
    if (!PyArg_ParseTuple(arguments, "O&d", read_capture, &capture, &seconds))
        return NULL;
    ferry_frame *frame = NULL;
    ferry_frame_info info = {.struct_size = sizeof info};
    PyThreadState *saved = PyEval_SaveThread();
    ferry_status status = ferry_capture_next(capture, (uint64_t)(seconds * 1e9), &frame);
    if (status == FERRY_OK)
        status = ferry_frame_describe(frame, &info);
    PyEval_RestoreThread(saved);
    if (status == FERRY_PENDING)
        Py_RETURN_NONE;
    PyObject *capsule = NULL;
    if (status == FERRY_ERROR_CLOSED && !frame)
        PyErr_SetString(PyExc_EOFError, ferry_last_error());
    else if (status != FERRY_OK)
        raise_failure(status);
    else
        capsule = PyCapsule_New(frame, "ferry_frame", release_frame);
    if (!capsule) {
        ferry_frame_release(frame);
        return NULL;
    }
    return Py_BuildValue("Ns(II)(kkk)(nnn)(KKK)i", capsule, ferry_format_name(info.format),
                         info.width, info.height, (uintptr_t)info.planes[0],
                         (uintptr_t)info.planes[1], (uintptr_t)info.planes[2], info.row_pitches[0],
                         info.row_pitches[1], info.row_pitches[2], info.sequence, info.tag,
                         info.time_ns, info.converter);
}

static PyObject *finish_capture(PyObject *module, PyObject *capsule)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_capture *capture = NULL;
    if (!read_capture(capsule, &capture))
        return NULL;
    CALL(ferry_capture_finish(capture));
    Py_RETURN_NONE;
}

static PyObject *capture_stats(PyObject *module, PyObject *capsule)
{
    (void)module;
    ferry_status status = FERRY_OK;
    ferry_capture *capture = NULL;
    ferry_capture_stats stats = {.struct_size = sizeof stats};
    if (!read_capture(capsule, &capture))
        return NULL;
    CALL(ferry_capture_read_stats(capture, &stats));
    return Py_BuildValue("KKK", stats.submitted, stats.waiting, stats.dropped);
}

PyMethodDef image_methods[] = {
    {"formats", list_formats, METH_NOARGS, NULL},
    {"attach_opengl", attach_opengl, METH_VARARGS, NULL},
    {"progress", progress, METH_O, NULL},
    {"wrap_texture", wrap_texture, METH_VARARGS, NULL},
    {"wrap_framebuffer", wrap_framebuffer, METH_VARARGS, NULL},
    {"measure", measure, METH_VARARGS, NULL},
    {"download_image", download_image, METH_VARARGS, NULL},
    {"create_capture", create_capture, METH_VARARGS, NULL},
    {"submit_frame", submit_frame, METH_VARARGS, NULL},
    {"next_frame", next_frame, METH_VARARGS, NULL},
    {"finish_capture", finish_capture, METH_O, NULL},
    {"capture_stats", capture_stats, METH_O, NULL},
    {0},
};
