/* Records a GLX window as H.264, across a resize:
 *
 *     glx_record out.h264 && ffplay out.h264
 *
 * Each frame is turned upright, scaled to the video's size and made NV12 on its way out. */
#include "recorder.h"
#include "window.h"

#include <gpuferry/opengl.h>

#include <GL/glx.h>

static ferry_opengl_function find(const char *name)
{
    return glXGetProcAddress((const GLubyte *)name);
}

static window open_window(GLXContext *gl)
{
    Display *display = open_display();
    XVisualInfo *visual =
        glXChooseVisual(display, DefaultScreen(display),
                        (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, None});
    if (!visual)
        die("GLX", "the display has no double-buffered visual");
    window shown = window_open(display, visual->visual, visual->depth);
    *gl = glXCreateContext(display, visual, NULL, True);
    XFree(visual);
    if (!*gl || !glXMakeCurrent(display, shown.handle, *gl))
        die("GLX", "cannot make a context");
    return shown;
}

static void draw(const window *shown, uint32_t frame)
{
    glViewport(0, 0, (GLsizei)shown->width, (GLsizei)shown->height);
    glDisable(GL_SCISSOR_TEST);
    glClearColor(0, 0, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glEnable(GL_SCISSOR_TEST);
    for (int i = 0; i < PATCHES; i++) {
        patch part = patch_of(shown->width, shown->height, frame, i);
        glScissor(part.x, (int)shown->height - part.y - part.height, part.width, part.height);
        glClearColor(part.colour[0], part.colour[1], part.colour[2], part.colour[3]);
        glClear(GL_COLOR_BUFFER_BIT);
    }
}

int main(int argc, char **argv)
{
    const char *path = read_arguments(argc, argv);
    GLXContext gl = NULL;
    window shown = open_window(&gl);
    ferry_context *context = NULL;
    check(ferry_opengl_attach(find, NULL, &context));
    recorder *film = recorder_start(context, path, shown.width, shown.height);

    ferry_image *back_buffer = NULL;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (window_update(&shown, frame) || !back_buffer) {
            /* Some drivers resize the back buffer only at a swap. */
            glXSwapBuffers(shown.display, shown.handle);
            ferry_opengl_framebuffer whole = {
                .struct_size = sizeof whole, .width = shown.width, .height = shown.height};
            ferry_image_release(back_buffer); /* frames in flight keep what they need */
            check(ferry_opengl_framebuffer_wrap(context, &whole, &back_buffer));
        }
        draw(&shown, frame);
        recorder_add(film, back_buffer, FERRY_IMAGE_FLIP, NULL);
        glXSwapBuffers(shown.display, shown.handle);
    }

    recorder_finish(film);
    ferry_image_release(back_buffer);
    check(ferry_close(context));
    glXMakeCurrent(shown.display, None, NULL);
    glXDestroyContext(shown.display, gl);
    XCloseDisplay(shown.display);
    return EXIT_SUCCESS;
}
