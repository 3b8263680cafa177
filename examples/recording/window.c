#include "window.h"

#include "recorder.h"

const char *read_arguments(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-')
        die("Usage", "give the path of the video to write, such as out.h264");
    return argv[1];
}

Display *open_display(void)
{
    Display *display = XOpenDisplay(NULL);
    if (!display)
        die("X11", "cannot open the display; without a screen, try xvfb-run");
    return display;
}

window window_open(Display *display, Visual *visual, int depth)
{
    window shown = {.display = display, .width = 320, .height = 180};
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap =
                                           XCreateColormap(display, root, visual, AllocNone),
                                       .event_mask = StructureNotifyMask};
    shown.handle = XCreateWindow(display, root, 0, 0, shown.width, shown.height, 0, depth,
                                 InputOutput, visual, CWColormap | CWEventMask, &attributes);
    XMapWindow(display, shown.handle);
    XSync(display, False);
    return shown;
}

bool window_update(window *shown, uint32_t frame)
{
    if (frame == FRAMES / 2) {
        XResizeWindow(shown->display, shown->handle, 533, 301);
        XSync(shown->display, False);
    }
    window before = *shown;
    for (XEvent event; XPending(shown->display);) {
        XNextEvent(shown->display, &event);
        if (event.type == ConfigureNotify) {
            shown->width = (uint32_t)event.xconfigure.width;
            shown->height = (uint32_t)event.xconfigure.height;
        }
    }
    return shown->width != before.width || shown->height != before.height;
}

patch patch_of(uint32_t width, uint32_t height, uint32_t frame, int index)
{
    int bottom = (int)height * 3 / 4;
    if (index == 8)
        return (patch){
            0, bottom, (int)(width * (frame + 1) / FRAMES), (int)height - bottom, {1, 1, 1, 1}};
    /* Grey, yellow, cyan, green, magenta, red, blue and black, at 75%. */
    int left = (int)width * index / 8;
    return (patch){left,
                   0,
                   (int)width * (index + 1) / 8 - left,
                   bottom,
                   {index & 2 ? 0 : 0.75F, index & 4 ? 0 : 0.75F, index & 1 ? 0 : 0.75F, 1}};
}
