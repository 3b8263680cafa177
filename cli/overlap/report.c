#include "baselines/load.h"
#include "overlap/overlap.h"
#include "support/failure.h"
#include "support/json.h"
#include "support/svg.h"
#include "support/text.h"

static double slowdown(double together, double alone)
{
    return together / alone - 1;
}

static void print_case(const overlap_case *row)
{
    printf("%-8s %-9s |", workload_names[row->workload], traffic_names[row->traffic]);
    const double times[] = {row->kernel_alone, row->copy_alone, row->together, row->control};
    for (size_t i = 0; i < COUNT(times); i++)
        printf(" %8s", time_text(times[i]).text);
    printf(" | %+5.0f%% %+5.0f%% %8.2f | %-15s %s\n",
           100 * slowdown(row->kernel_together, row->kernel_alone),
           100 * slowdown(row->copy_together, row->copy_alone),
           row->pinned_alone / row->copy_together,
           overlap_verdict(overlap_share(row, row->together)),
           overlap_verdict(overlap_share(row, row->control)));
}

void overlap_print_table(const overlap *run)
{
    print_device_heading(&run->device);
    printf("%s of pageable memory%s, beside kernels of about the same length\n\n",
           size_text(run->plan.size).text, run->plan.is_inline ? " on inline queues" : "");
    printf("%-18s | %17s %17s | %13s %8s | verdict\n", "", "each alone", "", "slowed by", "copy");
    printf("%-8s %-9s | %8s %8s %8s %8s | %6s %6s %8s | %-15s %s\n", "kernel", "copy", "kernel",
           "copy", "together", "control", "kernel", "copy", "/pinned", "together", "control");
    for (size_t i = 0; i < run->case_count; i++)
        print_case(&run->cases[i]);
    puts("\nMedians, by the wall clock. The control makes the copy wait for the kernels, and "
         "should\n"
         "read \"no overlap\". /pinned is the copy's speed beside the kernels, against that of "
         "pinned\n"
         "memory alone.");
    const double *speeds = run->cpu_loop_speeds;
    if (speeds[CPU_ALONE] > 0)
        printf("\nA memory-bound loop on one core runs at %s GB/s. It takes %+.0f%% time beside "
               "direct\ndownloads, and %+.0f%% beside staged ones.\n",
               figure_text(speeds[CPU_ALONE]).text,
               100 * slowdown(speeds[CPU_ALONE], speeds[CPU_BESIDE_DIRECT]),
               100 * slowdown(speeds[CPU_ALONE], speeds[CPU_BESIDE_STAGED]));
}

static json *json_outcome(const overlap_case *row, double seconds)
{
    double share = overlap_share(row, seconds);
    return json_make("{sf sf ss}", "seconds", seconds, "overlap", share, "verdict",
                     overlap_verdict(share));
}

void overlap_print_json(const overlap *run)
{
    json *cases = json_make("[]");
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++)
        json_add(cases, json_make("{ss ss sf sf sf so so sf sf sf}", "kernel",
                                  workload_names[row->workload], "direction",
                                  traffic_names[row->traffic], "kernel_seconds", row->kernel_alone,
                                  "copy_seconds", row->copy_alone, "pinned_seconds",
                                  row->pinned_alone, "together", json_outcome(row, row->together),
                                  "control", json_outcome(row, row->control), "kernel_slowdown",
                                  slowdown(row->kernel_together, row->kernel_alone),
                                  "copy_slowdown", slowdown(row->copy_together, row->copy_alone),
                                  "ratio_to_pinned", row->pinned_alone / row->copy_together));
    const double *speeds = run->cpu_loop_speeds;
    json *cpu_loop =
        speeds[CPU_ALONE] > 0
            ? json_make("{sf sf sf}", "gb_per_second", speeds[CPU_ALONE], "direct_slowdown",
                        slowdown(speeds[CPU_ALONE], speeds[CPU_BESIDE_DIRECT]), "staged_slowdown",
                        slowdown(speeds[CPU_ALONE], speeds[CPU_BESIDE_STAGED]))
            : json_make("n");
    json_print(json_make("{ss so sI sb so so}", "version", ferry_version(), "device",
                         json_device(&run->device), "bytes", (long long)run->plan.size, "inline",
                         run->plan.is_inline, "results", cases, "cpu_loop", cpu_loop));
}

#define LEFT 150
#define TOP 72
#define PLOT_WIDTH 560
#define BAR 11
#define GROUP (4 * BAR + 16)

void overlap_plot(const overlap *run, const char *path)
{
    static const char *const labels[] = {"kernel alone", "copy alone", "together",
                                         "serial control"};
    static const char *const colours[] = {"#e69f00", "#56b4e9", "#0072b2", "#777777"};
    char text[256];
    svg plot;
    svg_begin(&plot, LEFT + PLOT_WIDTH + 190, TOP + GROUP * (int)run->case_count);
    snprintf(text, sizeof text, "Copies of %s beside kernels on %s (%s)",
             size_text(run->plan.size).text, run->device.name, run->device.id);
    svg_text(&plot, 12, 24, "font-size='15' font-weight='bold'", text);
    for (int i = 0; i < 4; i++) {
        svg_line(&plot, LEFT + 140 * i, 46, LEFT + 140 * i + 22, 46, colours[i], BAR - 2);
        svg_text(&plot, LEFT + 140 * i + 28, 50, "", labels[i]);
    }
    double longest = 0;
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++)
        longest = MAX(longest, MAX(MAX(row->kernel_alone, row->copy_alone),
                                   MAX(row->together, row->control)));
    double y = TOP;
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++) {
        snprintf(text, sizeof text, "%s, %s", workload_names[row->workload],
                 traffic_names[row->traffic]);
        svg_text(&plot, LEFT - 8, y + 2 * BAR, "text-anchor='end'", text);
        const double times[] = {row->kernel_alone, row->copy_alone, row->together, row->control};
        for (int i = 0; i < 4; i++) {
            double end = LEFT + PLOT_WIDTH * times[i] / longest;
            snprintf(text, sizeof text, "%s%s%s", time_text(times[i]).text, i < 2 ? "" : ": ",
                     i < 2 ? "" : overlap_verdict(overlap_share(row, times[i])));
            svg_line(&plot, LEFT, y + BAR * i, end, y + BAR * i, colours[i], BAR - 2);
            svg_text(&plot, end + 5, y + BAR * i + 3.5, "font-size='10'", text);
        }
        y += GROUP;
    }
    svg_save(&plot, path);
}
