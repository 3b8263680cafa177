/* Drawing a plot. The file is replaced only when the plot is whole. */
#ifndef CLI_SVG_H
#define CLI_SVG_H

#include <gpuferry/gpuferry.h>

#include <stdio.h>

#define SVG_MARGIN 16

typedef struct svg {
    FILE *stream; /* for elements that have no function here */
} svg;

/* Refuses, before the work is done, a path that cannot be written. */
void svg_check_path(const char *path);

/* The title and the device take the top 50 pixels. */
void svg_begin(svg *plot, int width, int height, const char *title,
               const ferry_device_info *device);
void svg_save(svg *plot, const char *path);

/* `attributes` are the program's own; `text` may be anybody's. */
void svg_text(svg *plot, double x, double y, const char *attributes, const char *text);
void svg_line(svg *plot, double x1, double y1, double x2, double y2, const char *colour,
              double width);
void svg_legend(svg *plot, double x, double y, const char *colour, double width, const char *label);

#endif
