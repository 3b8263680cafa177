/* A GLX program that closes gpuferry last, when its context or its whole display has gone. */
#include <gpuferry/opengl.h>

#include <GL/glx.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, #condition)

static void check(int condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "failed: %s\n%s\n", text, ferry_last_error());
    exit(1);
}

static ferry_opengl_function find(const char *name)
{
    return glXGetProcAddress((const GLubyte *)name);
}

static void run(int closes_display)
{
    static char bytes[1 << 20];
    Display *display = XOpenDisplay(NULL);
    CHECK(display != NULL);
    int count = 0;
    GLXFBConfig *configs = glXChooseFBConfig(
        display, DefaultScreen(display), (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count);
    CHECK(count > 0);
    GLXPbuffer surface = glXCreatePbuffer(
        display, configs[0], (int[]){GLX_PBUFFER_WIDTH, 8, GLX_PBUFFER_HEIGHT, 8, None});
    GLXContext own = glXCreateNewContext(display, configs[0], GLX_RGBA_TYPE, NULL, True);
    XFree((void *)configs);
    CHECK(glXMakeContextCurrent(display, surface, surface, own));

    ferry_context *context = NULL;
    ferry_buffer *buffer = NULL;
    ferry_ticket ticket = 0;
    CHECK(ferry_opengl_attach(find, NULL, &context) == FERRY_OK);
    CHECK(ferry_buffer_create(context, sizeof bytes, &buffer) == FERRY_OK);
    CHECK(ferry_download(bytes, buffer, 0, sizeof bytes, NULL, &ticket) == FERRY_OK);
    CHECK(glXMakeContextCurrent(display, None, None, NULL));
    CHECK(ferry_wait(ticket, FERRY_FOREVER) == FERRY_OK);
    CHECK(glXGetCurrentContext() == NULL);

    glXDestroyContext(display, own);
    if (closes_display)
        XCloseDisplay(display);
    ferry_buffer_release(buffer);
    CHECK(ferry_close(context) == FERRY_OK);
    if (!closes_display)
        XCloseDisplay(display);
}

int main(void)
{
    run(0);
    run(1);
    return 0;
}
