#include "support/svg.h"

#include "support/failure.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

void svg_check_path(const char *path)
{
    static const char *const others[] = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".eps"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; i < COUNT(others) && ending; i++) {
        if (strcasecmp(ending, others[i]) == 0)
            refuse("--plot draws only SVG, so end \"%s\" with .svg instead", path);
    }
    if (strcmp(path, "-") == 0)
        refuse("--plot needs a file, since the results go to standard output");
    bool existed = access(path, F_OK) == 0;
    FILE *file = fopen(path, "a");
    if (!file)
        refuse("--plot: cannot write \"%s\": %s", path, strerror(errno));
    fclose(file);
    if (!existed)
        remove(path);
}

void svg_begin(svg *plot, int width, int height, const char *title, const ferry_device_info *device)
{
    plot->stream = scratch_file();
    if (!plot->stream)
        die("cannot begin a plot: %s", strerror(errno));
    fprintf(plot->stream,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='DejaVu Sans, Verdana, sans-serif' font-size='12' fill='#222'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height, width, height);
    char where[256];
    snprintf(where, sizeof where, "%s (%s)%s", device->name, device->id,
             device->kind == FERRY_DEVICE_CPU ? ", which is a CPU" : "");
    svg_text(plot, SVG_MARGIN, 24, "font-size='15' font-weight='bold'", title);
    svg_text(plot, SVG_MARGIN, 43, "fill='#555'", where);
}

void svg_save(svg *plot, const char *path)
{
    fputs("</svg>\n", plot->stream);
    size_t size = (size_t)ftell(plot->stream);
    char *text = allocate(size, 1);
    if (ferror(plot->stream) || fseek(plot->stream, 0, SEEK_SET) != 0 ||
        fread(text, 1, size, plot->stream) != size)
        die("cannot draw a plot: %s", strerror(errno));
    fclose(plot->stream);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(text, 1, size, file) != size || fclose(file) != 0)
        die("cannot write \"%s\": %s", path, strerror(errno));
    free(text);
}

void svg_text(svg *plot, double x, double y, const char *attributes, const char *text)
{
    fprintf(plot->stream, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (strchr("<>&", *at))
            fprintf(plot->stream, "&#%d;", *at);
        else
            fputc(*at < ' ' ? ' ' : *at, plot->stream);
    }
    fputs("</text>\n", plot->stream);
}

void svg_line(svg *plot, double x1, double y1, double x2, double y2, const char *colour,
              double width)
{
    fprintf(plot->stream, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%g'/>\n", x1,
            y1, x2, y2, colour, width);
}

void svg_legend(svg *plot, double x, double y, const char *colour, double width, const char *label)
{
    svg_line(plot, x, y, x + 22, y, colour, width);
    svg_text(plot, x + 28, y + 4, "", label);
}
