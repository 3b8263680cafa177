/* A panel for each case that was measured, with axes that span its own figures. */
#include "bench/sweep.h"
#include "support/failure.h"
#include "support/svg.h"
#include "support/text.h"

#include <math.h>

#define WIDTH 980
#define LEFT 64 /* of each panel, for its labels */
#define RIGHT 24
#define TOP 128
#define PANEL_HEIGHT 250
#define BOTTOM (TOP + PANEL_HEIGHT)
#define LEGEND_COLUMN 290
#define SIZE_LABEL_WIDTH 50

static const struct {
    const char *label;
    const char *colour;
    double width;
    int column, row; /* in the legend */
} lines[METHOD_COUNT] = {
    [METHOD_GPUFERRY] = {"gpuferry, pageable memory", "#0072b2", 3, 0, 0},
    [METHOD_DIRECT] = {"gpuferry, pinned memory", "#56b4e9", 1.5, 0, 1},
    [METHOD_DRIVER] = {"driver, pageable memory", "#d55e00", 2, 1, 0},
    [METHOD_PINNED] = {"driver, pinned memory", "#777777", 1.5, 1, 1},
    [METHOD_REGISTER] = {"driver, pinning anew for each copy", "#e69f00", 1.5, 2, 0},
};

typedef struct panel {
    const sweep *run;
    scenario scenario;
    size_t first, last; /* of the plan's sizes */
    double top_speed;
    double left, width;
} panel;

/* 0 if it was not measured. */
static double speed_at(const panel *frame, size_t i, method way)
{
    const figures *result = &frame->run->results[frame->scenario][i][way];
    return result->copies > 0 ? gigabytes_per_second(result, frame->run->plan.sizes[i]) : 0;
}

static double fastest_at(const panel *frame, size_t i)
{
    double fastest = 0;
    for (method way = 0; way < METHOD_COUNT; way++)
        fastest = fmax(fastest, speed_at(frame, i, way));
    return fastest;
}

/* False if there is nothing to draw. A run of small sizes that would lie flat on the axis is cut
 * down to its last. */
static bool fit_axes(panel *frame)
{
    frame->last = frame->run->plan.size_count - 1;
    for (size_t i = 0; i <= frame->last; i++)
        frame->top_speed = fmax(frame->top_speed, 1.04 * fastest_at(frame, i));
    while (frame->first < frame->last &&
           (fastest_at(frame, frame->first) == 0 ||
            fmax(fastest_at(frame, frame->first), fastest_at(frame, frame->first + 1)) <
                0.05 * frame->top_speed))
        frame->first++;
    return frame->top_speed > 0;
}

static double x_of(const panel *frame, size_t i)
{
    const size_t *sizes = frame->run->plan.sizes;
    double least = log2((double)sizes[frame->first]);
    double range = log2((double)sizes[frame->last]) - least;
    return frame->left +
           frame->width * (range > 0 ? (log2((double)sizes[i]) - least) / range : 0.5);
}

static double y_of(const panel *frame, double speed)
{
    return BOTTOM - PANEL_HEIGHT * speed / frame->top_speed;
}

static void draw_speed_axis(svg *plot, const panel *frame)
{
    double step = pow(10, floor(log10(frame->top_speed / 1.6)));
    step *= frame->top_speed / step > 8 ? 2 : frame->top_speed / step < 4 ? 0.5 : 1;
    char text[96];
    for (int i = 0; i * step <= frame->top_speed; i++) {
        double y = y_of(frame, i * step);
        snprintf(text, sizeof text, "%g", i * step);
        svg_line(plot, frame->left, y, frame->left + frame->width, y, i ? "#e4e4e4" : "#222", 1);
        svg_text(plot, frame->left - 7, y + 4, "text-anchor='end' font-size='11'", text);
    }
    svg_line(plot, frame->left, TOP, frame->left, BOTTOM, "#222", 1);
    svg_text(plot, frame->left - 7, TOP - 12, "text-anchor='end'", "GB/s");
}

static void draw_size_axis(svg *plot, const panel *frame)
{
    double free_to = INFINITY;
    for (size_t i = frame->last + 1; i-- > frame->first;) {
        double x = x_of(frame, i);
        if (x > free_to || (i > frame->first && x < frame->left + SIZE_LABEL_WIDTH))
            continue;
        svg_line(plot, x, BOTTOM, x, BOTTOM + 4, "#222", 1);
        svg_text(plot, x, BOTTOM + 17, "text-anchor='middle' font-size='10'",
                 size_text(frame->run->plan.sizes[i]).text);
        free_to = x - SIZE_LABEL_WIDTH;
    }
    svg_text(plot, frame->left + frame->width / 2, BOTTOM + 36, "text-anchor='middle'",
             "Size of each copy");
}

/* False if the panel has no such line. */
static bool draw_method(svg *plot, const panel *frame, method way)
{
    double last_x = -1;
    double last_y = NAN;
    for (size_t i = frame->first; i <= frame->last; i++) {
        if (speed_at(frame, i, way) == 0)
            continue;
        double x = x_of(frame, i);
        double y = y_of(frame, speed_at(frame, i, way));
        if (last_x >= 0)
            svg_line(plot, last_x, last_y, x, y, lines[way].colour, lines[way].width);
        fprintf(plot->stream, "<circle cx='%.1f' cy='%.1f' r='%g' fill='%s'/>\n", x, y,
                lines[way].width + 0.5, lines[way].colour);
        last_x = x;
        last_y = y;
    }
    return last_x >= 0;
}

void sweep_plot(const sweep *run, const char *path)
{
    panel panels[SCENARIO_COUNT];
    int count = 0;
    for (scenario which = 0; which < SCENARIO_COUNT; which++) {
        panels[count] = (panel){run, which, .first = 0};
        count += fit_axes(&panels[count]);
    }
    char title[128];
    int used = snprintf(title, sizeof title, "Copy speed, with %u copy worker%s",
                        (unsigned)run->stats.threads, run->stats.threads == 1 ? "" : "s");
    if (run->plan.idle_seconds > 0)
        snprintf(title + used, sizeof title - (size_t)used, ", after %s of rest",
                 time_text(run->plan.idle_seconds).text);
    svg plot;
    svg_begin(&plot, WIDTH, BOTTOM + 48, title, &run->device);

    bool drawn[METHOD_COUNT] = {0};
    for (int i = 0; i < count; i++) {
        panel *frame = &panels[i];
        double room = (double)(WIDTH - RIGHT) / count;
        frame->left = LEFT + i * room;
        frame->width = room - LEFT;
        svg_text(&plot, frame->left + 4, TOP - 12, "font-weight='bold'",
                 scenario_title(frame->scenario));
        draw_speed_axis(&plot, frame);
        draw_size_axis(&plot, frame);
        for (method way = 0; way < METHOD_COUNT; way++)
            drawn[way] |= draw_method(&plot, frame, way);
    }
    for (method way = 0; way < METHOD_COUNT; way++) {
        if (drawn[way])
            svg_legend(&plot, SVG_MARGIN + LEGEND_COLUMN * lines[way].column,
                       66 + 18 * lines[way].row, lines[way].colour, lines[way].width + 1,
                       lines[way].label);
    }
    svg_save(&plot, path);
}
