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
    printf("%s of pageable memory%s, beside enough kernels to last about as long\n\n",
           size_text(run->plan.size).text, run->plan.is_inline ? " on inline queues" : "");
    printf("%-18s | %17s %17s | %13s %8s | verdict\n", "", "each alone", "", "slowed by", "copy");
    printf("%-8s %-9s | %8s %8s %8s %8s | %6s %6s %8s | %-15s %s\n", "kernel", "copy", "kernel",
           "copy", "together", "control", "kernel", "copy", "/pinned", "together", "control");
    bool is_noisy = false;
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++) {
        print_case(row);
        is_noisy |= overlap_share(row, row->control) > NO_OVERLAP;
    }
    putchar('\n');
    print_paragraph(
        "Times are medians, by the wall clock. The control makes the copy wait for the "
        "kernels, and should read \"no overlap\". /pinned is the copy's speed beside the "
        "kernels, divided by that of a copy of pinned memory alone.",
        0, TEXT_COLUMNS);
    if (is_noisy)
        puts(
            "A row whose control reads otherwise is too noisy to trust. Raise --size or --rounds.");
    const double *speeds = run->cpu_loop_speeds;
    if (speeds[CPU_ALONE] > 0)
        printf(
            "\nA memory-bound loop on one core runs at %s GB/s. Its time changes by %+.0f%% beside "
            "downloads\nto pinned memory, and by %+.0f%% beside those to pageable memory.\n",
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

#define WIDTH 980
#define LEFT 200
#define RIGHT 150 /* for the longest bar's label */
#define TOP 96
#define BAR 13
#define GROUP (4 * BAR + 16)

void overlap_plot(const overlap *run, const char *path)
{
    static const char *const labels[] = {"kernels alone", "copy alone", "both together",
                                         "both, forced to take turns"};
    static const char *const colours[] = {"#e69f00", "#56b4e9", "#0072b2", "#777777"};
    char text[128];
    snprintf(text, sizeof text, "Time for a%s copy of %s and for kernels; shorter is better",
             run->plan.is_inline ? "n inline" : "", size_text(run->plan.size).text);
    svg plot;
    svg_begin(&plot, WIDTH, TOP + GROUP * (int)run->case_count - BAR, text, &run->device);
    for (int i = 0; i < 4; i++)
        svg_legend(&plot, LEFT + 140 * i, 66, colours[i], BAR - 2, labels[i]);
    double longest = 0;
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++)
        longest = MAX(longest, MAX(MAX(row->kernel_alone, row->copy_alone),
                                   MAX(row->together, row->control)));
    double y = TOP;
    for (const overlap_case *row = run->cases; row < run->cases + run->case_count; row++) {
        snprintf(text, sizeof text, "%s kernels, %s", workload_names[row->workload],
                 row->traffic == TRAFFIC_BOTH ? "both ways" : traffic_names[row->traffic]);
        svg_text(&plot, LEFT - 8, y + 1.5 * BAR + 4, "text-anchor='end'", text);
        const double times[] = {row->kernel_alone, row->copy_alone, row->together, row->control};
        for (int i = 0; i < 4; i++) {
            double end = LEFT + (WIDTH - LEFT - RIGHT) * times[i] / longest;
            snprintf(text, sizeof text, "%s%s%s", time_text(times[i]).text, i < 2 ? "" : ": ",
                     i < 2 ? "" : overlap_verdict(overlap_share(row, times[i])));
            svg_line(&plot, LEFT, y + BAR * i, end, y + BAR * i, colours[i], BAR - 2);
            svg_text(&plot, end + 5, y + BAR * i + 3.5, "font-size='10'", text);
        }
        y += GROUP;
    }
    svg_save(&plot, path);
}
