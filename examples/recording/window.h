/* An X11 window and the picture for it: colour bars, above a white bar that grows with time. */
#ifndef EXAMPLE_WINDOW_H
#define EXAMPLE_WINDOW_H

#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <stdbool.h>
#include <stdint.h>

#define FRAMES 40
#define PATCHES 9

typedef struct window {
    Display *display;
    Window handle;
    uint32_t width, height;
} window;

/* On black. Row 0 is at the top. */
typedef struct patch {
    int x, y, width, height;
    float colour[4];
} patch;

/* Gives the video's path. */
const char *read_arguments(int argc, char **argv);

Display *open_display(void);
window window_open(Display *display, Visual *visual, int depth);

/* Whether the size has changed. Halfway through, it changes it as a user might. */
bool window_update(window *shown, uint32_t frame);

patch patch_of(uint32_t width, uint32_t height, uint32_t frame, int index);

#endif
