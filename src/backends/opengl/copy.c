/* Copies between buffer objects, and fences. */
#include "backends/opengl/device.h"

#include <string.h>

void gf_gl_begin_copy(gf_gl_edit *edit, gf_device *device)
{
    gf_gl *gl = gf_gl_of(device);
    gf_gl_begin(edit, gl);
    if (gl->MemoryBarrier)
        gl->MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT |
                          GL_FRAMEBUFFER_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT);
}

ferry_status gf_gl_end_copy(gf_gl_edit *edit, ferry_status status, const char *what,
                            gf_fence **fence)
{
    gf_gl *gl = edit->gl;
    GLsync sync = status == FERRY_OK ? gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0) : NULL;
    if (sync)
        gl->Flush(); /* without which it may never signal */
    else if (status == FERRY_OK)
        status = gf_fail(FERRY_ERROR_DRIVER, "glFenceSync made no fence");
    status = gf_gl_end(edit, status, what);
    if (status == FERRY_OK)
        *fence = (gf_fence *)sync;
    else
        gl->DeleteSync(sync);
    return status;
}

void gf_gl_copy_run(gf_gl_edit *edit, gf_direction direction, const gf_device_run *run,
                    GLuint packed, size_t offset, size_t pitch)
{
    bool upload = direction == GF_UPLOAD;
    gf_gl_rows in_buffer = {gf_gl_buffer_name(run->memory), run->offset, run->pitch};
    gf_gl_rows in_packed = {packed, offset, pitch};
    gf_gl_copy_rows(edit, upload ? in_packed : in_buffer, upload ? in_buffer : in_packed,
                    run->width, run->rows);
}

ferry_status gf_opengl_copy(gf_device *device, const gf_copy *copy, gf_fence **fence)
{
    GLuint staging = 0;
    GF_TRY(gf_gl_staging_buffer(copy->pinned, &staging));
    gf_gl_edit edit;
    gf_gl_begin_copy(&edit, device);
    size_t offset = copy->pinned_offset;
    for (const gf_device_run *run = copy->runs; run < copy->runs + copy->run_count; run++) {
        gf_gl_copy_run(&edit, copy->direction, run, staging, offset,
                       copy->host_pitch ? copy->host_pitch : run->width);
        offset += gf_run_bytes(run);
    }
    return gf_gl_end_copy(&edit, FERRY_OK, "glCopyBufferSubData", fence);
}

static ferry_status copy_on_cpu(gf_gl_edit *edit, const gf_copy *copy, GLuint packed)
{
    gf_gl *gl = edit->gl;
    const gf_device_run *run = copy->runs;
    bool upload = copy->direction == GF_UPLOAD;
    GF_TRY(gf_gl_check(gl, "glCopyBufferSubData"));
    gf_gl_set(edit, GF_GL_BUFFER, GL_COPY_WRITE_BUFFER, packed);
    unsigned char *mapped =
        gl->MapBufferRange(GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)gf_run_bytes(run),
                           upload ? GL_MAP_WRITE_BIT : GL_MAP_READ_BIT);
    if (!mapped)
        return gf_fail(FERRY_ERROR_NO_MEMORY, "cannot map %zu bytes", gf_run_bytes(run));
    for (size_t row = 0; row < run->rows; row++, mapped += run->width) {
        unsigned char *host = copy->host + row * (copy->host_pitch ? copy->host_pitch : run->width);
        memcpy(upload ? mapped : host, upload ? host : mapped, run->width);
    }
    if (!gl->UnmapBuffer(GL_COPY_WRITE_BUFFER))
        return gf_fail(FERRY_ERROR_DRIVER, "glUnmapBuffer reports that a buffer lost its contents");
    return FERRY_OK;
}

/* Through a buffer of its own, since the application's may allow no mapping or glBufferSubData(),
 * and ES has no glGetBufferSubData(). */
ferry_status gf_opengl_copy_blocking(gf_device *device, const gf_copy *copy)
{
    const gf_device_run *run = copy->runs;
    bool upload = copy->direction == GF_UPLOAD;
    GLuint packed = 0;
    gf_gl_edit edit;
    gf_gl_begin_copy(&edit, device);
    ferry_status status = gf_gl_buffer_create(&edit, gf_run_bytes(run),
                                              upload ? GL_STREAM_DRAW : GL_STREAM_READ, &packed);
    if (status == FERRY_OK && !upload)
        gf_gl_copy_run(&edit, GF_DOWNLOAD, run, packed, 0, run->width);
    if (status == FERRY_OK)
        status = copy_on_cpu(&edit, copy, packed);
    if (status == FERRY_OK && upload)
        gf_gl_copy_run(&edit, GF_UPLOAD, run, packed, 0, run->width);
    status = gf_gl_end(&edit, status, "glCopyBufferSubData");
    edit.gl->DeleteBuffers(1, &packed);
    return status == FERRY_OK ? gf_opengl_drain(device) : status;
}

ferry_status gf_opengl_drain(gf_device *device)
{
    if (!gf_gl_is_gone(device))
        gf_gl_of(device)->Finish();
    return gf_gl_check_reset(gf_gl_of(device));
}

ferry_status gf_opengl_fence_poll(gf_device *device, gf_fence *fence)
{
    gf_gl *gl = gf_gl_of(device);
    GLenum result = gl->ClientWaitSync((GLsync)fence, 0, 0);
    GF_TRY(gf_gl_check_reset(gl)); /* afterwards, since a reset signals every fence */
    if (result == GL_TIMEOUT_EXPIRED)
        return FERRY_PENDING;
    if (result != GL_ALREADY_SIGNALED && result != GL_CONDITION_SATISFIED)
        return gf_fail(FERRY_ERROR_DRIVER, "glClientWaitSync failed with 0x%04x", result);
    return FERRY_OK;
}

void gf_opengl_fence_release(gf_device *base, gf_fence *fence)
{
    gf_opengl_device *device = gf_opengl(base);
    if ((GLsync)fence == device->spared)
        device->spared = NULL;
    else if (!device->gone)
        device->gl.DeleteSync((GLsync)fence);
}

ferry_status gf_opengl_follow(gf_device *device, gf_stream *stream, gf_fence **fence)
{
    (void)stream;
    gf_gl_edit edit;
    gf_gl_begin(&edit, gf_gl_of(device));
    return gf_gl_end_copy(&edit, FERRY_OK, "glFenceSync", fence);
}
